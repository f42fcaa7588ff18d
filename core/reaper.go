package core

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/paddock-zk/paddock/core/tree"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/core/zpath"
)

// reap deletes emptied containers and lapsed TTL nodes, up to this interval's share of the rate.
func (e *Engine) reap() {
	const minuteMs = 60_000
	var lapsed []tree.Node
	for n := range e.state.Tree.Reapable() {
		if !e.hasLapsed(n.Meta()) {
			continue
		}
		// A pending write may have given it a child, or a new lease of life.
		if pending := e.draft.Peek(n.Path()); pending == nil || e.hasLapsed(&pending.Meta) {
			lapsed = append(lapsed, n)
		}
	}
	// The longest untouched go first, so that none waits for ever behind newer ones.
	slices.SortFunc(lapsed, func(a, b tree.Node) int {
		if order := cmp.Compare(max(a.Meta().Mzxid, a.Meta().Pzxid), max(b.Meta().Mzxid, b.Meta().Pzxid)); order != 0 {
			return order
		}
		return bytes.Compare(a.Path(), b.Path())
	})
	share := max(e.settings.MaxReapsPerMinute*e.settings.ReapIntervalMs/minuteMs, 1)
	for _, n := range lapsed[:min(len(lapsed), share)] {
		path, t := n.Path(), e.beginTxn(0, 0, wire.OpDeleteContainer)
		parent, _, _ := zpath.Split(path)
		e.draft.Delete(e.draft.Get(parent), e.draft.Get(path))
		t.Changes = append(t.Changes, txn.Change{Type: t.Type, Path: path})
		e.propose(t)
	}
}

func (e *Engine) hasLapsed(m *tree.Meta) bool {
	if m.NumChildren > 0 {
		return false
	}
	age := e.now.WallMs - m.Mtime
	if ttl, ok := m.Owner.TTL(); ok {
		return ttl > 0 && age > ttl
	}
	unused := e.settings.UnusedContainerMs
	return m.Owner == tree.Container && (m.Cversion > 0 || (unused > 0 && age > unused))
}
