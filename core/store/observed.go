package store

import (
	"path/filepath"
	"slices"

	"github.com/pkg/errors"

	"github.com/paddock-zk/paddock/core/state"
	"github.com/paddock-zk/paddock/core/tree"
	"github.com/paddock-zk/paddock/core/txn"
)

// supersededName is the folder of the files that the last call of Supersede put aside.
const supersededName = "paddock.superseded"

// Supersede makes a later state all that the directory holds. The Store must be Idle, and can then only be abandoned.
// The snapshot comes first, so that no crash leaves an earlier history than there was.
func (s *Store) Supersede(later *state.State) error {
	s.abandonSnapshot()
	if err := s.closeLog(); err != nil {
		return err
	}
	old, err := s.dir.List()
	if err != nil {
		return err
	}
	if err := s.dir.WriteSnapshot(later, s.options.Format); err != nil {
		return err
	}
	for _, folder := range s.dir.folders() {
		if err := s.dir.Fs.RemoveAll(filepath.Join(folder, supersededName)); err != nil {
			return errors.WithStack(err)
		}
	}
	old.Snapshots = slices.DeleteFunc(old.Snapshots, func(file File) bool { return file.Zxid == later.LastZxid })
	for _, file := range slices.Concat(old.Snapshots, old.Logs) {
		if err := s.dir.removeOrMove(file.Path, supersededName); err != nil {
			return errors.WithStack(err)
		}
	}
	return nil
}

// A DigestResult says how a tree compares with the digest in a transaction.
type DigestResult uint8

// The results.
const (
	DigestAbsent DigestResult = iota
	DigestMatches
	// DigestExcused is a difference that a known bug of ZooKeeper's explains.
	DigestExcused
	DigestDiffers
)

// LeaderDigests compares a tree with the digests that ZooKeeper's leader sends. It excuses what a restore does.
type LeaderDigests struct {
	quirks        digestBugs
	charsets      charsetSkew
	epoch         int64
	offBy         uint64
	knownMismatch bool
}

// Compare must be given each transaction, just after it has been applied to the tree.
func (c *LeaderDigests) Compare(t *txn.Txn, applied *tree.Tree) DigestResult {
	if c.charsets.tree != applied {
		c.charsets = charsetSkew{tree: applied}
	}
	if epoch := txn.Epoch(t.Zxid); epoch != c.epoch { // a new leader has nothing pending
		c.epoch, c.knownMismatch = epoch, false
	}
	c.quirks.observe(t)
	c.charsets.update(t)
	if !t.HasDigest {
		return DigestAbsent
	}
	offBefore := c.offBy
	c.offBy = t.Digest - applied.Digest()
	switch {
	case c.charsets.explains(c.offBy):
		c.knownMismatch = false
		return DigestMatches
	case c.knownMismatch || (c.offBy != offBefore && c.quirks.explains(t, applied, offBefore)):
		c.knownMismatch = true
		return DigestExcused
	}
	return DigestDiffers
}
