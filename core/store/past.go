package store

import (
	"fmt"
	"math"
	"slices"

	"github.com/pkg/errors"

	"github.com/paddock-zk/paddock/core/acl"
	"github.com/paddock-zk/paddock/core/snapshot"
	"github.com/paddock-zk/paddock/core/state"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/txnlog"
)

// maxZxid is above every zxid.
const maxZxid = math.MaxInt64

// A MomentError says that the files cannot give the exact state at some moment.
type MomentError struct {
	Moment string
	Reason string
	// Retry is the lowest later zxid that the files may be able to give.
	Retry int64
}

func (e *MomentError) Error() string {
	return fmt.Sprintf("cannot rebuild the tree at %s: %s; `paddock verify` lists the moments that can be rebuilt", e.Moment, e.Reason)
}

// A base is a state from which replay can start: a snapshot's, or the empty one.
type base struct {
	*Restored
	summary snapshot.Summary
	// exactFrom is the first zxid at which replay is sure to have passed all that the snapshot caught.
	exactFrom int64
}

// bases returns the snapshots, oldest first. Where the logs need none, a File without a Path leads them.
func (l Listing) bases(options RestoreOptions) []File {
	if l.logsFromTheStart() || options.TrustEmptySnapshot && len(l.Snapshots) == 0 {
		return append([]File{{}}, l.Snapshots...)
	}
	return l.Snapshots
}

func (d Dir) loadBase(files Listing, file File) (*base, error) {
	if file.Path == "" {
		return &base{Restored: &Restored{State: state.New()}}, nil
	}
	loaded, summary, err := d.ReadSnapshot(file)
	if err != nil {
		return nil, err
	}
	o := &base{&Restored{State: loaded, Snapshot: file}, summary, max(file.Zxid, summary.Reach)}
	// The digest section is written last, so its zxid bounds the rest, unless it is absent or stale.
	if summary.DigestZxid < o.exactFrom {
		o.exactFrom = max(o.exactFrom, d.finishedBy(files, file))
	}
	return o, nil
}

// finishedBy returns a zxid by which a snapshot had been written. Its nodes do not tell,
// since setACL and some deletions leave no zxid behind. But it was over before the next
// one began, and before Paddock began a log.
func (d Dir) finishedBy(files Listing, file File) int64 {
	// ZooKeeper writes a restored snapshot anew before it serves, without the digest.
	if rewinds, _ := d.Rewinds(file.Zxid); slices.ContainsFunc(rewinds, func(r Rewind) bool { return r.Resumed == file.Zxid }) {
		return file.Zxid
	}
	bound := int64(maxZxid)
	if i := slices.IndexFunc(files.Snapshots, func(f File) bool { return f.Zxid > file.Zxid }); i >= 0 {
		bound = files.Snapshots[i].Zxid + 1 // which ZooKeeper may have been applying just then
	}
	for _, log := range files.Logs {
		if log.Zxid > file.Zxid && log.Zxid <= bound && d.isPaddocks(log) {
			return log.Zxid - 1
		}
	}
	return bound
}

func (d Dir) isPaddocks(log File) bool {
	var first txn.Txn
	record, found := d.firstRecord(log)
	return found && first.Decode(record.Payload) == nil && first.StartsBatch
}

func (d Dir) holdsRecord(log File) bool {
	_, found := d.firstRecord(log)
	return found
}

// firstRecord finds none in a log that is empty, unreadable, or damaged at its start.
func (d Dir) firstRecord(log File) (record txnlog.Record, found bool) {
	file, err := d.Fs.Open(log.Path)
	if err != nil {
		return record, false
	}
	defer file.Close() //nolint:errcheck // only read
	record, err = txnlog.NewReader(file, log.Size, log.Zxid).Next()
	return record, err == nil
}

// replayUntil takes a base as far towards zxid as the logs go.
func (d Dir) replayUntil(o *base, files Listing, zxid int64, options RestoreOptions) error {
	options.until = &zxid
	err := d.replay(o.Restored, o.summary, files, options)
	o.Tail = nil // replay may not have reached it
	if err == nil && o.State.Tree.ACLs().Users(acl.UnknownRef) > 0 {
		err = fmt.Errorf("%s: %w", o.Snapshot.Path, errUnknownACLs)
	}
	return err
}

// RestoreAt rebuilds the state as it was just after zxid, exactly, or gives a *MomentError.
// It reads nothing beyond zxid, so later damage does not stop it. It changes no file.
// The Listener may be given a transaction again, when one snapshot fails and an older one is tried.
func (d Dir) RestoreAt(files Listing, zxid int64, options RestoreOptions) (*Restored, error) {
	refusal := &MomentError{Moment: fmt.Sprintf("zxid %#x", zxid), Retry: maxZxid}
	refuse := func(format string, args ...any) {
		if refusal.Reason == "" { // the nearest snapshot's reason says the most
			refusal.Reason = fmt.Sprintf(format, args...)
		}
	}
	var lastDamage DamageError
	unbounded := false
	for _, file := range slices.Backward(files.bases(options)) {
		if file.Zxid > zxid {
			refusal.Retry = file.Zxid
			continue
		}
		o, err := d.loadBase(files, file)
		if err != nil {
			refuse("%s is unusable (%v), and no older snapshot leads there", file.Path, err)
			continue
		}
		if o.exactFrom > zxid {
			unbounded = unbounded || o.exactFrom == maxZxid
			refusal.Retry = min(refusal.Retry, o.exactFrom)
			refuse("%s may hold parts of later writes, and no older snapshot leads there", file.Path)
			continue
		}

		var damage *DamageError
		switch err := d.replayUntil(o, files, zxid, options); {
		case err == nil && o.State.LastZxid == zxid:
			return o.Restored, nil
		case err == nil && o.State.LastZxid > zxid:
			refusal.Reason = fmt.Sprintf("no transaction has that zxid, and the next is %#x", o.State.LastZxid)
			return nil, refusal
		case err == nil:
			refuse("the logs end at zxid %#x", o.State.LastZxid)
			return nil, refusal
		case errors.Is(err, errUnknownACLs):
			refuse("%v", err)
		case !errors.As(err, &damage):
			return nil, err
		case damage.File == lastDamage.File && damage.Offset == lastDamage.Offset:
			return nil, refusal // the fault is not the snapshots'
		default:
			lastDamage = *damage
			refuse("%s", damage.Fault())
		}
	}
	if unbounded { // every snapshot is exact by the end of an undamaged history
		if restored, err := d.Restore(files, options); err == nil && restored.State.LastZxid == zxid {
			return restored, nil
		}
	}
	if refusal.Retry == maxZxid {
		refuse("there is no snapshot")
	}
	refuse("the oldest snapshot is at zxid %#x", refusal.Retry)
	return nil, refusal
}

// Fault says what is wrong and where, without what follows from it.
func (e *DamageError) Fault() string {
	if e.Offset == noOffset {
		return fmt.Sprintf("%s: %s", e.File, e.Problem)
	}
	return fmt.Sprintf("%s: %s at offset %d", e.File, e.Problem, e.Offset)
}
