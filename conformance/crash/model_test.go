package crash

import (
	"fmt"
	"maps"
	"path"

	"github.com/paddock-zk/paddock/conformance/internal/proto"
	"github.com/paddock-zk/paddock/conformance/internal/treedump"
	"github.com/paddock-zk/paddock/core/wire"
)

// A moment is what the server must hold after one transaction. Once in a history, it never changes.
type moment struct {
	zxid     int64
	nodes    treedump.Tree
	sessions map[*session]bool
}

// A session has an id and a password only once its client has heard them.
type session struct {
	wire.ConnectResponse
	openedAt int64
}

// A history has a moment for each zxid. The server numbers writes, refused ones too, in the order that it gets them.
type history []*moment

func newHistory() history {
	builtIn := func(path string, children int32) treedump.Node {
		stat := wire.Stat{Cversion: -children, NumChildren: children}
		return treedump.Node{Path: path, Data: []byte{}, ACL: proto.Anyone(wire.PermAll), Stat: stat}
	}
	nodes := treedump.Tree{"/": builtIn("/", 1), "/zookeeper": builtIn("/zookeeper", 2), "/zookeeper/quota": builtIn("/zookeeper/quota", 0)}
	return history{{nodes: nodes, sessions: map[*session]bool{}}}
}

func (h history) last() *moment { return h[len(h)-1] }

func (h *history) next() *moment {
	last := h.last()
	*h = append(*h, &moment{last.zxid + 1, maps.Clone(last.nodes), maps.Clone(last.sessions)})
	return h.last()
}

func (h *history) open() *session {
	m := h.next()
	s := &session{openedAt: m.zxid}
	m.sessions[s] = true
	return s
}

func (h *history) close(s *session) {
	m := h.next()
	delete(m.sessions, s)
	for p, node := range m.nodes {
		if node.Stat.EphemeralOwner == s.SessionID {
			m.remove(p)
		}
	}
}

// write returns the code that the client must get.
func (h *history) write(s *session, r proto.Request, timeMs int64) wire.Code {
	before, steps := h.last(), []proto.Request{r}
	if r.Op == wire.OpMulti {
		steps = r.Items
	}
	m := h.next()
	for _, step := range steps {
		if code := m.apply(s, step, timeMs); code != wire.OK {
			m.nodes = before.nodes
			return code
		}
	}
	return wire.OK
}

func (m *moment) apply(s *session, r proto.Request, timeMs int64) wire.Code {
	if r.Op.IsCreate() {
		return m.create(s, r, timeMs)
	}
	node, exists := m.nodes[r.Path]
	version := &node.Stat.Version
	if r.Op == wire.OpSetACL {
		version = &node.Stat.Aversion
	}
	switch {
	case !exists:
		return wire.NoNode
	case r.Version != wire.AnyVersion && r.Version != *version:
		return wire.BadVersion
	case r.Op == wire.OpDelete && node.Stat.NumChildren > 0:
		return wire.NotEmpty
	case r.Op == wire.OpDelete:
		m.remove(r.Path)
		return wire.OK
	case r.Op == wire.OpSetACL:
		node.ACL = r.ACL
	default:
		node.Data, node.Stat.DataLength, node.Stat.Mzxid, node.Stat.Mtime = r.Data, int32(len(r.Data)), m.zxid, timeMs
	}
	*version++
	m.nodes[r.Path] = node
	return wire.OK
}

func (m *moment) create(s *session, r proto.Request, timeMs int64) wire.Code {
	parent, hasParent := m.nodes[path.Dir(r.Path)]
	if r.Mode.Sequential() {
		// Cversion counts creations and deletions, and NumChildren their difference.
		r.Path += fmt.Sprintf("%010d", (parent.Stat.Cversion+parent.Stat.NumChildren)/2)
	}
	switch _, exists := m.nodes[r.Path]; {
	case !hasParent:
		return wire.NoNode
	case exists:
		return wire.NodeExists
	case parent.Stat.EphemeralOwner != 0:
		return wire.NoChildrenForEphemerals
	}
	stat := wire.Stat{Czxid: m.zxid, Mzxid: m.zxid, Pzxid: m.zxid, Ctime: timeMs, Mtime: timeMs, DataLength: int32(len(r.Data))}
	if r.Mode.Ephemeral() {
		stat.EphemeralOwner = s.SessionID
	}
	m.nodes[r.Path] = treedump.Node{Path: r.Path, Data: r.Data, ACL: r.ACL, Stat: stat}
	m.countChild(r.Path, 1)
	return wire.OK
}

func (m *moment) remove(p string) {
	delete(m.nodes, p)
	m.countChild(p, -1)
}

func (m *moment) countChild(child string, change int32) {
	parent := m.nodes[path.Dir(child)]
	parent.Stat.Cversion++
	parent.Stat.NumChildren += change
	parent.Stat.Pzxid = m.zxid
	m.nodes[parent.Path] = parent
}
