package inspect

import (
	"errors"
	"maps"
	"slices"

	"github.com/paddock-zk/paddock/core/state"
	"github.com/paddock-zk/paddock/core/store"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/wire"
)

// owners follows the ephemeral nodes through a scan, since a closeSession need not list
// those that it deletes. It rebuilds the tree only if it meets a session older than the scan.
type owners struct {
	view      *View
	sessionOf map[string]int64
	nodesOf   map[int64]map[string]bool
	// opened holds the sessions whose whole life has been seen. With isRebuilt, that is not needed.
	opened    map[int64]bool
	isRebuilt bool
	// retry is the first zxid at which to try again to rebuild the tree.
	retry int64
}

func newOwners(view *View) *owners {
	o := &owners{view: view}
	o.forget()
	return o
}

func (o *owners) forget() {
	o.sessionOf, o.nodesOf, o.opened, o.isRebuilt = map[string]int64{}, map[int64]map[string]bool{}, map[int64]bool{}, false
}

func (o *owners) add(session int64, path string) {
	if o.nodesOf[session] == nil {
		o.nodesOf[session] = map[string]bool{}
	}
	o.nodesOf[session][path], o.sessionOf[path] = true, session
}

func (o *owners) apply(t *txn.Txn) {
	switch {
	case t.Type == wire.OpCreateSession:
		o.opened[t.Session] = true
	case t.Type == wire.OpCloseSession:
		for path := range o.nodesOf[t.Session] {
			delete(o.sessionOf, path)
		}
		delete(o.nodesOf, t.Session)
		delete(o.opened, t.Session)
	case t.Failure() == wire.OK:
		for i := range t.Changes {
			c := &t.Changes[i]
			if session := state.OwnerOf(c, t.Session).Session(); session != 0 {
				o.add(session, string(c.Path))
			} else if session, owned := o.sessionOf[string(c.Path)]; owned && (c.Type == wire.OpDelete || c.Type == wire.OpDeleteContainer) {
				delete(o.nodesOf[session], string(c.Path))
				delete(o.sessionOf, string(c.Path))
			}
		}
	}
}

// deletions returns what a closeSession deletes. The transaction before it is previous, or 0 if that was not seen.
func (o *owners) deletions(t *txn.Txn, previous int64) (changes []txn.Change, complete bool) {
	if isTransaction(t.Zxid-1) || previous == 0 {
		previous = t.Zxid - 1
	}
	if !o.isRebuilt && !o.opened[t.Session] && previous >= o.retry {
		o.rebuild(previous)
	}
	paths := slices.Collect(maps.Keys(o.nodesOf[t.Session]))
	for _, path := range t.Ephemerals {
		paths = append(paths, string(path))
	}
	slices.Sort(paths)
	for _, path := range slices.Compact(paths) {
		changes = append(changes, txn.Change{Type: wire.OpDelete, Path: []byte(path)})
	}
	return changes, o.isRebuilt || o.opened[t.Session] || !t.Unlisted
}

func (o *owners) rebuild(zxid int64) {
	s, err := o.view.StateAt(AtZxid(zxid))
	if refusal := (*store.MomentError)(nil); errors.As(err, &refusal) {
		o.retry = refusal.Retry
	}
	if err != nil {
		return // the entry is then marked as incomplete
	}
	o.forget()
	o.isRebuilt = true
	for _, session := range s.Tree.Owners() {
		for _, path := range s.Tree.Ephemerals(session) {
			o.add(session, string(path))
		}
	}
}
