package observer

import (
	"errors"
	"fmt"

	"github.com/paddock-zk/paddock/core/acl"
	"github.com/paddock-zk/paddock/core/prepare"
	"github.com/paddock-zk/paddock/core/replication"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/core/zpath"
)

// The leader takes a link's requests in order. It answers a write with its transaction, and a sync with
// a packet that follows all that it had proposed by then. So the pending requests are answered in order too.

// maxHeartbeatMs is the longest that a client's sign of life waits here.
const maxHeartbeatMs = 100

// A syncSent is a client's, or follows the revalidation of a session, or is a heartbeat.
type syncSent struct {
	requestID int64 // 0 for a heartbeat
	// result is Unresolved while the leader is yet to revalidate the session.
	result replication.Result
}

type heartbeat struct {
	waiting bool
	sentMs  int64
}

// Submit implements replication.Replicator.
func (o *Observer) Submit(r *replication.Request) {
	switch h, id := r.Handshake, r.Client.SessionID; {
	case h == nil:
		o.sendRequest(append(wire.AppendInt64(o.buffer[:0], id), r.Frame...), r.Client.Identity.Principals()...)
		switch r.Op {
		case wire.OpSync:
			o.syncs.Push(syncSent{r.ID, replication.Granted})
		case wire.OpMulti:
			r.Retain()
		}
	case h.IsNew && h.LastZxidSeen > o.zxid():
		r.Resolve(replication.Refused, 0)
	case h.IsNew:
		o.sendRequest(wire.AppendInt32(o.beginRequest(id, wire.OpCreateSession), h.TimeoutMs))
	case !o.db.Store.Secret().Accepts(id, h.Password, true):
		r.Resolve(replication.Expired, 0)
	default:
		o.engine.SessionMoved(id) // the leader cannot tell this server's connections apart
		o.output = appendPacket(o.output, Packet{kind: typeRevalidate, zxid: none, data: wire.AppendInt32(wire.AppendInt64(nil, id), h.TimeoutMs)})
		o.sendSync(syncSent{requestID: r.ID}) // so that the writes of its last connection are applied first
	}
}

func (o *Observer) beginRequest(sessionID int64, op wire.Op) []byte {
	return wire.AppendRequestHeader(wire.AppendInt64(o.buffer[:0], sessionID), 0, op)
}

func (o *Observer) sendRequest(request []byte, who ...acl.Principal) {
	o.buffer, o.output = request, appendPacket(o.output, Packet{kind: typeRequest, zxid: none, data: request}, who...)
}

// sendSync names no session, which the leader does not hold against a sync.
func (o *Observer) sendSync(sent syncSent) {
	o.sendRequest(wire.AppendText(o.beginRequest(0, wire.OpSync), zpath.Root))
	o.syncs.Push(sent)
}

func (o *Observer) heartbeatMs() int64 { return min(max(o.tickMs/4, 1), maxHeartbeatMs) }

// beat tells the leader of the sessions that are alive, and asks for a sync, whose answer proves that it has heard.
// An observer that has fallen behind hangs up, since the leader would queue its transactions without limit.
func (o *Observer) beat() {
	if o.heartbeat.waiting {
		if waitedMs := o.now() - o.heartbeat.sentMs; waitedMs > int64(o.config.SyncLimit)*o.tickMs {
			o.dropLink(fmt.Errorf("this server has been behind the leader, or out of touch, for %d ms, which is more than syncLimit", waitedMs))
		}
		return
	}
	alive := []byte{}
	for _, id := range o.engine.UnconfirmedSessions() {
		if s := o.db.Sessions.Get(id); s != nil {
			alive = wire.AppendInt32(wire.AppendInt64(alive, id), s.TimeoutMs)
		}
	}
	o.output = appendPacket(o.output, Packet{kind: typePing, zxid: o.zxid(), data: alive})
	o.sendSync(syncSent{result: replication.Granted})
	o.heartbeat = heartbeat{waiting: true, sentMs: o.now()}
}

func (o *Observer) takeRevalidation(data []byte) error {
	d := wire.NewDecoder(data)
	_, valid := d.Int64(), d.Bool()
	for i := range o.syncs.Items() {
		if sent := &o.syncs.Items()[i]; sent.result == replication.Unresolved && !d.Failed() {
			sent.result = replication.Expired
			if valid {
				sent.result = replication.Granted
			}
			return nil
		}
	}
	return errors.New("the leader revalidated a session that it was not asked about")
}

func (o *Observer) takeSync() error {
	if o.syncs.Len() == 0 || o.syncs.Front().result == replication.Unresolved {
		return errors.New("the leader answered a sync out of turn")
	}
	sent := o.syncs.Pop()
	if sent.requestID == 0 {
		o.heartbeat.waiting, o.evidence.LagMs = false, o.now()-o.heartbeat.sentMs
		o.engine.ConfirmSessions(o.heartbeat.sentMs, nil) // those that have ended were closed by their transactions
		return nil
	}
	pending := o.engine.Pending.After(sent.requestID - 1)
	if len(pending) == 0 || pending[0].ID != sent.requestID { // its session has ended
		return nil
	}
	if h := pending[0].Handshake; h != nil && h.LastZxidSeen > o.zxid() {
		sent.result = replication.Refused
	}
	pending[0].Resolve(sent.result, 0)
	return nil
}

// noticeMove closes the connection whose write t would answer, if t shows that the session is on another
// server now. Clients may count their cxids anew on each connection, so t can even be another write.
func (o *Observer) noticeMove(t *txn.Txn) {
	pending := o.engine.Pending.After(0)
	for len(pending) > 0 && (pending[0].Dropped() || pending[0].Result != replication.Unresolved) {
		pending = pending[1:]
	}
	if len(pending) == 0 || !pending[0].IsWriteOf(t) || canAnswer(t, &pending[0]) {
		return
	}
	pending[0].Client.Session.MovedAtZxid = t.Zxid
}

func canAnswer(t *txn.Txn, r *replication.Request) bool {
	switch {
	case t.Failure() == wire.SessionMoved:
		return false
	case t.Type == wire.OpMulti && r.Op == wire.OpMulti:
		var w prepare.Write
		return w.Decode(r.Frame) && len(w.Steps) == len(t.Changes)
	}
	return t.Type == wire.OpError || t.Type == r.Op
}

// resolveNewSession is for a transaction that has just been applied.
func (o *Observer) resolveNewSession(t *txn.Txn) {
	r := o.engine.Pending.Oldest()
	if t.Type == wire.OpCreateSession && r != nil && r.Handshake != nil && r.Handshake.IsNew && r.Client.SessionID == t.Session {
		r.Resolve(replication.Granted, t.Zxid)
	}
}
