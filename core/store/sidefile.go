package store

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"path/filepath"

	"github.com/pkg/errors"
	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/core/session"
	"github.com/paddock-zk/paddock/core/wire"
)

const sideFileVersion = 1

// sideFile is what Paddock keeps beyond ZooKeeper's files. It may be absent, or
// stale because ZooKeeper ran in between; neither makes it wrong.
type sideFile struct {
	Version int `json:"version"`
	// Secret keys the session passwords.
	Secret []byte `json:"secret"`
	// Reached is a zxid known to have been durable. It moves up with each new
	// log and at each clean stop, so the loss of the newest log is noticed.
	Reached  int64  `json:"reached"`
	Checksum uint32 `json:"crc32"`
}

func (f *sideFile) checksum() uint32 {
	return crc32.ChecksumIEEE(append(wire.AppendInt64(nil, f.Reached), f.Secret...))
}

// StatePath returns where paddock.state is, or would be.
func (d Dir) StatePath() string { return filepath.Join(d.SnapshotDir, sideFileName) }

// readSideFile returns the zero value if there is no file.
func (d Dir) readSideFile() (sideFile, error) {
	var f sideFile
	text, err := afero.ReadFile(d.Fs, d.StatePath())
	if errors.Is(err, fs.ErrNotExist) {
		return f, nil
	} else if err != nil {
		return f, errors.Wrap(err, "cannot read Paddock's state")
	}
	err = json.Unmarshal(text, &f)
	if f.Version > sideFileVersion {
		return f, fmt.Errorf("%q has format version %d, and this Paddock reads up to %d: run the newer Paddock that wrote it",
			d.StatePath(), f.Version, sideFileVersion)
	}
	if err != nil || f.Version < 1 || len(f.Secret) != len(session.Secret{}) || f.Checksum != f.checksum() {
		return f, &DamageError{
			File: d.StatePath(), Offset: noOffset, Problem: "damaged contents",
			AtStake: "it holds no znodes, only the key of the session passwords and how far the logs should reach",
			Remedy:  "delete it to start; open sessions will expire",
		}
	}
	return f, nil
}

func (d Dir) writeSideFile(secret *session.Secret, reached int64) error {
	f := sideFile{Version: sideFileVersion, Secret: secret[:], Reached: reached}
	f.Checksum = f.checksum()
	err := writeDurably(d.Fs, tempSideFileName, d.StatePath(), privateMode, func(w io.Writer) error {
		return json.NewEncoder(w).Encode(f)
	})
	return errors.Wrap(err, "cannot write Paddock's state")
}
