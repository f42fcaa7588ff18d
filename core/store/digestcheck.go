package store

import (
	"fmt"

	"github.com/paddock-zk/paddock/core/snapshot"
	"github.com/paddock-zk/paddock/core/txn"
)

// A digestCheck compares the replayed tree with the digests in the files.
//
// Paddock's digests must always match. ZooKeeper's need not at first, while
// replay is still inside a fuzzy snapshot. And ZooKeeper logs a prediction, which
// in a few known cases is wrong, and stays wrong until nothing is pending.
type digestCheck struct {
	dir      Dir
	restored *Restored
	summary  snapshot.Summary
	off      bool
	quirks   digestBugs
	charsets charsetSkew

	lastZxid  int64  // of the last record seen
	predicted uint64 // the last digest seen in a log
	offBy     uint64 // the last digest compared, less the tree's
	agreedAt  int64  // the last zxid at which they matched
	// epochEnd is the last zxid before a change of epoch that no match has confirmed yet.
	epochEnd int64

	pastFuzzyPart bool // the fuzzy part is over
	knownMismatch bool // the present run of mismatches comes from a known bug of ZooKeeper's
	// open is the first of a run of mismatches that a later match would clear.
	open *DamageError
}

func newDigestCheck(dir Dir, restored *Restored, summary snapshot.Summary, off bool) digestCheck {
	tree := restored.State.Tree
	c := digestCheck{dir: dir, restored: restored, summary: summary, off: off, charsets: charsetSkew{tree: tree}, predicted: summary.Digest}
	if !off && summary.DigestZxid > 0 && summary.DigestZxid == restored.Snapshot.Zxid &&
		!c.charsets.explains(summary.Digest-tree.Digest()) && !c.mayHaveLostOrphans() {
		c.open = c.mismatch(restored.Snapshot.Path, noOffset, summary.DigestZxid)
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

// observe is given each transaction, even one from before the snapshot: a wrong prediction can outlast that.
func (c *digestCheck) observe(t *txn.Txn) {
	if c.off {
		return
	}
	if last := max(c.lastZxid, c.restored.Snapshot.Zxid); txn.Epoch(t.Zxid) > txn.Epoch(last) {
		// A new leader has nothing pending. Its first digest is the only proof that no log of the old epoch is missing.
		c.knownMismatch, c.pastFuzzyPart, c.epochEnd = false, last >= c.summary.Reach, last
	}
	c.lastZxid = t.Zxid
	c.quirks.observe(t)
	if t.HasDigest {
		c.predicted = t.Digest
	}
	// A snapshot's digest is no prediction.
	if t.Zxid == c.summary.DigestZxid && c.predicted != c.summary.Digest && c.quirks.seen {
		c.noteKnownMismatch(c.restored.Snapshot.Path, t.Zxid)
	}
}

func (c *digestCheck) afterTxn(t *txn.Txn, log *logCursor, offset int64) error {
	c.observe(t)
	c.charsets.update(t)
	if c.off || !t.HasDigest {
		return nil
	}
	tree, offBefore := c.restored.State.Tree, c.offBy
	c.offBy = t.Digest - tree.Digest()
	switch {
	case c.offBy == 0 || (!log.marked && c.charsets.explains(c.offBy)):
		c.pastFuzzyPart, c.knownMismatch, c.open, c.agreedAt, c.epochEnd = true, false, nil, t.Zxid, 0
	case log.marked:
		return c.mismatch(log.Path, offset, t.Zxid)
	case c.knownMismatch:
	case c.offBy != offBefore && t.Zxid >= c.summary.Reach && c.quirks.explains(t, tree, offBefore):
		c.noteKnownMismatch(log.Path, t.Zxid)
	case c.pastFuzzyPart:
		return c.mismatch(log.Path, offset, t.Zxid)
	case c.open == nil && t.Zxid+1 >= c.summary.Reach:
		c.open = c.mismatch(log.Path, offset, t.Zxid)
	}
	return nil
}

func (c *digestCheck) noteKnownMismatch(path string, zxid int64) {
	if !c.knownMismatch {
		c.restored.note("%s: the digest at zxid %#x is one that ZooKeeper is known to get wrong", path, zxid)
	}
	c.knownMismatch, c.open = true, nil
}

// finish refuses a mismatch that nothing has cleared or explained.
func (c *digestCheck) finish() error {
	if c.open == nil {
		return nil
	}
	return c.open
}

func (c *digestCheck) mismatch(path string, offset, zxid int64) *DamageError {
	damage := &DamageError{
		File: path, Offset: offset, Problem: fmt.Sprintf("the tree differs from the digest stored for zxid %#x", zxid),
		AtStake: fmt.Sprintf("a write after zxid %#x, up to %#x, is missing or altered", c.agreedAt, zxid),
	}
	first := "restore the directory from a backup"
	if c.epochEnd != 0 {
		damage.AtStake = fmt.Sprintf("the epoch before may not have ended at zxid %#x, and starting would lose the rest of it", c.epochEnd)
		first = fmt.Sprintf("restore the missing log, which goes on after zxid %#x, from a backup", c.epochEnd)
	} else if c.agreedAt == 0 && len(c.charsets.byPath) > 0 {
		first += ", set digest.enabled=false if ZooKeeper ran with a charset other than UTF-8, ASCII and Latin-1"
	}
	damage.Remedy = c.dir.remedy(first)
	return damage
}
