package store

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/pkg/errors"
	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/core/snapshot"
)

// VersionDir is the folder, inside a data directory, that holds the files.
const VersionDir = "version-2"

const (
	logPrefix      = "log."
	snapshotPrefix = "snapshot."
)

// A File is a log or a snapshot.
type File struct {
	Path string
	// Zxid is that of a log's first transaction, or of the last one that a snapshot is sure to hold.
	Zxid        int64
	Size        int64
	Compression snapshot.Compression
}

// A Dir is where a server's files are. Its exported methods only read.
type Dir struct {
	Fs afero.Fs
	// SnapshotDir and LogDir are version-2 folders. They may be the same.
	SnapshotDir, LogDir string
}

// NewDir returns the Dir for ZooKeeper's dataDir and dataLogDir. The latter may be empty.
func NewDir(fs afero.Fs, dataDir, dataLogDir string) Dir {
	d := Dir{fs, filepath.Join(dataDir, VersionDir), filepath.Join(cmp.Or(dataLogDir, dataDir), VersionDir)}
	snapshotInfo, snapshotErr := fs.Stat(d.SnapshotDir)
	logInfo, logErr := fs.Stat(d.LogDir)
	if snapshotErr == nil && logErr == nil && os.SameFile(snapshotInfo, logInfo) {
		d.LogDir = d.SnapshotDir
	}
	return d
}

func (d Dir) folders() []string { return slices.Compact([]string{d.SnapshotDir, d.LogDir}) }

// A Listing is the contents of a Dir at one moment.
type Listing struct {
	Logs, Snapshots []File // by zxid
	// Strays are named almost like logs or snapshots. ZooKeeper would load some of them.
	Strays []string
}

// List finds the files.
func (d Dir) List() (Listing, error) {
	var l Listing
	for _, folder := range d.folders() {
		infos, err := afero.ReadDir(d.Fs, folder)
		if err != nil {
			return Listing{}, errors.Wrap(err, "cannot list the data directory")
		}
		for _, info := range infos {
			if err := d.classify(&l, folder, info); err != nil {
				return Listing{}, err
			}
		}
	}
	byZxid := func(a, b File) int { return cmp.Compare(a.Zxid, b.Zxid) }
	slices.SortStableFunc(l.Logs, byZxid)
	slices.SortStableFunc(l.Snapshots, byZxid)
	return l, nil
}

func (d Dir) classify(l *Listing, folder string, info os.FileInfo) error {
	name := info.Name()
	isLog := strings.HasPrefix(name, logPrefix)
	if !isLog && !strings.HasPrefix(name, snapshotPrefix) {
		return nil
	}
	_, rest, _ := strings.Cut(name, ".")
	hex, suffix, _ := strings.Cut(rest, ".")
	zxid, err := strconv.ParseUint(hex, 16, 63)
	file := File{filepath.Join(folder, name), int64(zxid), info.Size(), snapshot.Compression(suffix)}

	list, home, properName := &l.Snapshots, d.SnapshotDir, SnapshotName(file.Zxid, file.Compression)
	if isLog {
		list, home, properName = &l.Logs, d.LogDir, LogName(file.Zxid)
	}
	switch {
	case err != nil || name != properName || !file.Compression.Valid() || info.IsDir():
		l.Strays = append(l.Strays, file.Path)
	case folder != home:
		return fmt.Errorf("%q belongs in %q: correct dataDir and dataLogDir, or move the file there", file.Path, home)
	default:
		*list = append(*list, file)
	}
	return nil
}

// LogName returns the name of the log that starts at zxid.
func LogName(zxid int64) string { return logPrefix + strconv.FormatInt(zxid, 16) }

// SnapshotName returns the name of the snapshot as of zxid.
func SnapshotName(zxid int64, compression snapshot.Compression) string {
	name := snapshotPrefix + strconv.FormatInt(zxid, 16)
	if compression != snapshot.Plain {
		name += "." + string(compression)
	}
	return name
}

// LogsFrom returns the logs that may hold zxid or later transactions.
func (l Listing) LogsFrom(zxid int64) []File {
	first := 0
	for i, log := range l.Logs {
		if log.Zxid <= zxid {
			first = i
		}
	}
	return l.Logs[first:]
}

// Sizes returns the bytes that the files take in each folder.
func (d Dir) Sizes() (snapshotDir, logDir int64) {
	sizeOf := func(folder string) (total int64) {
		infos, _ := afero.ReadDir(d.Fs, folder) // only for monitoring: what cannot be listed counts as nothing
		for _, info := range infos {
			total += info.Size()
		}
		return total
	}
	return sizeOf(d.SnapshotDir), sizeOf(d.LogDir)
}
