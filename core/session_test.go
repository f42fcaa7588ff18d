package core_test

import (
	"testing"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/wire"
)

func (c *client) wantExpired() {
	c.t.Helper()
	c.want("closed")
	if c.session.TimeoutMs != 0 || c.session.SessionID != 0 {
		c.t.Fatalf("the handshake gave %+v", c.session)
	}
}

func TestSilentSessionExpiresOnceThatIsDurable(t *testing.T) {
	h := newHost(t)
	silent, watcher := h.connect(), h.connect()
	silent.do("OK", create("/lock", wire.ModeEphemeral))
	h.advance(sessionTimeoutMs + int64(h.settings.TickMs) - 1)
	watcher.do("OK", watch("/lock"))
	h.advance(1)
	late := h.dial()
	late.write(hello(silent.session))
	silent.send(create("/late", wire.ModeEphemeral))
	for _, c := range h.clients {
		c.want("")
	}
	watcher.do("NodeDeleted /lock")
	watcher.do("NoNode", getData("/late"))
	silent.want("closed")
	d := late.nextFrame()
	late.session = d.ConnectResponse()
	late.wantExpired()
}

func TestResumeTakesOverAfterTheOldConnectionsWrites(t *testing.T) {
	h := newHost(t)
	old := h.connect()
	h.resume(wire.ConnectResponse{SessionID: old.session.SessionID, Password: make([]byte, wire.PasswordSize)}).wantExpired()
	old.do("NoNode", watch("/a"))

	old.send(create("/a", wire.ModeEphemeral))
	resumed := h.dial()
	resumed.write(append(hello(old.session), resumed.encode(getData("/a"))...))
	h.settle()
	if d := resumed.nextFrame(); d.ConnectResponse().SessionID != old.session.SessionID {
		t.Fatal("the session was not resumed")
	}
	old.want("closed")
	resumed.want("OK")
	resumed.do("OK, closed", closeSession, getData("/"))
	h.connect().do("NoNode", getData("/a"))
}

func TestRestartGivesSessionsTheirWholeTimeoutAgain(t *testing.T) {
	h := newHost(t)
	returning, gone := h.connect(), h.connect()
	returning.do("OK", create("/stays", wire.ModeEphemeral))
	gone.do("OK", create("/goes", wire.ModeEphemeral))
	h.crash()
	if id := h.connect().session.SessionID; id == returning.session.SessionID || id == gone.session.SessionID {
		t.Errorf("session %#x was issued twice", id)
	}
	h.now.ElapsedMs += 1_000_000
	h.crash()
	h.advance(sessionTimeoutMs)
	returning = h.resume(returning.session)
	returning.do("OK", watch("/goes"))
	h.advance(int64(h.settings.TickMs))
	returning.do("NodeDeleted /goes")
	returning.do("OK", getData("/stays"))
	h.resume(gone.session).wantExpired()
}

func TestReaperSparesWhatAPendingWriteRevives(t *testing.T) {
	h := newHost(t, func(s *core.Settings) { s.ReapIntervalMs = 1000 })
	c := h.connect()
	c.do("OK", create("/unused", wire.ModeContainer))
	for _, path := range []string{"/emptied", "/refilled"} {
		c.do("OK, OK, OK, OK", create(path, wire.ModeContainer), create(path+"/x", wire.ModePersistent), remove(path+"/x"), watch(path))
	}
	for _, path := range []string{"/lapsed", "/renewed", "/removed"} {
		c.do("OK", create(path, wire.ModeTTL))
	}
	c.send(create("/refilled/y", wire.ModePersistent))
	h.advance(1000)
	c.do("OK, NodeDeleted /emptied")
	c.do("OK", watch("/lapsed"))
	c.send(setData("/renewed", 0), remove("/removed"))
	h.advance(1000)
	c.do("OK, OK, NodeDeleted /lapsed")
	c.do("OK, OK, OK", getData("/unused"), getData("/refilled"), getData("/renewed"))
}

func TestWrongEnsembleNameClosesWithNoReply(t *testing.T) {
	naming := func(name string) request {
		return request{wire.OpAuth, (&wire.Auth{Scheme: "ensemble", Credentials: []byte(name)}).Append(nil)}
	}
	h := newHost(t, func(s *core.Settings) { s.Security.Ensemble, s.Security.EnsembleNames = true, []string{"east"} })
	c := h.connect()
	c.do("OK, closed", naming("east"), naming("west"), ping)
	h.wantLogged("another ensemble", "name=west")
	h.resume(c.session).do("OK", ping)
	newHost(t).connect().do("AuthFailed, closed", naming("west"))
}
