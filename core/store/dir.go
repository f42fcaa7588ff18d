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

// A Dir is where a server's files are.
type Dir struct {
	Fs afero.Fs
	// SnapshotDir and LogDir are version-2 folders. They may be the same.
	SnapshotDir, LogDir string
}

// NewDir returns the Dir for ZooKeeper's dataDir and dataLogDir. The latter may be empty.
func NewDir(fs afero.Fs, dataDir, dataLogDir string) Dir {
	d := Dir{fs, filepath.Join(dataDir, VersionDir), filepath.Join(cmp.Or(dataLogDir, dataDir), VersionDir)}
	if d.LogDir != d.SnapshotDir && SameFolder(fs, d.SnapshotDir, d.LogDir) {
		d.LogDir = d.SnapshotDir
	}
	return d
}

// SameFolder reports whether two paths name one folder, or will once it has been created.
func SameFolder(fs afero.Fs, a, b string) bool {
	infoA, errA := fs.Stat(a)
	infoB, errB := fs.Stat(b)
	if errA == nil || errB == nil {
		return errA == nil && errB == nil && os.SameFile(infoA, infoB)
	}
	return filepath.Base(a) == filepath.Base(b) && filepath.Dir(a) != a && SameFolder(fs, filepath.Dir(a), filepath.Dir(b))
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
	zxid, compression, isProper := parseName(name)
	file := File{filepath.Join(folder, name), zxid, info.Size(), compression}

	list, home := &l.Snapshots, d.SnapshotDir
	if isLog {
		list, home = &l.Logs, d.LogDir
	}
	switch {
	case !isProper || info.IsDir():
		l.Strays = append(l.Strays, file.Path)
	case folder != home:
		return fmt.Errorf("%q belongs in %q: correct dataDir and dataLogDir, or move the file there", file.Path, home)
	default:
		*list = append(*list, file)
	}
	return nil
}

// parseName also reports whether the name is exactly what a server would call a log or a snapshot.
func parseName(name string) (zxid int64, compression snapshot.Compression, isProper bool) {
	_, rest, _ := strings.Cut(name, ".")
	hex, suffix, _ := strings.Cut(rest, ".")
	unsigned, err := strconv.ParseUint(hex, 16, 63)
	zxid, compression = int64(unsigned), snapshot.Compression(suffix)
	return zxid, compression, err == nil && compression.Valid() && (name == LogName(zxid) || name == SnapshotName(zxid, compression))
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
