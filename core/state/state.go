// Package state is what the transactions produce: the tree, and the sessions that are open.
// Serving and replay change it through the same Apply.
package state

import (
	"fmt"

	"github.com/paddock-zk/paddock/core/tree"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/wire"
)

// State is the result of all transactions up to LastZxid.
type State struct {
	Tree     *tree.Tree
	Sessions map[int64]int32 // timeout in milliseconds, by id
	// ZooKeeperPasswords holds the open sessions that Paddock issued and then gave ZooKeeper's form of password.
	ZooKeeperPasswords map[int64]bool
	LastZxid           int64

	stats []wire.Stat
}

// New returns the state before any transaction.
func New() *State {
	return &State{Tree: tree.New(), Sessions: map[int64]int32{}, ZooKeeperPasswords: map[int64]bool{}}
}

// A MismatchError says that a transaction did not find the tree that it was prepared
// for. That is expected over a fuzzy snapshot, and a fault anywhere else.
type MismatchError struct {
	Zxid int64
	Type wire.Op
	Path string
	Code wire.Code
}

func (e *MismatchError) Error() string {
	return fmt.Sprintf("transaction %#x, %v of %q, does not fit the tree (%v)", e.Zxid, e.Type, e.Path, e.Code)
}

// Apply makes all of a transaction's changes, even after one that does not fit.
// It returns the Stat that each change left, valid until the next Apply, and the first mismatch.
func (s *State) Apply(t *txn.Txn) (stats []wire.Stat, mismatch *MismatchError) {
	s.LastZxid, s.stats = t.Zxid, s.stats[:0]
	switch {
	case t.Type == wire.OpCreateSession:
		s.Sessions[t.Session] = t.Changes[0].TimeoutMs
		if t.Cxid == txn.ZooKeeperPasswordCxid {
			s.ZooKeeperPasswords[t.Session] = true
		}
	case t.Type == wire.OpCloseSession:
		s.closeSession(t.Session, t.Ephemerals)
	case t.Failure() == wire.OK:
		for i := range t.Changes {
			change := &t.Changes[i]
			stat, code := s.change(t, change)
			if code != wire.OK && mismatch == nil {
				mismatch = &MismatchError{t.Zxid, change.Type, string(change.Path), code}
			}
			s.stats = append(s.stats, stat)
		}
	}
	s.Tree.Compact()
	return s.stats, mismatch
}

func (s *State) change(t *txn.Txn, c *txn.Change) (wire.Stat, wire.Code) {
	var (
		n    tree.Node
		code wire.Code
		at   = tree.Stamp{Zxid: t.Zxid, Time: t.Time}
	)
	switch c.Type {
	case wire.OpCreate, wire.OpCreate2, wire.OpCreateContainer, wire.OpCreateTTL:
		n, code = s.Tree.Create(c.Path, c.Data, c.ACL, OwnerOf(c, t.Session), c.Version, at)
	case wire.OpSetData, wire.OpReconfig:
		n, code = s.Tree.SetData(c.Path, c.Data, c.Version, at)
	case wire.OpSetACL:
		n, code = s.Tree.SetACL(c.Path, c.ACL, c.Version)
	case wire.OpDelete, wire.OpDeleteContainer:
		return wire.Stat{}, s.Tree.Delete(c.Path, t.Zxid)
	default:
		return wire.Stat{}, wire.OK
	}
	if code != wire.OK {
		return wire.Stat{}, code
	}
	return n.Stat(), wire.OK
}

// OwnerOf returns the owner of the node that a create by this session makes.
func OwnerOf(create *txn.Change, session int64) tree.Owner {
	switch {
	case create.Type == wire.OpCreateContainer:
		return tree.Container
	case create.Type == wire.OpCreateTTL:
		return tree.TTLOwner(create.TTL)
	case create.Ephemeral:
		return tree.Owner(session)
	}
	return 0
}

// closeSession deletes the listed paths even if they are gone, which repairs
// the pzxid of a parent that a fuzzy snapshot caught earlier than its child.
func (s *State) closeSession(id int64, listed [][]byte) {
	delete(s.Sessions, id)
	delete(s.ZooKeeperPasswords, id)
	for _, path := range listed {
		s.Tree.Delete(path, s.LastZxid)
	}
	for _, path := range s.Tree.Ephemerals(id) {
		s.Tree.Delete(path, s.LastZxid)
	}
}

// DropOrphans deletes the ephemerals of sessions that are not open, with no
// transaction, as ZooKeeper does when it starts. It returns those sessions.
func (s *State) DropOrphans() (sessions []int64) {
	for _, id := range s.Tree.Owners() {
		if _, open := s.Sessions[id]; !open {
			s.closeSession(id, nil)
			sessions = append(sessions, id)
		}
	}
	s.Tree.Compact()
	return sessions
}
