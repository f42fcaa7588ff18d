package ensemble

import (
	"bytes"
	"log/slog"

	"go.etcd.io/raft/v3"

	"github.com/paddock-zk/paddock/core/acl"
	"github.com/paddock-zk/paddock/core/clock"
	"github.com/paddock-zk/paddock/core/internal/fifo"
	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/prepare"
	"github.com/paddock-zk/paddock/core/replication"
	"github.com/paddock-zk/paddock/core/roster"
	"github.com/paddock-zk/paddock/core/session"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/wire"
)

const (
	// lastPosition ends a term, since a zxid has 32 bits for it. The margin is more than can be pending.
	lastPosition = 1<<32 - 1<<24
	// staleHandshakeMs is how long a member may lag before its handshakes can be taken for old ones.
	staleHandshakeMs = 250
)

// A leadership is all that a member has while it leads, for one term.
type leadership struct {
	*replication.Leader
	db     *replication.Database
	clock  *clock.Clock
	logger *slog.Logger
	paused func() bool

	// proposals are the transactions that are prepared and that Raft has not yet taken, end to end.
	proposals    []byte
	proposalEnds []int
	delay        commitDelay
	changing     bool // from preparing a change of membership until it is applied

	receivedIDs map[int64]int64 // the last of each stream
	// backlog is bounded, since each member bounds its pending requests.
	backlog   fifo.Queue[forwarded]
	followers followers

	write prepare.Write // scratch
}

// forwarded is the items of a message that are still to be served.
type forwarded struct {
	from     roster.ID
	items    []byte
	afterID  int64 // those up to here came before
	identity acl.Identity
}

func (m *Member) newLeadership() *leadership {
	l := &leadership{
		db: m.db, clock: m.engine.Clock, logger: m.logger, paused: m.writesArePaused,
		receivedIDs: map[int64]int64{}, followers: m.newFollowers(), delay: commitDelay{timer: m.config.Timer},
	}
	l.Leader = replication.NewLeader(m.engine, m.db, replication.LeaderOptions{
		Propose: l.addProposal, Reconfigure: m.reconfigure, Paused: l.paused,
		MayExpire: func(s *session.Session) bool { return l.followers.leasesAreOver(s, l.clock.ElapsedMs()) },
	})
	return l
}

// Leader implements replication.Replicator.
func (m *Member) Leader() *replication.Leader {
	if m.leadership == nil {
		return nil
	}
	return m.leadership.Leader
}

// writesArePaused is true during a change of membership, and while the leader hands over.
func (m *Member) writesArePaused() bool {
	return m.record.Raft.joint() || m.leadership.changing || (m.leaving && !m.handedOver)
}

func (l *leadership) addProposal(payload []byte) {
	l.proposals = append(l.proposals, payload...)
	l.proposalEnds = append(l.proposalEnds, len(l.proposals))
	header := txn.PeekHeader(payload)
	l.delay.gather(header.Session, header.Zxid, l.db.State.LastZxid)
	l.changing = l.changing || txn.ChangesMembership(payload)
}

// lead does a leader's own work, once Raft is quiet.
func (m *Member) lead() {
	l := m.leadership
	settled := len(m.log.unapplied) == 0 && len(l.proposalEnds) == 0
	switch {
	case !m.raft.leading:
	case uint32(m.record.CommittedZxid) > m.lastPosition:
		m.stepDown("the term has run out of zxids")
	case m.record.Raft.joint() && !l.changing:
		l.Marker(0, txn.MarkerLeaveJoint)
	case m.leaving && !m.handedOver && settled && m.node.BasicStatus().LeadTransferee == raft.None:
		if successor := m.successor(); successor != raft.None {
			m.node.TransferLeader(successor)
			m.needsPump = true
		}
	}
}

// takeForwarded ignores a message after a lost one. The reply to the next ping has both sent again.
func (l *leadership) takeForwarded(from roster.ID, message []byte) {
	d := wire.NewDecoder(message)
	stream, previousID, lastID := d.Int64(), d.Int64(), d.Int64()
	received := l.receivedIDs[stream]
	if d.Failed() || previousID > received || lastID <= received {
		return
	}
	l.receivedIDs[stream] = lastID
	next := forwarded{from: from, items: d.Rest(), afterID: received}
	if l.backlog.Len() > 0 || !l.serve(&next) {
		next.items = bytes.Clone(next.items)
		l.backlog.Push(next)
	}
}

func (l *leadership) serveBacklog() {
	for l.backlog.Len() > 0 && l.serve(l.backlog.Front()) {
		l.backlog.Pop()
	}
}

// serve reports false if the rest of the items have to wait.
func (l *leadership) serve(f *forwarded) bool {
	l.followers.noteContact(f.from, l.clock.ElapsedMs())
	for len(f.items) > 0 {
		if l.Full() || l.paused() {
			return false
		}
		d := wire.NewDecoder(f.items)
		isUnseen := d.Int64() > f.afterID
		if d.Int32() == itemHandshake {
			l.serveHandshake(f.from, &d, isUnseen)
		} else {
			l.serveWrite(&f.identity, &d, isUnseen)
		}
		f.items = d.Rest()
	}
	return true
}

// serveWrite drops a write whose session has ended or moved. Its member sees that in the log.
func (l *leadership) serveWrite(identity *acl.Identity, d *wire.Decoder, isUnseen bool) {
	sessionID, joinZxid, encoded, frame := d.Int64(), d.Int64(), d.Buffer(), d.Buffer()
	if d.Failed() || (encoded != nil && !identity.Decode(encoded)) || !isUnseen || !l.write.Decode(frame) {
		return
	}
	switch s := l.Touch(sessionID); {
	case s == nil || joinZxid < s.MovingAtZxid:
	case l.write.Op == wire.OpSync:
		l.Marker(s.ID, txn.MarkerPlain)
	default:
		l.Write(s, prepare.Client{SessionID: s.ID, Identity: identity}, &l.write)
	}
}

// serveHandshake answers in the log even when it refuses, since a deposed leader may not know of the session.
func (l *leadership) serveHandshake(from roster.ID, d *wire.Decoder, isUnseen bool) {
	a := arrival{token: d.Int32(), zxid: d.Int64(), afterPause: d.Bool()}
	h := replication.Handshake{IsNew: d.Bool(), ZooKeeperPassword: d.Bool()}
	h.ConnectRequest = d.ConnectRequest()
	if d.Failed() || !isUnseen || handshakeCxid(a.token, replication.Granted) <= 0 {
		return
	}
	result := replication.Refused
	if l.isStale(&h, a) {
		l.logger.Info("refusing an old handshake: its session has been resumed elsewhere since", "member", from, "session", monitor.Hex(h.SessionID))
	} else if h.LastZxidSeen <= l.LastZxid() { // a follower may have applied more than the leader has
		result = l.Admit(&h, "member", from)
	}
	if result == replication.Granted && h.IsNew {
		return // its createSession is the answer
	}
	if result != replication.Granted {
		l.Marker(h.SessionID, handshakeCxid(a.token, result))
		return
	}
	// The next leader must know the timeout too. The one applied is not the latest while another handshake is under way.
	s := l.db.Sessions.Get(h.SessionID)
	if h.TimeoutMs != l.db.State.Sessions[s.ID] || s.MovingAtZxid > l.db.State.LastZxid {
		l.CreateSession(s.ID, 0, h.TimeoutMs)
	}
	l.Marker(s.ID, handshakeCxid(a.token, result))
	s.MovingAtZxid = l.LastZxid()
}

// isStale reports whether the client has since given up on a handshake, and resumed its session on another connection.
func (l *leadership) isStale(h *replication.Handshake, a arrival) bool {
	s, known := l.db.Sessions.Get(h.SessionID), max(a.zxid, h.LastZxidSeen)
	if s == nil {
		return false
	}
	if a.afterPause {
		return max(s.MovingAtZxid, s.MovedAtZxid) > known
	}
	return s.MovedAtZxid > known && l.clock.ElapsedMs()-s.MovedAtMs > staleHandshakeMs
}
