package store

import (
	"fmt"
	"io"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/pkg/errors"
	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/core/snapshot"
	"github.com/paddock-zk/paddock/core/state"
	"github.com/paddock-zk/paddock/core/txn"
)

// A Rewind is recorded in the name of a file, where no damage to the contents can reach it.
const (
	rewindPrefix = "paddock.rewound."
	rewindName   = rewindPrefix + "%x-%x"
)

// A Rewind is a restore or a repair: history was kept up to one zxid, and resumed at a
// much later one. A client that has seen a zxid between them knows of writes that are gone.
type Rewind struct {
	Kept    int64 `json:"kept"`
	Resumed int64 `json:"resumed"`
}

func (r Rewind) name() string { return fmt.Sprintf(rewindName, r.Kept, r.Resumed) }

// Rewinds returns those that are part of the history that leads to zxid.
// Others were interrupted or undone.
func (d Dir) Rewinds(zxid int64) ([]Rewind, error) {
	infos, err := afero.ReadDir(d.Fs, d.SnapshotDir)
	var rewinds []Rewind
	for _, info := range infos {
		if !strings.HasPrefix(info.Name(), rewindPrefix) { // Sscanf fails by a panic, which is slow in WebAssembly
			continue
		}
		var r Rewind
		_, _ = fmt.Sscanf(info.Name(), rewindName, &r.Kept, &r.Resumed) // any other name fails the test below
		if info.Name() == r.name() && r.Resumed <= zxid {
			rewinds = append(rewinds, r)
		}
	}
	return rewinds, errors.Wrap(err, "cannot list the data directory")
}

func (d Dir) recordRewind(r Rewind) error {
	return writeDurably(d.Fs, tempSideFileName, filepath.Join(d.SnapshotDir, r.name()), fileMode, func(w io.Writer) error {
		_, err := fmt.Fprintf(w, "History was kept up to zxid %#x, and resumed at %#x.\n", r.Kept, r.Resumed)
		return err
	})
}

// A Resumption is a state, and how a server is to continue from it.
type Resumption struct {
	// State is changed by writing it.
	State *state.State
	// Zxid names the new snapshot. Servers turn away clients that have seen a later one.
	Zxid int64
	// EndSessions closes every session, and so deletes every ephemeral node.
	EndSessions bool
	Format      snapshot.Format
}

// resume takes effect with its last step, the snapshot's rename.
func (d Dir) resume(r Resumption) error {
	if err := d.recordRewind(Rewind{r.State.LastZxid, r.Zxid}); err != nil {
		return err
	}
	r.State.LastZxid = r.Zxid
	if r.EndSessions {
		clear(r.State.Sessions)
		clear(r.State.ZooKeeperPasswords)
		r.State.DropOrphans()
	}
	return d.WriteSnapshot(r.State, r.Format)
}

// Reached returns the highest zxid that paddock.state or a snapshot's name shows to have been written.
func (d Dir) Reached(files Listing) (zxid int64) {
	if side, err := d.readSideFile(); err == nil { // whose damage is for Restore to report
		zxid = side.Reached
	}
	for _, file := range files.Snapshots {
		zxid = max(zxid, file.Zxid)
	}
	return zxid
}

// Epoch returns the highest epoch that shows outside the logs' records.
func (d Dir) Epoch(files Listing) (epoch int64) {
	epoch = txn.Epoch(d.Reached(files))
	for _, log := range files.Logs {
		epoch = max(epoch, txn.Epoch(log.Zxid))
	}
	rewinds, _ := d.Rewinds(maxZxid) // files came from the same folder
	for _, r := range rewinds {
		epoch = max(epoch, txn.Epoch(r.Resumed))
	}
	for _, name := range []string{CurrentEpochName, AcceptedEpochName} {
		text, _ := afero.ReadFile(d.Fs, filepath.Join(d.SnapshotDir, name)) // most directories have none
		if stored, badText := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 32); badText == nil {
			epoch = max(epoch, stored)
		}
	}
	return epoch
}
