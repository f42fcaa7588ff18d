package prepare

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/paddock-zk/paddock/core/tree"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/wire"
)

// Reap deletes emptied containers and expired TTL nodes, up to this interval's share of the rate.
func (p *Preparer) Reap() {
	const minuteMs = 60_000
	var expired []tree.Node
	for n := range p.tree.Reapable() {
		if !p.hasExpired(n.Meta()) {
			continue
		}
		// A pending write may have given it a child, or a later mtime.
		if pending := p.draft.Peek(n.Path()); pending == nil || p.hasExpired(pending.Meta) {
			expired = append(expired, n)
		}
	}
	// The longest untouched go first, so that none waits for ever behind newer ones.
	slices.SortFunc(expired, func(a, b tree.Node) int {
		if order := cmp.Compare(max(a.Meta().Mzxid, a.Meta().Pzxid), max(b.Meta().Mzxid, b.Meta().Pzxid)); order != 0 {
			return order
		}
		return bytes.Compare(a.Path(), b.Path())
	})
	share := max(p.options.MaxReapsPerMinute*p.options.ReapIntervalMs/minuteMs, 1)
	for _, n := range expired[:min(len(expired), share)] {
		path, t := n.Path(), p.begin(0, 0, wire.OpDeleteContainer)
		p.deleteFromDraft(path)
		t.Changes = append(t.Changes, txn.Change{Type: t.Type, Path: path})
		p.propose(t)
	}
}

func (p *Preparer) hasExpired(m tree.Meta) bool {
	if m.NumChildren > 0 {
		return false
	}
	age := p.options.Clock.WallMs() - m.Mtime
	if ttl, ok := m.Owner.TTL(); ok {
		return ttl > 0 && age > ttl
	}
	unused := p.options.UnusedContainerMs
	return m.Owner == tree.Container && (m.Cversion > 0 || (unused > 0 && age > unused))
}
