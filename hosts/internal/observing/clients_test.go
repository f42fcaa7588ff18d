package observing

import (
	"bytes"
	"io"
	"net"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/core/acl"
	"github.com/paddock-zk/paddock/core/session"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/core/zpath"
)

type client struct {
	t *testing.T
	net.Conn
}

func resume(t *testing.T, m *Member, sessionID int64) client {
	socket, err := net.Dial("tcp", m.Addr())
	must(t, err)
	t.Cleanup(func() { socket.Close() })
	must(t, socket.SetDeadline(time.Now().Add(2*time.Minute)))
	c, handshake := client{t, socket}, wire.ConnectRequest{TimeoutMs: longTimeoutMs, SessionID: sessionID, Password: session.ZooKeeperPassword(sessionID)}
	_, _ = c.Write(wire.AppendBuffer(nil, handshake.Append(nil)))
	if d := wire.NewDecoder(c.next()); d.ConnectResponse().SessionID != sessionID {
		t.Fatal("the session was not resumed")
	}
	return c
}

// next returns nil once the connection is closed.
func (c client) next() []byte {
	var prefix [4]byte
	if _, err := io.ReadFull(c, prefix[:]); err == io.EOF {
		return nil
	} else if err != nil {
		c.t.Fatal(err)
	}
	d := wire.NewDecoder(prefix[:])
	frame := make([]byte, d.Int32())
	_, err := io.ReadFull(c, frame)
	must(c.t, err)
	return frame
}

func (c client) send(r wire.Request) client {
	_, _ = c.Write(wire.AppendBuffer(nil, r.Append(wire.AppendRequestHeader(nil, 1, r.Op))))
	return c
}

func (c client) expect(xid int32, code wire.Code) client {
	c.t.Helper()
	d := wire.NewDecoder(c.next())
	if header := d.ReplyHeader(); d.Failed() || header.Xid != xid || header.Err != code {
		c.t.Fatalf("got %+v, or a close; want xid %d and %v", header, xid, code)
	}
	return c
}

func TestClientsKeepTheirConnectionsWhenTheMajorityTakesOver(t *testing.T) {
	const committed, logged = 4, 5 // so /n5 comes with a snapshot, and no event
	leader := startMockEnsemble(t, 3, committed)
	m := leader.swapIn(t, 1, zooKeepersDirectory(t, 1))
	await(t, "it observes", func() bool { return observes(m) })
	exists := func(path string) wire.Request {
		return wire.Request{Op: wire.OpExists, Path: []byte(path), Watch: true}
	}
	recursive := func(path string) wire.Request {
		return wire.Request{Op: wire.OpAddWatch, Path: []byte(path), Kind: wire.AddWatchRecursive}
	}
	create := wire.Request{Op: wire.OpCreate, Path: []byte("/n1/child"), ACL: []byte(acl.Open)}
	writer := resume(t, m, 1)
	watchers := []client{
		resume(t, m, 2).send(recursive("/n1")).expect(1, wire.OK),
		resume(t, m, 3).send(wire.Request{Op: wire.OpGetChildren, Path: []byte("/n1"), Watch: true}).expect(1, wire.OK),
	}
	mover := resume(t, m, 4)
	lost := map[string]client{
		"watches the node":      resume(t, m, 5).send(exists("/n5")).expect(1, wire.NoNode),
		"watches its parent":    resume(t, m, 6).send(wire.Request{Op: wire.OpGetChildren, Path: []byte("/"), Watch: true}).expect(1, wire.OK),
		"watches the tree":      resume(t, m, 7).send(recursive("/")).expect(1, wire.OK),
		"has a write under way": resume(t, m, 8).send(create),
	}
	await(t, "the write has left", leader.tookWrite.Load)

	leader.setDown(true)
	await(t, "it has stopped observing", func() bool { return !observes(m) })
	writer.send(wire.Request{Op: wire.OpPing}).expect(wire.XidPing, wire.OK).send(create).send(exists("/n5"))
	last := leader.swapIn(t, 2, zooKeepersDirectory(t, logged))
	writer.expect(1, wire.OK).expect(1, wire.OK)
	for _, c := range watchers {
		c.expect(wire.XidNotification, wire.OK)
	}
	resume(t, last, 4)
	lost["has moved"] = mover
	for why, c := range lost {
		frame := c.next()
		for bytes.HasSuffix(frame, []byte(zpath.Config)) { // the event of a membership that is shown afresh
			frame = c.next()
		}
		if frame != nil {
			t.Errorf("the client that %s got %x, and not a close", why, frame)
		}
	}
}
