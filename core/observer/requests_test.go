package observer

import (
	"bytes"
	"testing"

	"github.com/paddock-zk/paddock/core/session"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/fsbackend/mem"
)

var (
	synced = Packet{kind: typeSync}
	ping   = wire.AppendRequestHeader(nil, -2, wire.OpPing)
)

func setRoot(xid int32) []byte {
	return wire.AppendInt32(wire.AppendBuffer(wire.AppendText(wire.AppendRequestHeader(nil, xid, wire.OpSetData), "/"), nil), -1)
}

func revalidated(id int64, valid bool) Packet {
	return Packet{kind: typeRevalidate, data: wire.AppendBool(wire.AppendInt64(nil, id), valid)}
}

func TestWriteGoesToTheLeaderWithItsIdentities(t *testing.T) {
	h, l := followed(t, mem.New(), 1)
	s := h.openSession(l)
	if !session.IsInherited(s.SessionID) || !bytes.Equal(s.Password, session.ZooKeeperPassword(s.SessionID)) {
		t.Errorf("the session %#x could not move to a ZooKeeper", s.SessionID)
	}
	h.receive((&wire.Auth{Scheme: "digest", Credentials: []byte("alice:a")}).Append(wire.AppendRequestHeader(nil, -4, wire.OpAuth)))
	h.replies = nil
	h.receive(setRoot(7))
	for _, want := range []string{"127.0.0.7", "alice:AIueg8ag5ALfqeEyKdLnva1Wvi0=", string(setRoot(7))} {
		if !bytes.Contains(h.sent.Bytes(), []byte(want)) || h.replies != nil {
			t.Fatalf("the leader was not sent %q, or the write is answered already", want)
		}
	}
	h.deliver(l.commit(s.SessionID, 7, txn.Change{Type: wire.OpSetData, Path: []byte("/"), Version: 1}))
	if h.replies == nil || h.closed {
		t.Error("the write is not answered")
	}
}

func TestConnectionOfASessionThatHasMovedIsClosedUnanswered(t *testing.T) {
	for name, change := range map[string]txn.Change{
		"refused":                       {Type: wire.OpError, Err: wire.SessionMoved},
		"another write, with that cxid": {Type: wire.OpCheck, Path: []byte("/")},
	} {
		h, l := followed(t, mem.New(), 1)
		s := h.openSession(l)
		h.receive(setRoot(7))
		h.deliver(l.commit(s.SessionID, 7, change))
		if h.replies != nil || !h.closed {
			t.Errorf("%s: closed is %v, after %x", name, h.closed, h.replies)
		}
	}
}

func TestResumeNeedsThePasswordAndTheLeadersWord(t *testing.T) {
	const id = 1<<56 | 5
	h, l := followed(t, mem.New(), 2)
	h.deliver(l.commit(id, 0, txn.Change{Type: wire.OpCreateSession, TimeoutMs: 3000}))
	request := wire.ConnectRequest{SessionID: id, TimeoutMs: 3000, Password: make([]byte, wire.PasswordSize)}
	h.connect(request)
	if h.sent.Len() > 0 || h.handshakeAnswer().SessionID != 0 {
		t.Error("a wrong password reached the leader, or got the session")
	}
	request.Password = session.ZooKeeperPassword(id)
	for valid, want := range map[bool]int64{true: id, false: 0} {
		h.connect(request)
		h.deliver(revalidated(id, valid))
		if h.replies != nil {
			t.Error("it is answered before the sync")
		}
		h.deliver(synced)
		if got := h.handshakeAnswer().SessionID; got != want {
			t.Errorf("valid is %v, and the client got the session %#x", valid, got)
		}
	}
	request.LastZxidSeen = l.state.LastZxid + 1
	h.connect(request)
	h.deliver(revalidated(id, true), synced)
	if h.replies != nil || !h.closed {
		t.Error("a client that has seen more was not sent elsewhere")
	}
}

func TestClientHearsNothingOnceTheLeaderMayNotKnowOfIt(t *testing.T) {
	h, l := followed(t, mem.New(), 1)
	s := h.openSession(l)
	h.advance(1000)
	h.deliver(synced)
	h.advance(1000)
	h.receive(ping)
	h.deliver(synced) // which was asked for before the ping
	if h.replies != nil {
		t.Fatal("a ping was answered past the lease")
	}
	h.advance(100)
	if !bytes.Contains(h.sent.Bytes(), wire.AppendInt32(wire.AppendInt64(nil, s.SessionID), s.TimeoutMs)) {
		t.Error("the leader is not told of the session")
	}
	h.deliver(synced)
	if h.replies == nil {
		t.Error("the ping is not answered once the leader knows")
	}
	h.advance(100)
	h.advance(2700)
	if !h.closed {
		t.Error("the connection outlives a silent leader's timeout for its session")
	}
}

func TestHangsUpWhenItFallsBehind(t *testing.T) {
	h, l := followed(t, mem.New(), 1)
	for range 6 {
		h.advance(1000)
		h.deliver(l.write(), Packet{kind: typePing})
	}
	if lag := h.engine.Report(0, h.now).Member.Observation.LagMs; h.dropped != nil || lag != 5000 {
		t.Fatalf("at a lag of %d ms: %v", lag, h.dropped)
	}
	h.advance(1)
	expectError(t, h.dropped, "more than syncLimit")
}

func TestSwappedMemberKeepsAClientOnlyWhileThatIsSafe(t *testing.T) {
	for name, c := range map[string]struct {
		outOfTouchMs, thenMs int64
		closed               bool
	}{
		"in touch":                     {100, 100, false},
		"ZooKeeper may soon expire it": {1100, 0, true},
		"no leader within its timeout": {100, 2700, true},
	} {
		h, l := followed(t, mem.New(), 1, 1, 2, 3)
		h.openSession(l)
		h.advance(c.outOfTouchMs)
		h.o.LinkDown(h.now)
		h.advance(c.thenMs)
		if h.closed != c.closed {
			t.Errorf("%s: closed is %v", name, h.closed)
		}
	}
}
