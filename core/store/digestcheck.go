package store

import (
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/paddock-zk/paddock/core/snapshot"
	"github.com/paddock-zk/paddock/core/tree"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/core/zpath"
)

// rootAliasReach is more transactions than ZooKeeper has pending at once.
const rootAliasReach = 5000

// A digestCheck compares the replayed tree with the digests in the files.
//
// Paddock's digests must always match. ZooKeeper's need not at first, while
// replay is still inside a fuzzy snapshot. And ZooKeeper logs a prediction, which
// in a few known cases is wrong, and stays wrong until nothing is pending.
type digestCheck struct {
	restored *Restored
	summary  snapshot.Summary
	off      bool

	agreed  bool // the last comparison matched
	settled bool // a transaction's digest has matched, so the fuzzy part is over
	excused bool // the present run of mismatches began with a known quirk
	// open is the first of a run of mismatches that a later match would clear.
	open       *DamageError
	lastStored uint64
	// rootWrittenAt is the count of transactions replayed at the last setData or setACL of the root.
	rootWrittenAt int
}

func newDigestCheck(restored *Restored, summary snapshot.Summary, off bool) digestCheck {
	c := digestCheck{restored: restored, summary: summary, off: off, agreed: true, rootWrittenAt: -rootAliasReach}
	t := restored.State.Tree
	if !off && summary.DigestZxid > 0 && summary.DigestZxid == restored.Snapshot.Zxid && summary.Digest != t.Digest() && !c.mayHaveLostOrphans() {
		c.agreed, c.lastStored = false, summary.Digest
		c.open = mismatch(restored.Snapshot.Path, noOffset, summary.DigestZxid)
	}
	return c
}

// mayHaveLostOrphans spots a snapshot from ZooKeeper's start, which deletes
// ownerless ephemerals under the last zxid but stores the digest from before.
func (c *digestCheck) mayHaveLostOrphans() bool {
	for n := range c.restored.State.Tree.Root().Subtree() {
		if n.Meta().Pzxid == c.summary.DigestZxid {
			return true
		}
	}
	return false
}

func (c *digestCheck) afterTxn(t *txn.Txn, log *logCursor, offset int64) error {
	if c.off || !t.HasDigest {
		return nil
	}
	if slices.ContainsFunc(t.Changes, writesRoot) {
		c.rootWrittenAt = c.restored.Replayed
	}
	agreedBefore := c.agreed
	c.agreed, c.lastStored = t.Digest == c.restored.State.Tree.Digest(), t.Digest
	switch {
	case c.agreed:
		c.settled, c.excused, c.open = true, false, nil
	case log.marked:
		return mismatch(log.Path, offset, t.Zxid)
	case c.excused:
	case agreedBefore && t.Zxid >= c.summary.Reach && c.isQuirk(t):
		c.excused = true
		c.restored.note("%s: the digest at zxid %#x is one that ZooKeeper is known to get wrong", log.Path, t.Zxid)
	case c.settled:
		return mismatch(log.Path, offset, t.Zxid)
	case c.open == nil:
		c.open = mismatch(log.Path, offset, t.Zxid)
	}
	return nil
}

// conclude refuses a mismatch that nothing has cleared or explained.
func (c *digestCheck) conclude() error {
	if c.open == nil {
		return nil
	}
	if c.hashedInAnotherCharset() {
		c.restored.note("the stored digests hash paths in the locale of the JVM that wrote them, not in UTF-8")
		return nil
	}
	return c.open
}

func (c *digestCheck) isQuirk(t *txn.Txn) bool {
	// ZooKeeper tracks pending changes to "/" apart from those to the parent of "/x".
	nearRootWrite := c.restored.Replayed-c.rootWrittenAt < rootAliasReach
	paths := slices.Clone(t.Ephemerals)
	for i := range t.Changes {
		if t.Changes[i].Type.IsCreate() && c.isCreateQuirk(t, &t.Changes[i]) {
			return true
		}
		paths = append(paths, t.Changes[i].Path)
	}
	return slices.ContainsFunc(paths, func(path []byte) bool {
		parent, _, ok := zpath.Split(path)
		// A path is hashed in the JVM's locale, which only ASCII is sure to survive.
		return (ok && len(parent) == 0 && nearRootWrite) || utf8.RuneCount(path) != len(path)
	})
}

// isCreateQuirk covers a parent whose counter has overflowed, and a request whose flags
// disagree with its opcode: the flags decide the predicted owner, the opcode the real one.
func (c *digestCheck) isCreateQuirk(t *txn.Txn, create *txn.Change) bool {
	if create.Version == math.MinInt32 {
		return true
	}
	replayed := c.restored.State.Tree
	n, exists := replayed.Lookup(create.Path)
	return exists && slices.ContainsFunc([]tree.Owner{0, tree.Container, tree.Owner(t.Session)}, func(owner tree.Owner) bool {
		withOwner := func(path []byte, _ tree.Owner) ([]byte, tree.Owner) { return path, owner }
		return replayed.DigestIf(slices.Values([]tree.Node{n}), withOwner) == t.Digest
	})
}

// hashedInAnotherCharset tries ASCII and Latin-1, in which Java writes "?" for what they lack.
func (c *digestCheck) hashedInAnotherCharset() bool {
	replayed := c.restored.State.Tree
	return slices.ContainsFunc([]rune{0x7f, 0xff}, func(highest rune) bool {
		return c.lastStored == replayed.DigestIf(replayed.Root().Subtree(), func(path []byte, owner tree.Owner) (narrow []byte, _ tree.Owner) {
			for _, r := range string(path) {
				if r > highest {
					r = '?'
				}
				narrow = append(narrow, byte(r))
			}
			return narrow, owner
		})
	})
}

func writesRoot(c txn.Change) bool {
	return (c.Type == wire.OpSetData || c.Type == wire.OpSetACL) && string(c.Path) == zpath.Root
}

func mismatch(path string, offset, zxid int64) *DamageError {
	return &DamageError{
		File: path, Offset: offset, Problem: fmt.Sprintf("the tree differs from the digest stored for zxid %#x", zxid),
		AtStake: "a write up to that zxid is missing or altered",
		Remedy:  "restore the directory from a backup, or run `paddock repair` on it to see the choices",
	}
}
