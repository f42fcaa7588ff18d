package observer

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"math"
	"path/filepath"
	"slices"

	"github.com/pkg/errors"
	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/core/roster"
	"github.com/paddock-zk/paddock/core/store"
	"github.com/paddock-zk/paddock/core/txn"
)

const recordName = "paddock.observer"

// A record is what an observer must not forget by restarting.
type record struct {
	// UnfinishedSnapshots counts those that a leader has begun to send since one was installed.
	UnfinishedSnapshots int `json:"unfinishedSnapshots,omitempty"`
	// Voters are ZooKeeper's participants, if they were not those in a swapped member's config file.
	Voters   []roster.ID `json:"voters,omitempty"`
	Mismatch *mismatch   `json:"mismatch,omitempty"`
}

type mismatch struct {
	Problem     string `json:"problem"`
	Transaction []byte `json:"transaction"`
}

func recordPath(dir store.Dir) string { return filepath.Join(dir.SnapshotDir, recordName) }

func readRecord(dir store.Dir) (r record, found bool, err error) {
	text, err := afero.ReadFile(dir.Fs, recordPath(dir))
	if errors.Is(err, fs.ErrNotExist) {
		return r, false, nil
	} else if err == nil {
		err = json.Unmarshal(text, &r)
	}
	return r, true, errors.Wrapf(err, "cannot read %q, which holds no znodes and may be deleted", recordPath(dir))
}

func (o *Observer) saveRecord() {
	text, _ := json.Marshal(o.record) // plain data cannot fail
	o.db.Store.Enqueue(func() error { return o.dir.WriteSmallFile(recordName, append(text, '\n'), true) })
}

func (r *record) checkVoters(configured []roster.ID) error {
	if r.Voters == nil || configured == nil || slices.Equal(r.Voters, configured) {
		return nil
	}
	return fmt.Errorf("ZooKeeper's participants are the servers %v, and this member's config file has %v, so each side could find "+
		"a majority of its own: copy the server lines from /zookeeper/config or, if they have changed since, delete %s; then start again", r.Voters, configured, recordName)
}

func (r *record) checkMismatch(dir store.Dir) error {
	if r.Mismatch == nil {
		return nil
	}
	return fmt.Errorf("stopped observing, since this server's tree differs from ZooKeeper's: %s; the directory holds the history before that "+
		"transaction, and %q holds the transaction: if this was the right ensemble, please report it; a swapped member can go back to ZooKeeper, and "+
		"be swapped again once that file is deleted; an observer needs an empty directory",
		r.Mismatch.Problem, recordPath(dir))
}

func (o *Observer) mismatchError() error { return o.record.checkMismatch(o.dir) }

// CheckDirectory refuses a Paddock ensemble's directory, and one that has been found not to belong with ZooKeeper's tree or with those participants.
func CheckDirectory(dir store.Dir, voters []roster.ID) error {
	joined, joinedErr := hasJoined(dir)
	if joined {
		return fmt.Errorf("%q has been written by a Paddock ensemble, and observing ZooKeeper would replace that data: give the observer an empty directory", dir.SnapshotDir)
	}
	r, _, err := readRecord(dir)
	return cmp.Or(joinedErr, err, r.checkMismatch(dir), r.checkVoters(voters))
}

// CheckSwap is CheckDirectory for a member with those participants, if it may come to observe ZooKeeper.
func CheckSwap(dir store.Dir, voters []roster.ID) error {
	if !IsZooKeepers(dir) {
		return nil
	}
	return CheckDirectory(dir, voters)
}

// IsZooKeepers reports whether a directory is that of a ZooKeeper ensemble's member, and has nothing from a Paddock
// ensemble. It says no if a file cannot be read, which opening the directory reports.
func IsZooKeepers(dir store.Dir) bool {
	joined, err := hasJoined(dir)
	epoch, _ := dir.ReadEpoch(store.CurrentEpochName)
	return err == nil && !joined && epoch > 0
}

func hasJoined(dir store.Dir) (bool, error) {
	var member struct {
		Joined bool `json:"joined"`
	}
	_, err := dir.ReadMemberRecord(&member)
	return member.Joined, err
}

func (o *Observer) load() error {
	if err := CheckDirectory(o.dir, o.config.Voters); err != nil {
		return err
	}
	stored, hasRecord, err := readRecord(o.dir)
	o.record = stored
	current, currentErr := readEpoch(o.dir, store.CurrentEpochName)
	accepted, acceptedErr := readEpoch(o.dir, store.AcceptedEpochName)
	if err := cmp.Or(err, currentErr, acceptedErr); err != nil {
		return err
	}
	if err := o.restore(); err != nil {
		return err
	}
	if o.db.State.LastZxid > 0 && current == 0 && !hasRecord {
		return fmt.Errorf("%q holds a standalone server's data, and observing ZooKeeper would replace it: give the observer an empty directory", o.dir.SnapshotDir)
	}
	o.currentEpoch, o.acceptedEpoch, o.membership = current, accepted, o.storedMembership()
	o.raiseEpoch(txn.Epoch(o.db.State.LastZxid)) // in case a crash came just after a snapshot
	return nil
}

func (o *Observer) restore() (err error) {
	o.db, err = o.engine.Restore(new(int64(math.MaxInt64)))
	if err == nil {
		o.db.OrderedByZooKeeper, o.unwrittenBytes = true, 0
		o.db.Store.LimitSnapshots(o.db.State.LastZxid)
	}
	return err
}

// NoteSnapshot records that the leader has begun to send one.
func (o *Observer) NoteSnapshot() {
	o.record.UnfinishedSnapshots++
	o.saveRecord()
}

// Saved reports whether all is on disk.
func (o *Observer) Saved() bool { return o.db.Store.Durable() }

// JoinDelayMs is how long to wait before joining. It keeps a server that fails at each snapshot from making the leader send one after another.
func (o *Observer) JoinDelayMs() int64 {
	const mostDoublings = 7
	return (1<<min(max(o.record.UnfinishedSnapshots, 0), mostDoublings) - 1) * 500
}

// install is a restart on the leader's snapshot. The Store must be idle.
func (o *Observer) install(c *CatchUp) error {
	if err := o.db.Store.Supersede(c.state); err != nil {
		return errors.Wrap(err, "cannot store the leader's snapshot")
	}
	c.state.Tree = nil // or there would be three trees in memory
	if err := o.restore(); err != nil {
		return err
	}
	o.digests, o.record.UnfinishedSnapshots = c.digests, 0
	o.evidence.Snapshots++
	o.saveRecord()
	return nil
}

// raiseEpoch may be called only when the log has all of the history from before that epoch: the epoch decides an election.
func (o *Observer) raiseEpoch(epoch int64) {
	if epoch > o.acceptedEpoch {
		o.acceptedEpoch = epoch
		o.saveEpoch(store.AcceptedEpochName, epoch)
	}
	if epoch > o.currentEpoch {
		o.currentEpoch = epoch
		o.saveEpoch(store.CurrentEpochName, epoch)
	}
}

func (o *Observer) saveEpoch(name string, epoch int64) {
	o.db.Store.Enqueue(func() error { return o.dir.WriteEpoch(name, uint64(epoch)) })
}

func readEpoch(dir store.Dir, name string) (int64, error) {
	epoch, err := dir.ReadEpoch(name)
	return int64(epoch), err
}
