package ensemble

import (
	"fmt"
	"slices"

	"github.com/paddock-zk/paddock/conformance/internal/client"
	"github.com/paddock-zk/paddock/conformance/internal/proto"
	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/wire"
)

// A holder keeps a lock as ZooKeeper's clients do. It pings at a third of its timeout, and believes in
// the lock until its connection closes, or it has heard nothing for two thirds of the timeout.
type holder struct {
	w         *world
	timeoutMs int32
	// stays keeps it on one machine, however that fares.
	stays *machine

	conn    *conn
	session *wire.ConnectResponse
	// lockedAt is the zxid that made its node, or 0.
	lockedAt int64
	// mayBeLost is set once a leader has prepared the expiry, and lost once any member has applied that.
	mayBeLost, lost bool
}

func (w *world) addHolder(timeoutMs int32, stays *machine) *holder {
	h := &holder{w: w, timeoutMs: timeoutMs, stays: stays}
	w.holders = append(w.holders, h)
	h.live()
	return h
}

func (h *holder) believes() bool {
	c := h.conn
	return h.lockedAt != 0 && !c.closed && c.session != nil && c.session.TimeoutMs > 0 && h.w.now-c.heardAt < int64(h.timeoutMs)*ms*2/3
}

func (h *holder) live() {
	w := h.w
	switch c := h.conn; {
	case c == nil || c.closed:
		h.connect()
	case w.now-c.heardAt >= int64(h.timeoutMs)*ms*2/3:
		c.close()
	case c.session != nil:
		c.send(proto.Request{Op: wire.OpPing})
	}
	w.after(int64(h.timeoutMs)*ms/3, h.live)
}

func (h *holder) connect() {
	request := client.NewSession()
	request.TimeoutMs = h.timeoutMs
	if h.session != nil {
		request = client.Resume(*h.session)
	}
	target := h.stays
	if target == nil {
		target = pick(h.w, h.w.machines...)
	}
	c, welcomed := target.dial(request), false
	h.conn = c
	c.onNews = func() {
		if c.session != nil && !welcomed {
			welcomed = true
			h.takeHandshake()
		}
		for _, frame := range c.frames {
			if frame.Op.IsCreate() {
				h.lockedAt = frame.Zxid
			}
		}
		c.frames = nil
		h.check()
	}
}

func (h *holder) takeHandshake() {
	if h.conn.session.TimeoutMs == 0 {
		h.session, h.lockedAt, h.mayBeLost, h.lost = nil, 0, false, false
		h.conn.close()
		return
	}
	h.session = h.conn.session
	if h.lockedAt == 0 {
		h.conn.send(proto.Create(fmt.Sprintf("/lock%x", h.session.SessionID), nil, wire.ModeEphemeral))
	}
}

func (h *holder) check() {
	if h.lost && h.believes() {
		h.w.failf("a rival can take the lock of session %#x, whose client on member %d believes in it", h.session.SessionID, h.conn.server.id)
	}
}

func (w *world) noteExpiring(session string) {
	for _, h := range w.holders {
		h.mayBeLost = h.mayBeLost || (h.session != nil && monitor.Hex(h.session.SessionID) == session)
	}
}

// checkLocks is called whenever a member may have applied an expiry.
func (p *process) checkLocks() {
	for _, h := range p.w.holders {
		if !h.mayBeLost || h.lost || h.lockedAt == 0 {
			continue
		}
		report := p.engine.Report(monitor.Sessions, p.clock())
		isHolders := func(s monitor.Session) bool { return s.ID == h.session.SessionID }
		if report.Zxid >= h.lockedAt && !slices.ContainsFunc(report.Sessions, isHolders) {
			h.lost = true
			p.w.tally["a lock was lost"]++
			h.check()
		}
	}
}
