// Package model is for tests: ZooKeeper's data model as a plain map, and random histories of it.
// It shares no logic with the tree that it checks.
package model

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/paddock-zk/paddock/core/acl"
	"github.com/paddock-zk/paddock/core/tree"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/wire"
)

// A Node is all that is stored for a path.
type Node struct {
	Data []byte
	ACL  string
	Meta tree.Meta
}

// Nodes is a tree by path. The root's is empty.
type Nodes map[string]Node

// NodeOf copies a node out of a tree.
func NodeOf(n tree.Node) Node { return Node{bytes.Clone(n.Data()), n.ACL().Encoded(), n.Meta()} }

// NodesOf copies all that can be reached from a tree's root.
func NodesOf(t *tree.Tree) Nodes {
	nodes := Nodes{}
	for n := range t.Root().Subtree() {
		nodes[string(n.Path())] = NodeOf(n)
	}
	return nodes
}

// SameData tells null data from empty.
func SameData(a, b []byte) bool { return bytes.Equal(a, b) && (a == nil) == (b == nil) }

// Diff describes one difference from want, and is empty if there is none.
func (nodes Nodes) Diff(want Nodes) string {
	for path, w := range want {
		if n, ok := nodes[path]; !ok || n.Meta != w.Meta || n.ACL != w.ACL || !SameData(n.Data, w.Data) {
			return fmt.Sprintf("%q (present: %v) has %+v, %q, %.9q; want %+v, %q, %.9q", path, ok, n.Meta, n.ACL, n.Data, w.Meta, w.ACL, w.Data)
		}
	}
	if len(nodes) != len(want) {
		return fmt.Sprintf("the paths are %q, want %q", nodes.Paths(), want.Paths())
	}
	return ""
}

// Paths returns the paths, sorted, and so parents first.
func (nodes Nodes) Paths() []string { return slices.Sorted(maps.Keys(nodes)) }

// Digest computes the tree digest from scratch.
func (nodes Nodes) Digest() (sum uint64) {
	for path, n := range nodes {
		if m := n.Meta; !strings.HasPrefix(path, "/zookeeper/") {
			b := append([]byte(path), n.Data...)
			for _, field := range []any{m.Czxid, m.Mzxid, m.Pzxid, m.Ctime, m.Mtime, m.Version, m.Cversion, m.Aversion, int64(m.Owner)} {
				b, _ = binary.Append(b, binary.BigEndian, field) // all have a fixed size
			}
			sum += uint64(crc32.ChecksumIEEE(b))
		}
	}
	return sum
}

// Parent returns the path of a node's parent.
func Parent(path string) string { return path[:strings.LastIndexByte(path, '/')] }

// A History makes valid transactions, and holds the state that they lead to.
// It uses few paths, so that nodes are often deleted and made again.
type History struct {
	Nodes    Nodes
	Sessions map[int64]int32
	Random   *rand.Rand
	header   txn.Header
}

// NewHistory starts from a fresh tree.
func NewHistory(seed uint64) *History {
	return &History{Nodes: NodesOf(tree.New()), Sessions: map[int64]int32{}, Random: rand.New(rand.NewPCG(seed, 0))}
}

// Next returns the next transaction, with its digest.
func (h *History) Next() *txn.Txn {
	h.header = txn.Header{Zxid: h.header.Zxid + 1, Time: h.header.Time + 7, Session: 1 + h.Random.Int64N(3)}
	t := &txn.Txn{Header: h.header, HasDigest: true}
	switch roll := h.Random.IntN(20); {
	case h.Sessions[t.Session] == 0:
		h.Sessions[t.Session] = int32(t.Time)
		t.Type, t.Changes = wire.OpCreateSession, []txn.Change{{Type: wire.OpCreateSession, TimeoutMs: int32(t.Time)}}
	case roll == 0:
		t.Type = wire.OpCloseSession
		delete(h.Sessions, t.Session)
		for _, path := range h.Nodes.Paths() {
			if h.Nodes[path].Meta.Owner == tree.Owner(t.Session) {
				t.Ephemerals = append(t.Ephemerals, []byte(path))
				h.delete(path)
			}
		}
	case roll < 5:
		t.Type, t.Changes = wire.OpMulti, []txn.Change{h.change(), h.change(), h.change()}
	default:
		t.Changes = []txn.Change{h.change()}
		t.Type = t.Changes[0].Type
	}
	t.Digest = h.Nodes.Digest()
	return t
}

func (h *History) change() txn.Change {
	path := h.path()
	n, exists := h.Nodes[path]
	c := txn.Change{Path: []byte(path)}
	switch roll := h.Random.IntN(5); {
	case !exists:
		return h.create(path)
	case roll < 3 && n.Meta.NumChildren == 0:
		h.delete(path)
		c.Type = wire.OpDelete
		return c
	case roll == 3:
		n.ACL = h.list()
		n.Meta.Aversion++
		c.Type, c.ACL, c.Version = wire.OpSetACL, []byte(n.ACL), n.Meta.Aversion
	default:
		n.Data, n.Meta.Mzxid, n.Meta.Mtime = h.data(), h.header.Zxid, h.header.Time
		n.Meta.Version++
		c.Type, c.Data, c.Version = wire.OpSetData, n.Data, n.Meta.Version
	}
	h.Nodes[path] = n
	return c
}

// path returns one that exists or can be created.
func (h *History) path() (path string) {
	for depth := 1; ; depth++ {
		path += []string{"/a", "/b", "/longer"}[h.Random.IntN(3)]
		if n, exists := h.Nodes[path]; !exists || n.Meta.Owner.Session() != 0 || depth == 3 || h.Random.IntN(2) == 0 {
			return path
		}
	}
}

func (h *History) create(path string) txn.Change {
	zxid, time := h.header.Zxid, h.header.Time
	parent := h.Nodes[Parent(path)]
	parent.Meta.Pzxid = zxid
	parent.Meta.Cversion++
	parent.Meta.NumChildren++
	n := Node{h.data(), h.list(), tree.Meta{Czxid: zxid, Mzxid: zxid, Pzxid: zxid, Ctime: time, Mtime: time}}
	c := txn.Change{Type: wire.OpCreate, Path: []byte(path), Data: n.Data, ACL: []byte(n.ACL), Version: parent.Meta.Cversion}
	switch h.Random.IntN(6) {
	case 0, 1:
		c.Ephemeral, n.Meta.Owner = true, tree.Owner(h.header.Session)
	case 2:
		c.Type, n.Meta.Owner = wire.OpCreateContainer, -1<<63
	case 3:
		c.Type, c.TTL, n.Meta.Owner = wire.OpCreateTTL, 500, -1<<56|500
	}
	h.Nodes[Parent(path)], h.Nodes[path] = parent, n
	return c
}

func (h *History) delete(path string) {
	parent := h.Nodes[Parent(path)]
	parent.Meta.Pzxid = h.header.Zxid
	parent.Meta.NumChildren--
	h.Nodes[Parent(path)] = parent
	delete(h.Nodes, path)
}

// data is null, empty, or of a size near one at which storage changes.
func (h *History) data() []byte {
	size := []int{-1, 0, 1, 240, 4080}[h.Random.IntN(5)]
	if size < 0 {
		return nil
	} else if size > 0 {
		size += h.Random.IntN(24)
	}
	return bytes.Repeat([]byte{byte(h.Random.Uint32())}, size)
}

func (h *History) list() string {
	if h.Random.IntN(2) == 0 {
		return acl.Open
	}
	return string(wire.AppendACLs(nil, []wire.ACL{{Perms: wire.Perm(h.Random.IntN(8)), Scheme: "ip", ID: "127.0.0.1"}}))
}
