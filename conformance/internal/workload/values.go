package workload

import (
	"path"
	"strings"

	"github.com/paddock-zk/paddock/conformance/internal/proto"
	"github.com/paddock-zk/paddock/core/wire"
)

// The digest identities of "alice:a" and "bob:b".
const (
	alice = "alice:AIueg8ag5ALfqeEyKdLnva1Wvi0="
	bob   = "bob:LcrmCNs/wfVD+i5a5yaz89GyjIM="
)

const (
	maxDepth = 4
	emoji    = "\U0001f600"
)

func (g *Generator) name() string { return pick(g, "a", "a", "b", "b", "c", "é節") }

// path returns one that is most likely a node's.
func (g *Generator) path() string {
	switch n := g.random.IntN(100); {
	case n < 5:
		return g.oddPath()
	case n < 45 && len(g.nodes) > 0:
		return pick(g, g.nodes...)
	case n < 70 && len(g.nodes) > 0: // recent nodes, so that requests meet
		return pick(g, g.nodes[max(0, len(g.nodes)-5):]...)
	}
	return g.commonPath()
}

// newPath returns one whose parent most likely exists.
func (g *Generator) newPath() string {
	switch n := g.random.IntN(100); {
	case n < 8:
		return g.oddPath()
	case n < 45 && len(g.nodes) > 0:
		if parent := pick(g, g.nodes...); strings.Count(parent, "/") < maxDepth {
			return parent + "/" + g.name()
		}
	}
	return g.commonPath()
}

// commonPath draws from a set small enough that nodes are often made again.
func (g *Generator) commonPath() string {
	p := pick(g, "/a", "/b", "/c", limitedRoot, limitedRoot)
	for range pick(g, 0, 1, 1, 2) {
		p = path.Join(p, g.name())
	}
	return p
}

// oddPath returns a special path, a malformed one, or one at the edge of what is allowed.
func (g *Generator) oddPath() string {
	if g.chance(45) {
		return pick(g, "/", "/", "/", "", proto.Null, "a", "a/b", "//", "//a", "/a//b", "/a/./b", "/a/../b",
			"/zookeeper", "/zookeeper/config", quotaRoot, "/zookeeper/x")
	}
	return pick(g, "", "/a", "/b", "/nonesuch") + "/" + pick(g,
		"", "", ".", "..", "...", ".a", "a b", "a\x00", "\x01", "\x1f", "~", "\x7f", "\u009f", "\u00a0",
		"\ud7ff", "\ue000", "\uf8ff", "\uf900", "\uffef", "\ufff0", emoji)
}

// watchPath returns one that may come back in an event.
func (g *Generator) watchPath() string {
	if p := g.path(); p != proto.Null && !g.chance(5) {
		return withoutEmoji(p)
	}
	return "/"
}

// withoutEmoji is for a path that the server sends back. ZooKeeper garbles characters beyond U+FFFF, which no node's path has.
func withoutEmoji(p string) string { return strings.ReplaceAll(p, emoji, "smile") }

func (g *Generator) data() []byte {
	if g.chance(10) {
		return nil
	}
	data := make([]byte, pick(g, 0, 1, 3, 5, 8, 20, 40))
	if g.random.IntN(500) == 0 {
		data = make([]byte, 70_000)
	}
	for i := range data {
		data[i] = byte(g.random.Uint32())
	}
	return data
}

func (g *Generator) acl() []wire.ACL {
	switch n := g.random.IntN(100); {
	case n < 25:
		return proto.Anyone(wire.PermAll)
	case n < 29:
		return pick(g, nil, []wire.ACL{})
	case n < 36: // alone, because ZooKeeper trips over a null when it looks for duplicates
		return []wire.ACL{pick(g,
			wire.ACL{Perms: wire.PermAll, Scheme: "auth", ID: proto.Null},
			wire.ACL{Perms: wire.PermAll, Scheme: pick(g, "auth", "world", "digest", "ip", "nonesuch"), ID: proto.Null},
			wire.ACL{Perms: wire.PermAll, Scheme: proto.Null, ID: "anyone"})}
	}
	var list []wire.ACL
	for range 1 + g.random.IntN(3) {
		list = append(list, g.aclEntry())
	}
	if g.chance(15) {
		list = append(list, list[0])
	}
	return list
}

func (g *Generator) aclEntry() wire.ACL {
	id := pick(g, "world:anyone", "world:anyone", "auth:", "auth:ignored", "digest:"+alice, "digest:"+bob,
		"ip:127.0.0.1", "ip:127.0.0.0/8", "ip:127.0.0.2")
	if g.chance(15) {
		id = pick(g, "world:", "world:someone", "World:anyone", "nonesuch:x", ":", "super:", "sasl:alice",
			"digest:alice", "digest:alice:", "digest::hash", "digest:a:b:c", "digest:a:b::", "digest:",
			"ip:0.0.0.0/0", "ip:127.0.0.3/30", "ip:127.0.0.3/31", "ip:127.0.0.1/33", "ip:127.0.0.1/", "ip:127.0.0.1/-1",
			"ip:127.0.1", "ip:127.0.0.256", "ip:127.000.0.+1", "ip:localhost", "ip:",
			"ip:::1", "ip:::/0", "ip:::1/129", "ip:0:0:0:0:0:0:0:1", "ip:1::2::3", "ip:::ffff:127.0.0.1")
	}
	entry := wire.ACL{Perms: wire.PermAll}
	entry.Scheme, entry.ID, _ = strings.Cut(id, ":")
	if g.chance(50) {
		entry.Perms = wire.Perm(g.random.Int32N(int32(wire.PermAll) + 1))
	}
	if g.chance(2) {
		entry.Perms = pick(g, wire.Perm(-1), 32)
	}
	return entry
}
