package ensemble

import (
	"math"

	"github.com/paddock-zk/paddock/core/replication"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/wire"
)

// A member forwards its pending requests to the leader, which may be itself. It learns each one's fate from the log alone.
//
// A leader takes requests only for its own term, in order, and each once. So when a member has applied the first entry of a
// later term, the requests that are still pending can never commit, and it forwards them again. That makes each take effect once.
//
//	message     stream, the ID before these, the last ID of these, items
//	handshake   ID, itemHandshake, an arrival, is new, gets ZooKeeper's password, the client's request
//	write       ID, itemWrite, session, zxid of its handshake, identity or null for the last item's, the client's frame
const (
	itemHandshake = iota
	itemWrite

	// forwardBytes is the size past which a message is sent without waiting for more.
	forwardBytes = 64 << 10
)

// A handshake is answered by a marker, whose cxid is the handshake's token with the result in its low bits.
const resultBits = 2

func handshakeCxid(token int32, result replication.Result) int32 {
	return token<<resultBits | int32(result)
}

// An arrival is what a member notes of a handshake.
type arrival struct {
	// token tells the marker that answers it.
	token int32
	// zxid was applied before it came. afterPause is true if it may have waited in a socket since then.
	zxid       int64
	afterPause bool
}

type forwarder struct {
	stream int64 // random, since each process counts its IDs from 1
	// sentID is the last request that has gone to the leader of term.
	term   uint64
	sentID int64
	// rewinds counts the times that sentID has gone back, so that one loss is repaired once.
	rewinds int64

	// Scratch.
	message, items, identity []byte
}

// Submit implements replication.Replicator.
func (m *Member) Submit(r *replication.Request) {
	if h := r.Handshake; h != nil {
		a := arrival{1 + int32(m.random.Uint64()%(math.MaxInt32>>resultBits)), m.ticker.zxidBeforePause, m.justPaused()}
		if h.WasSuspended {
			a.zxid, a.afterPause = h.LastZxidSeen, true
		}
		h.Context = a
	}
	r.Retain()
	m.needsPump = true
}

func (m *Member) forward() {
	f := &m.forwarder
	if !m.role.InQuorum() {
		return
	}
	if f.term != m.role.term {
		f.term, f.sentID = m.role.term, 0
	}
	var lastClient *replication.Client
	unsent := m.engine.Pending.After(f.sentID)
	for i := range unsent {
		switch r := &unsent[i]; {
		case r.Result != replication.Unresolved || r.Dropped():
		case r.Handshake != nil && r.Client.Conn == nil:
			r.Resolve(replication.Refused, 0) // it would take the session from the connection that its client has made since
		case r.Handshake != nil:
			f.items = appendHandshake(f.items, r)
		default:
			f.appendWrite(r, r.Client != lastClient)
			lastClient = r.Client
		}
		if len(f.items) >= forwardBytes || i == len(unsent)-1 {
			m.sendItems(unsent[i].ID)
			lastClient = nil
		}
	}
}

func appendHandshake(dst []byte, r *replication.Request) []byte {
	h, a := *r.Handshake, r.Handshake.Context.(arrival)
	h.HasReadOnly = true // or the next item would be taken for the flag
	dst = wire.AppendInt32(wire.AppendInt64(dst, r.ID), itemHandshake)
	dst = wire.AppendBool(wire.AppendInt64(wire.AppendInt32(dst, a.token), a.zxid), a.afterPause)
	return h.Append(wire.AppendBool(wire.AppendBool(dst, h.IsNew), h.ZooKeeperPassword))
}

func (f *forwarder) appendWrite(r *replication.Request, withIdentity bool) {
	var identity []byte
	if withIdentity {
		f.identity = r.Client.Identity.Append(f.identity[:0])
		identity = f.identity
	}
	head := wire.AppendInt64(wire.AppendInt64(wire.AppendInt32(wire.AppendInt64(f.items, r.ID), itemWrite), r.Client.SessionID), r.Client.JoinZxid)
	f.items = wire.AppendBuffer(wire.AppendBuffer(head, identity), r.Frame)
}

func (m *Member) sendItems(lastID int64) {
	f := &m.forwarder
	f.message = append(wire.AppendInt64(wire.AppendInt64(wire.AppendInt64(f.message[:0], f.stream), f.sentID), lastID), f.items...)
	f.sentID, f.items = lastID, f.items[:0]
	if m.leadership != nil {
		m.leadership.takeForwarded(m.config.ID, f.message)
	} else {
		m.send(serverID(m.raft.lead), kindForward, f.message)
	}
}

// resolveBy is for an applied transaction that may answer a handshake or a sync, of this member or of another.
func (m *Member) resolveBy(t *txn.Txn) {
	answersHandshake, result := t.IsMarker() && t.Cxid > 0, replication.Result(t.Cxid&(1<<resultBits-1))
	if s := m.db.Sessions.Get(t.Session); s != nil && answersHandshake && result == replication.Granted {
		s.MovedAtZxid, s.MovedAtMs = t.Zxid, m.now()
		m.engine.SessionMoved(s.ID)
	}
	// Requests commit in order, so only those that this transaction has just dropped can be ahead of its own.
	pending := m.engine.Pending.After(0)
	for len(pending) > 0 && (pending[0].Dropped() || pending[0].Result != replication.Unresolved) {
		pending = pending[1:]
	}
	if len(pending) == 0 || pending[0].Client.SessionID != t.Session {
		return
	}
	switch r, h := &pending[0], pending[0].Handshake; {
	case h != nil && answersHandshake && t.Cxid>>resultBits == h.Context.(arrival).token:
		r.Resolve(result, t.Zxid)
	case h != nil && h.IsNew && t.Type == wire.OpCreateSession, h == nil && r.Op == wire.OpSync && t.IsMarker() && t.Cxid == txn.MarkerPlain:
		r.Resolve(replication.Granted, t.Zxid)
	}
}
