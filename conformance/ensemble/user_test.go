package ensemble

import (
	"fmt"
	"math"

	"github.com/paddock-zk/paddock/conformance/internal/client"
	"github.com/paddock-zk/paddock/conformance/internal/proto"
	"github.com/paddock-zk/paddock/core/wire"
)

var keys = [...]string{"/k0", "/k1", "/k2"}

const (
	never       = math.MaxInt64
	mostPending = 12
)

// A user behaves as a client library does: it pipelines, gives up on a silent
// member, and takes its session and watches to another.
type user struct {
	w       *world
	pace    int64 // about how long it waits between two bursts
	retired bool
	// readsOnly makes it see how far behind a member is, since no write of its own holds it up.
	readsOnly bool
	turn      int

	session *session
	conn    *conn
	dialAt  int64
	serving bool         // the handshake is answered
	pending []*operation // sent on conn
	// previous is the last write sent on conn that cannot be refused.
	previous  *operation
	lastFired *watch
	versions  [len(keys)]int32
	zxid      int64 // the latest seen, in any session
}

type session struct {
	wire.ConnectResponse
	// provenAt is when it sent the latest request that the leader is known to have seen.
	provenAt     int64
	hasEphemeral bool
	closing      bool // it has asked to end
	ended        bool // and has been told so, or that it has expired
	watches      [len(keys)]*watch
	writes       []*operation
}

func (s *session) mustLiveAt(now int64) bool {
	return now-s.provenAt < int64(s.TimeoutMs-1)*ms*100/(100+maxDriftPercent)
}

func (s *session) ephemeralPath() string { return fmt.Sprintf("/e%x", s.SessionID) }

func (w *world) addUsers(count int) {
	for range count {
		u := &user{w: w, turn: len(w.users), readsOnly: len(w.users) == 3, pace: pick[int64](w, 100*ms, 400*ms, second)}
		w.users = append(w.users, u)
		u.live()
	}
}

func (u *user) live() {
	w := u.w
	switch c := u.conn; {
	case u.retired:
		return
	case c == nil || c.closed:
		u.connect()
	case w.now-c.heardAt > silence && (len(u.pending) > 0 || !u.serving), w.oneIn(40):
		c.close()
	default:
		u.burst()
	}
	w.after(w.upTo(pick(w, 3*ms, u.pace, u.pace)), u.live)
}

func (u *user) burst() {
	if u.serving && !u.conn.closed {
		for range min(pick(u.w, 1, 1, 2, 5), mostPending-len(u.pending)) {
			u.act()
		}
	}
}

func (u *user) connect() {
	request := client.NewSession()
	request.TimeoutMs = pick[int32](u.w, 3*tickMs, 20*tickMs)
	if s := u.session; s != nil && !s.ended && !s.closing && !u.w.oneIn(50) {
		request = client.Resume(s.ConnectResponse)
	} else {
		u.session = nil
	}
	request.LastZxidSeen = u.zxid
	u.conn, u.dialAt, u.serving, u.pending, u.previous = u.nextMachine().dial(request), u.w.now, false, nil, nil
	u.conn.onNews, u.lastFired = u.listen, nil
}

// nextMachine goes round them all, as clients do.
func (u *user) nextMachine() *machine {
	u.turn++
	return u.w.machines[u.turn%len(u.w.machines)]
}

func (u *user) act() {
	w, key := u.w, u.w.random.IntN(len(keys))
	read := proto.Request{Op: wire.OpGetData, Path: keys[key], Watch: w.oneIn(2)}
	switch chance := w.random.IntN(200); {
	case u.session.closing:
	case chance == 0:
		u.session.closing = true
		u.send(&operation{request: proto.Request{Op: wire.OpCloseSession}})
	case chance < 40:
		u.send(&operation{request: read, key: key})
	case chance < 55 && !u.readsOnly:
		// Unlike the other writes, this one would succeed a second time too.
		u.send(&operation{request: proto.Create(fmt.Sprint("/once", len(w.history.operations), "-"), nil, wire.ModePersistentSequential)})
	case chance < 90 || u.readsOnly:
		u.send(&operation{request: syncRequest})
		u.send(&operation{request: read, key: key, synced: true})
	default:
		u.write(key, pick(w, wire.AnyVersion, wire.AnyVersion, u.versions[key]))
	}
}

// write also makes a receipt, so that the last tree shows whether and when it took effect.
func (u *user) write(key int, version int32) {
	op := &operation{key: key, version: version, receipt: fmt.Sprint("/w", len(u.w.history.operations)), previous: u.previous}
	op.request = proto.Request{Op: wire.OpMulti, Items: []proto.Request{
		{Op: wire.OpSetData, Path: keys[key], Data: []byte(op.receipt), Version: version},
		proto.Create(op.receipt, make([]byte, pick(u.w, 0, 0, 0, 0, 600)), wire.ModePersistent),
	}}
	u.session.writes = append(u.session.writes, op)
	if version == wire.AnyVersion {
		u.previous = op
	}
	u.send(op)
}

func (u *user) send(op *operation) {
	op.session, op.sentAt, op.answeredAt = u.session, u.w.now, never
	op.sentAfterZxid = u.zxid
	u.w.history.operations = append(u.w.history.operations, op)
	u.pending = append(u.pending, op)
	u.conn.send(op.request)
}

func (u *user) listen() {
	c := u.conn
	if c.session != nil && !u.serving {
		u.takeHandshake(c.session)
	}
	for _, frame := range c.frames {
		if frame.IsEvent() {
			u.takeEvent(frame)
		} else {
			u.takeReply(frame)
		}
	}
	c.frames = nil
}

func (u *user) takeHandshake(answer *wire.ConnectResponse) {
	w, s := u.w, u.session
	switch {
	case answer.TimeoutMs == 0 && s == nil:
		w.failf("a new session was refused")
	case answer.TimeoutMs == 0:
		if s.mustLiveAt(w.now) {
			w.failf("session %#x was told that it has expired, %d ms after the leader heard from it", s.SessionID, (w.now-s.provenAt)/ms)
		}
		w.note(u.conn.server.id, "told of an expiry")
		s.ended = true
		u.conn.close()
		return
	case s == nil:
		s = &session{ConnectResponse: *answer}
		u.session, w.history.sessions = s, append(w.history.sessions, s)
	default:
		w.tally["resumed a session"]++
	}
	u.serving, s.provenAt = true, u.dialAt
	watches := &wire.SetWatches{RelativeZxid: u.zxid, Data: [][]byte{}, Exist: [][]byte{}, Child: [][]byte{}}
	for key, watch := range s.watches {
		if watch != nil {
			watches.Data = append(watches.Data, []byte(keys[key]))
		}
	}
	u.send(&operation{request: proto.Request{Op: wire.OpSetWatches, Watches: watches}})
	if !s.hasEphemeral {
		for _, key := range keys {
			u.send(&operation{request: create(key)})
		}
		u.send(&operation{request: proto.Create(s.ephemeralPath(), nil, wire.ModeEphemeral)})
	}
}

func (u *user) takeReply(reply proto.Reply) {
	w, s, op := u.w, u.session, u.pending[0]
	u.pending, op.reply, op.answeredAt = u.pending[1:], reply, w.now
	if reply.Zxid < u.zxid {
		w.failf("a client that had seen zxid %#x got %v", u.zxid, reply)
	}
	u.zxid = reply.Zxid
	for _, watch := range s.watches {
		if watch != nil {
			watch.quietUntil = u.zxid
		}
	}
	switch code, request := reply.Code(), op.request; {
	case request.Op == wire.OpSetWatches && code == wire.OK:
		return
	case request.Op == wire.OpGetData && code == wire.OK:
		u.versions[op.key] = reply.Stat.Version
		if request.Watch && s.watches[op.key] == nil {
			s.watches[op.key] = &watch{key: op.key, setAt: u.zxid}
			w.history.watches = append(w.history.watches, s.watches[op.key])
		}
		return
	case request.Op.IsCreate() && (code == wire.OK || code == wire.NodeExists):
		s.hasEphemeral = s.hasEphemeral || request.Mode.Ephemeral()
	case code == wire.OK, code == wire.BadVersion && op.receipt != "" && op.version != wire.AnyVersion:
		s.ended = request.Op == wire.OpCloseSession
	default:
		w.failf("%v got %v", request, reply)
	}
	s.provenAt = op.sentAt
}

func (u *user) takeEvent(event proto.Reply) {
	for key, watch := range u.session.watches {
		if watch != nil && event.Path == keys[key] && event.Event == wire.NodeDataChanged {
			watch.fired, u.session.watches[key] = true, nil
			// Those that setWatches fires come in the order of its list.
			if len(u.pending) == 0 || u.pending[0].request.Op != wire.OpSetWatches {
				watch.previous, u.lastFired = u.lastFired, watch
			}
			return
		}
	}
	u.w.failf("an event came that no watch asked for: %v", event)
}
