package store

import (
	"math"
	"slices"

	"github.com/paddock-zk/paddock/core/tree"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/core/zpath"
)

// maxPendingTxns is more transactions than ZooKeeper has pending at once.
const maxPendingTxns = 5000

// A digestBugs knows the cases in which ZooKeeper logs a wrong digest for a valid transaction.
type digestBugs struct {
	// ZooKeeper tracks pending changes to "/" apart from those to the parent of "/x".
	// These are the zxids of the latest of each kind.
	rootWrittenAt, rootAsParentAt int64
	// abortedAt is the latest write that failed with an exception. If it was a
	// multi, its earlier steps count as pending until the failure is applied.
	abortedAt int64
	// seen is true once either has had the chance to spoil a digest.
	seen bool
}

func (q *digestBugs) observe(t *txn.Txn) {
	if t.Type == wire.OpError && t.Failure() == wire.MarshallingError {
		q.abortedAt, q.seen = t.Zxid, true
	}
	if t.Unlisted || slices.ContainsFunc(t.Ephemerals, isTopLevel) {
		q.rootAsParentAt = t.Zxid
	}
	for i := range t.Changes {
		switch c := &t.Changes[i]; {
		case c.Type == wire.OpSetData || c.Type == wire.OpSetACL:
			if string(c.Path) == zpath.Root {
				q.rootWrittenAt = t.Zxid
			}
		case c.Type != wire.OpCheck && isTopLevel(c.Path):
			q.rootAsParentAt = t.Zxid
		}
	}
	q.seen = q.seen || q.rootIsAliased(t.Zxid)
}

// explains reports whether t, the last observed and applied, may have put the digest wrong.
// The digest before it was offBefore too high.
func (q *digestBugs) explains(t *txn.Txn, replayed *tree.Tree, offBefore uint64) bool {
	return q.rootIsAliased(t.Zxid) || mayBePending(q.abortedAt, t.Zxid) ||
		slices.ContainsFunc(t.Changes, func(c txn.Change) bool {
			return c.Type.IsCreate() && (c.Version == math.MinInt32 || predictsOtherOwner(t, c.Path, replayed, offBefore))
		})
}

func (q *digestBugs) rootIsAliased(zxid int64) bool {
	return max(q.rootWrittenAt, q.rootAsParentAt) == zxid && mayBePending(min(q.rootWrittenAt, q.rootAsParentAt), zxid)
}

func mayBePending(earlier, now int64) bool { return earlier > 0 && now-earlier < maxPendingTxns }

func isTopLevel(path []byte) bool {
	parent, _, ok := zpath.Split(path)
	return ok && len(parent) == 0
}

// predictsOtherOwner spots a create whose flags disagree with its opcode:
// the flags decide the predicted owner, the opcode the real one.
func predictsOtherOwner(t *txn.Txn, path []byte, replayed *tree.Tree, offBefore uint64) bool {
	n, exists := replayed.Lookup(path)
	return exists && slices.ContainsFunc([]tree.Owner{0, tree.Container, tree.Owner(t.Session)}, func(owner tree.Owner) bool {
		withOwner := func(path []byte, _ tree.Owner) ([]byte, tree.Owner) { return path, owner }
		offBy := t.Digest - replayed.DigestIf(slices.Values([]tree.Node{n}), withOwner)
		return offBy == 0 || offBy == offBefore
	})
}
