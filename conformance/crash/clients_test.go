package crash

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/paddock-zk/paddock/conformance/internal/client"
	"github.com/paddock-zk/paddock/conformance/internal/direct"
	"github.com/paddock-zk/paddock/conformance/internal/proto"
	"github.com/paddock-zk/paddock/core/wire"
)

type user struct {
	conn    *direct.Conn
	session *session
	ending  bool // its session is closing, so it sends no more
	awaited []awaited
}

// An awaited request is a write with the model's zxid and code, or a read.
type awaited struct {
	request proto.Request
	zxid    int64
	code    wire.Code
}

// act has one user do one thing.
func (w *world) act(u *user) {
	switch chance := w.random.IntN(100); {
	case u.conn == nil:
		w.connect(u)
	case u.conn.Session == nil || u.ending:
	case chance < 2:
		w.history.close(u.session)
		u.ending = true
		w.send(u, awaited{request: proto.Request{Op: wire.OpCloseSession}, zxid: w.history.last().zxid})
	case chance < 4:
		w.history.close(u.session)
		u.ending = true
		w.host.Engine.ExpireSession(u.session.SessionID, w.host.Now)
	case chance < 25:
		w.send(u, awaited{request: proto.Request{Op: wire.OpGetData, Path: w.somePath(), Watch: true}})
	default:
		request := w.someWrite()
		code := w.history.write(u.session, request, w.host.Now.WallMs)
		w.send(u, awaited{request, w.history.last().zxid, code})
	}
}

func (w *world) connect(u *user) {
	request := client.NewSession()
	request.TimeoutMs = forEverMs
	if s := u.session; s != nil && s.SessionID != 0 && w.history.last().sessions[s] {
		request = client.Resume(s.ConnectResponse)
	} else {
		u.session = w.history.open()
	}
	request.LastZxidSeen = w.seen
	u.conn = w.host.Connect(request)
}

func (w *world) send(u *user, a awaited) {
	u.awaited = append(u.awaited, a)
	u.conn.Send(a.request)
}

// listen checks what has reached a user, and raises w.seen to the latest zxid that it reveals.
func (w *world) listen(u *user) error {
	frames, err := u.conn.Take()
	if err != nil {
		return err
	}
	if answer := u.conn.Session; answer != nil {
		if answer.TimeoutMs == 0 {
			return fmt.Errorf("open session %#x was refused", u.session.SessionID)
		}
		u.session.ConnectResponse, w.seen = *answer, max(w.seen, u.session.openedAt)
	}
	for _, frame := range frames {
		w.seen = max(w.seen, frame.Zxid)
		if frame.IsEvent() {
			continue
		}
		a := u.awaited[0]
		u.awaited, w.seen = u.awaited[1:], max(w.seen, a.zxid)
		if a.request.Op == wire.OpGetData {
			node, exists := w.history[frame.Zxid].nodes[a.request.Path]
			if exists != (frame.Err == wire.OK) || exists && (*frame.Stat != node.Stat || !bytes.Equal(frame.Data, node.Data)) {
				return fmt.Errorf("%v: got %v, but the model has %+v", a.request, frame, node.Stat)
			}
		} else if frame.Code() != a.code || frame.Zxid != a.zxid {
			return fmt.Errorf("%v: got %v, but the model has %v at zxid %#x", a.request, frame, a.code, a.zxid)
		}
	}
	if u.conn.Closed {
		*u = user{session: u.session}
	}
	return nil
}

func (w *world) someWrite() proto.Request {
	if w.random.IntN(8) == 0 {
		return proto.Request{Op: wire.OpMulti, Items: []proto.Request{w.someChange(), w.someChange()}}
	}
	if w.random.IntN(8) == 0 {
		list := append(proto.Anyone(wire.PermAll), wire.ACL{Perms: wire.PermRead, Scheme: "ip", ID: fmt.Sprint("10.0.0.", w.random.IntN(4))})
		return proto.Request{Op: wire.OpSetACL, Path: w.somePath(), ACL: list, Version: wire.AnyVersion}
	}
	return w.someChange()
}

func (w *world) someChange() proto.Request {
	const roomyTree = 12
	path, version := w.somePath(), pick(w, wire.AnyVersion, wire.AnyVersion, wire.AnyVersion, int32(0))
	switch chance := w.random.IntN(100); {
	case chance < 45 && len(w.history.last().nodes) < roomyTree:
		child := strings.TrimSuffix(path, "/") + pick(w, "/a", "/b", "/é")
		create := proto.Create(child, w.someData(), wire.CreateMode(w.random.IntN(int(wire.ModeTTLSequential)+1)))
		create.TTL = forEverMs
		return create
	case chance < 65 && path != "/":
		return proto.Request{Op: wire.OpDelete, Path: path, Version: version}
	}
	return proto.Request{Op: wire.OpSetData, Path: path, Data: w.someData(), Version: version}
}

// somePath is mostly that of a node.
func (w *world) somePath() string {
	paths := slices.Sorted(maps.Keys(w.history.last().nodes))
	paths = slices.DeleteFunc(paths, func(p string) bool { return strings.HasPrefix(p, "/zookeeper") })
	return pick(w, append(paths, "/a")...)
}

// someData often spans sectors, and sometimes has whole sectors of zeros, which look like a hole.
func (w *world) someData() []byte {
	size := pick(w, -1, 0, 10, 10, 100, 700, 1500, w.largestValue)
	if size < 0 {
		return nil
	}
	return bytes.Repeat([]byte{pick[byte](w, 0, 'B', 'x', byte(w.random.Uint32()))}, size)
}

func pick[T any](w *world, choices ...T) T { return choices[w.random.IntN(len(choices))] }
