package core_test

import (
	"bytes"
	"testing"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/session"
	"github.com/paddock-zk/paddock/core/wire"
)

func (h *host) restartWithPasswords(form string) {
	h.settings.SessionPasswords = form
	h.crash()
}

func (h *host) wantKeyedSessions(want int) {
	h.t.Helper()
	if got := h.Report(0, h.now).KeyedSessionCount; got != want {
		h.t.Fatalf("%d sessions are keyed, want %d", got, want)
	}
}

func (c *client) wantZooKeeperPassword() {
	c.t.Helper()
	if c.closed || !bytes.Equal(c.session.Password, session.ZooKeeperPassword(c.session.SessionID)) {
		c.t.Fatalf("the handshake gave %+v", c.session)
	}
}

func guessed(s wire.ConnectResponse) wire.ConnectResponse {
	s.Password = session.ZooKeeperPassword(s.SessionID)
	return s
}

func TestSessionsTakeZooKeepersPasswordsAndKeepThem(t *testing.T) {
	for _, fromSnapshot := range []bool{false, true} {
		h := newHost(t)
		returning, absent := h.connect().session, h.connect().session
		h.resume(guessed(returning)).wantExpired()

		h.restartWithPasswords(core.ZooKeeperPasswords)
		h.wantKeyedSessions(2)
		h.resume(returning).wantZooKeeperPassword()
		opened := h.connect()
		opened.wantZooKeeperPassword()
		h.wantKeyedSessions(1)
		if fromSnapshot {
			h.Control(monitor.Command{SnapshotReaching: new(int64(1 << 62))}, h.now)
			h.settle()
		}

		h.restartWithPasswords(core.KeyedPasswords)
		h.wantKeyedSessions(1)
		h.resume(guessed(absent)).wantExpired()
		h.advance(sessionTimeoutMs)
		h.resume(opened.session).wantZooKeeperPassword()
		h.resume(guessed(returning)).wantZooKeeperPassword()
		h.resume(returning).wantZooKeeperPassword() // as if the reply with the new password had been lost
		h.advance(int64(h.settings.TickMs))
		h.settle()
		h.wantKeyedSessions(0)
		h.connect()
		h.wantKeyedSessions(1)
	}
}

func TestNewPasswordIsNotGivenBeforeItIsDurable(t *testing.T) {
	h := newHost(t)
	keyed := h.connect().session
	h.restartWithPasswords(core.ZooKeeperPasswords)
	c := h.dial()
	c.write(hello(keyed))
	c.want("")
	h.wantKeyedSessions(1)
}
