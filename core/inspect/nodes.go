package inspect

import (
	"bytes"
	"cmp"
	"iter"
	"slices"

	"github.com/paddock-zk/paddock/core/tree"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/core/zpath"
)

// A Node is a znode. Its JSON is what a client with every permission would read.
type Node struct {
	Path     string    `json:"path"`
	Data     []byte    `json:"data"` // nil is null; valid until the tree changes
	ACL      []ACL     `json:"acl"`
	Stat     wire.Stat `json:"stat"`
	Lifetime `json:"-"`
}

// An ACL is one entry of a node's list.
type ACL struct {
	Scheme string    `json:"scheme"`
	ID     string    `json:"id"`
	Perms  wire.Perm `json:"perms"`
}

// A Lifetime says what, other than a delete, ends a node. Its zero value is a persistent node's.
type Lifetime struct {
	// Kind is "ephemeral", "container", "ttl" or empty.
	Kind  string `json:"kind,omitempty"`
	TTLMs int64  `json:"ttlMs,omitempty"`
}

func lifetimeOf(owner tree.Owner) Lifetime {
	switch ms, hasTTL := owner.TTL(); {
	case hasTTL:
		return Lifetime{"ttl", ms}
	case owner == tree.Container:
		return Lifetime{Kind: "container"}
	case owner != 0:
		return Lifetime{Kind: "ephemeral"}
	}
	return Lifetime{}
}

func aclOf(entries []wire.ACL) []ACL {
	list := make([]ACL, len(entries))
	for i, entry := range entries {
		list[i] = ACL{entry.Scheme, entry.ID, entry.Perms}
	}
	return list
}

func pathOf(n tree.Node) string { return cmp.Or(string(n.Path()), zpath.Root) }

// NodeOf describes one node.
func NodeOf(n tree.Node) Node {
	return Node{pathOf(n), n.Data(), aclOf(n.ACL().Entries()), n.Stat(), lifetimeOf(n.Meta().Owner)}
}

// Nodes yields the node at path, if there is one, and all below it, sorted by the bytes of their paths.
// It leaves out /zookeeper/config unless that is path: a server fills it from its configuration.
func Nodes(t *tree.Tree, path string) iter.Seq[Node] {
	return func(yield func(Node) bool) {
		for _, n := range sortedSubtree(t, path) {
			if !yield(NodeOf(n)) {
				return
			}
		}
	}
}

func sortedSubtree(t *tree.Tree, path string) (nodes []tree.Node) {
	top, exists := t.Lookup([]byte(path))
	if !exists {
		return nil
	}
	for n := range top.Subtree() {
		if n == top || string(n.Path()) != zpath.Config {
			nodes = append(nodes, n)
		}
	}
	slices.SortFunc(nodes, byPath)
	return nodes
}

func byPath(a, b tree.Node) int { return bytes.Compare(a.Path(), b.Path()) }
