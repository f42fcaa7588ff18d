package store

import (
	"fmt"
	"slices"

	"github.com/pkg/errors"

	"github.com/paddock-zk/paddock/core/acl"
	"github.com/paddock-zk/paddock/core/snapshot"
	"github.com/paddock-zk/paddock/core/state"
	"github.com/paddock-zk/paddock/core/txn"
)

var errUnknownACLs = errors.New("it refers to ACLs that neither it nor the logs after it define")

// RestoreOptions tunes Restore.
type RestoreOptions struct {
	// TrustEmptySnapshot replays logs that have no snapshot onto an empty tree.
	TrustEmptySnapshot bool
	// SkipDigests leaves the stored tree digests unchecked.
	SkipDigests bool
	// Listener, if set, is called for each transaction replayed. Its arguments are valid only during the call.
	Listener func(t *txn.Txn, payload []byte)

	// CommittedZxid is set for an ensemble's member. What the logs hold after it is left Uncommitted.
	CommittedZxid *int64

	// until, if set, ends replay at that zxid. RestoreAt sets it.
	until *int64
}

// Restored is a state that holds every acknowledged write, and how it was reached.
type Restored struct {
	State *state.State
	// Snapshot is where replay began. Its Path is empty if there was none.
	Snapshot File
	// Replayed and ReplayedBytes measure the transactions since then.
	Replayed      int
	ReplayedBytes int64
	// FromZooKeeper is true if ZooKeeper wrote some of those.
	FromZooKeeper bool
	Uncommitted   Uncommitted
	// Skipped lists the newer snapshots that could not be used.
	Skipped []SkippedSnapshot
	// Tail describes the end of the newest log, if there is a log.
	Tail *Tail
	// Notes are irregularities that cost no acknowledged write.
	Notes []string
}

// A SkippedSnapshot is one that restore skipped.
type SkippedSnapshot struct {
	File
	Reason error
}

// Tail is the end of the newest log.
type Tail struct {
	File
	// Keep is where the last good record ends, and 0 if there is none.
	Keep int64
	// TornEnd, if above 0, is where the remains of an interrupted write end.
	TornEnd int64
}

// Restore rebuilds the state from the newest good snapshot and the logs after
// it. It gives every acknowledged write, or a *DamageError. It changes no file.
func (d Dir) Restore(files Listing, options RestoreOptions) (*Restored, error) {
	side, err := d.readSideFile()
	if err != nil {
		return nil, err
	}
	restored, err := d.restoreNewest(files, options)
	if err != nil {
		return nil, err
	}
	last := restored.lastLogged()
	if len(restored.Skipped) > 0 && restored.Skipped[0].Zxid > last {
		newest := restored.Skipped[0]
		return nil, &DamageError{
			File: newest.Path, Offset: noOffset, Problem: fmt.Sprintf("unusable (%v), and the logs do not reach it", newest.Reason),
			AtStake: lostRange(last, newest.Zxid), Remedy: d.remedy("restore this file from a backup"),
		}
	}
	if side.Reached > last {
		return nil, d.missingLogError(restored, side.Reached)
	}
	return restored, nil
}

func (d Dir) missingLogError(restored *Restored, reached int64) error {
	last := restored.lastLogged()
	damage := &DamageError{
		File: d.LogDir, Offset: noOffset,
		Problem: fmt.Sprintf("the newest log, which goes on after zxid %#x, is missing or cut short", last),
		AtStake: lostRange(last, reached) + " or beyond",
		Remedy:  d.remedy("check dataLogDir, restore the log from a backup"),
	}
	if tail := restored.Tail; tail != nil && tail.TornEnd > 0 {
		damage.File, damage.Offset, damage.Problem = tail.Path, tail.Keep, "damage to records that had been synced"
	}
	return damage
}

func (d Dir) restoreNewest(files Listing, options RestoreOptions) (*Restored, error) {
	var skipped []SkippedSnapshot
	for _, file := range slices.Backward(files.Snapshots) {
		loaded, summary, err := d.ReadSnapshot(file)
		if err == nil {
			restored := &Restored{State: loaded, Snapshot: file, Skipped: skipped}
			if err := d.replay(restored, summary, files, options); err != nil {
				return nil, addSkippedCause(err, skipped)
			}
			if loaded.Tree.ACLs().Users(acl.UnknownRef) == 0 {
				return restored, nil
			}
			err = errUnknownACLs
		}
		skipped = append(skipped, SkippedSnapshot{file, err})
	}

	// Logs that begin at the first zxid of all need no snapshot, if one is known to have existed.
	switch {
	case len(skipped) > 0 && !files.logsFromTheStart():
		return nil, &DamageError{
			File: skipped[0].Path, Offset: noOffset, Problem: fmt.Sprintf("unusable (%v), and there is no good snapshot before it", skipped[0].Reason),
			AtStake: fmt.Sprintf("starting would lose the tree as of zxid %#x", skipped[0].Zxid), Remedy: d.remedy("restore a snapshot from a backup"),
		}
	case len(skipped) == 0 && len(files.Logs) > 0 && !options.TrustEmptySnapshot:
		return nil, &DamageError{
			File: d.SnapshotDir, Offset: noOffset, Problem: "there are logs but no snapshot",
			AtStake: fmt.Sprintf("starting would lose any writes before zxid %#x", files.Logs[0].Zxid),
			Remedy:  d.remedy("check dataDir, set snapshot.trust.empty=true if the logs hold the whole history, restore a snapshot from a backup"),
		}
	}
	restored := &Restored{State: state.New(), Skipped: skipped}
	return restored, addSkippedCause(d.replay(restored, snapshot.Summary{}, files, options), skipped)
}

func (l Listing) logsFromTheStart() bool { return len(l.Logs) > 0 && l.Logs[0].Zxid == 1 }

// addSkippedCause adds why replay had to start so early, since repairing that snapshot is a remedy too.
func addSkippedCause(err error, skipped []SkippedSnapshot) error {
	if err == nil || len(skipped) == 0 {
		return err
	}
	return errors.Wrapf(err, "%s is unusable (%v), and falling back failed", skipped[0].Path, skipped[0].Reason)
}

// ReadSnapshot loads one snapshot.
func (d Dir) ReadSnapshot(file File) (*state.State, snapshot.Summary, error) {
	if d.IsUnfinished(file) {
		return nil, snapshot.Summary{}, fmt.Errorf("the file ends early, or wrongly, at offset %d", file.Size)
	}
	contents, err := d.Fs.Open(file.Path)
	if err != nil {
		return nil, snapshot.Summary{}, errors.WithStack(err)
	}
	defer contents.Close() //nolint:errcheck // only read
	loaded, summary, err := snapshot.Read(contents, file.Compression)
	if err != nil {
		return nil, summary, err
	}
	loaded.LastZxid = file.Zxid
	return loaded, summary, nil
}

// IsUnfinished reports whether a snapshot's last bytes already show that it is not worth loading.
func (d Dir) IsUnfinished(file File) bool {
	contents, err := d.Fs.Open(file.Path)
	if err != nil {
		return false // loading it says why
	}
	defer contents.Close() //nolint:errcheck // only read
	return file.Compression == snapshot.Plain && snapshot.IsUnfinished(contents, file.Size)
}

// CheckSnapshot reads one snapshot through and tests its checksums.
func (d Dir) CheckSnapshot(file File) (snapshot.Summary, error) {
	contents, err := d.Fs.Open(file.Path)
	if err != nil {
		return snapshot.Summary{}, errors.WithStack(err)
	}
	defer contents.Close() //nolint:errcheck // only read
	return snapshot.Check(contents, file.Compression)
}
