package tree

import (
	"bytes"
	"iter"
	"slices"

	"github.com/paddock-zk/paddock/core/internal/shrink"
)

type nodeSet = shrink.Map[nodeID, struct{}]

// Ephemerals returns copies of the paths of a session's nodes, sorted.
func (t *Tree) Ephemerals(session int64) [][]byte {
	nodes, ok := t.ephemerals.Get(session)
	if !ok {
		return nil
	}
	paths := make([][]byte, 0, nodes.Len())
	for id := range nodes.All() {
		paths = append(paths, bytes.Clone(t.node(id).Path()))
	}
	slices.SortFunc(paths, bytes.Compare)
	return paths
}

// Owners returns the sessions that have ephemeral nodes, sorted.
func (t *Tree) Owners() (sessions []int64) {
	for session := range t.ephemerals.All() {
		sessions = append(sessions, session)
	}
	slices.Sort(sessions)
	return sessions
}

// EphemeralCountOf returns the number of a session's nodes.
func (t *Tree) EphemeralCountOf(session int64) int {
	if nodes, ok := t.ephemerals.Get(session); ok {
		return nodes.Len()
	}
	return 0
}

// EphemeralCount returns the number of ephemeral nodes.
func (t *Tree) EphemeralCount() int {
	count := 0
	for _, nodes := range t.ephemerals.All() {
		count += nodes.Len()
	}
	return count
}

// Reapable yields the containers and TTL nodes, in no fixed order.
func (t *Tree) Reapable() iter.Seq[Node] {
	return func(yield func(Node) bool) {
		for id := range t.reapable.All() {
			if !yield(t.node(id)) {
				return
			}
		}
	}
}

// addOwned lists a node among its session's ephemerals or the reapable nodes, if it is either.
func (t *Tree) addOwned(n Node) {
	owner := n.extension().owner
	if session := owner.Session(); session != 0 {
		nodes, ok := t.ephemerals.Get(session)
		if !ok {
			nodes = &nodeSet{}
			t.ephemerals.Set(session, nodes)
		}
		nodes.Set(n.id, struct{}{})
	} else if owner.Reapable() {
		t.reapable.Set(n.id, struct{}{})
	}
}

func (t *Tree) removeOwned(n Node) {
	owner := n.extension().owner
	if session := owner.Session(); session != 0 {
		nodes, _ := t.ephemerals.Get(session)
		nodes.Delete(n.id)
		if nodes.Len() == 0 {
			t.ephemerals.Delete(session)
		}
	} else if owner.Reapable() {
		t.reapable.Delete(n.id)
	}
}
