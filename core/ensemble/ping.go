package ensemble

import (
	"cmp"
	"math"
	"slices"

	"go.etcd.io/raft/v3"

	"github.com/paddock-zk/paddock/core/replication"
	"github.com/paddock-zk/paddock/core/roster"
	"github.com/paddock-zk/paddock/core/session"
	"github.com/paddock-zk/paddock/core/wire"
)

// Each follower pings its leader with the sessions that it has heard from, and the leader replies. That keeps sessions
// alive, renews their leases, shows lost requests, measures the round trip, and proves to the leader that it still leads.
//
//	ping    a pingHeader, a time that the leader's clock has passed, sessions
//	reply   the pingHeader, the last ID received, the leader's time, the age of its quorumEchoMs, those sessions that have ended
const (
	maxPingGapMs = 100
	// unknownMs stands for a time that is not known yet.
	unknownMs = math.MinInt32
)

type pingHeader struct{ stream, sentID, rewinds, sentMs int64 }

func (h pingHeader) append(dst []byte) []byte {
	return appendInt64s(dst, h.stream, h.sentID, h.rewinds, h.sentMs)
}

func decodePingHeader(d *wire.Decoder) pingHeader {
	return pingHeader{d.Int64(), d.Int64(), d.Int64(), d.Int64()}
}

func appendInt64s(dst []byte, values ...int64) []byte {
	for _, v := range values {
		dst = wire.AppendInt64(dst, v)
	}
	return dst
}

func decodeRestAsInt64s(d *wire.Decoder) []int64 {
	values := make([]int64, len(d.Rest())/8)
	for i := range values {
		values[i] = d.Int64()
	}
	return values
}

type pinger struct {
	nextMs int64
	// leaderMs is the leader's time in a reply of this term, which came at repliedMs.
	leaderMs, repliedMs int64
	// inQuorumMs is the last time at which this member is known to have been in touch with a majority, through its leader.
	inQuorumMs int64
}

// echoMs returns a time that the leader's clock has passed. It runs on while replies wait behind appends, slowly enough for any drift.
func (p *pinger) echoMs(nowMs int64) int64 {
	if p.leaderMs == unknownMs {
		return unknownMs
	}
	return p.leaderMs + (nowMs-p.repliedMs)*9/10
}

// pingGapMs leaves room for several pings in the shortest lease.
func (m *Member) pingGapMs() int64 {
	shortestSessionMs := int64(cmp.Or(m.settings.MinSessionTimeoutMs, 2*m.settings.TickMs))
	return min(maxPingGapMs, shortestSessionMs/16, m.syncLimitMs()/16)
}

func (m *Member) pingIfDue() {
	p, f := &m.pinger, &m.forwarder
	if m.raft.lead == raft.None || m.now() < p.nextMs {
		return
	}
	p.nextMs = m.now() + m.pingGapMs()
	if m.leadership != nil {
		m.confirmSessions(m.quorumEchoMs(), nil)
	} else if !m.raft.leading {
		header := pingHeader{stream: f.stream, rewinds: f.rewinds, sentMs: m.now()}
		if f.term == m.raft.term {
			header.sentID = f.sentID
		}
		m.send(serverID(m.raft.lead), kindPing, appendInt64s(wire.AppendInt64(header.append(nil), p.echoMs(m.now())), m.engine.UnconfirmedSessions()...))
	}
}

func (m *Member) answerPing(from roster.ID, d *wire.Decoder) {
	l, header, echoMs := m.leadership, decodePingHeader(d), d.Int64()
	if d.Failed() {
		return
	}
	l.followers.notePing(from, m.now(), echoMs)
	ended := slices.DeleteFunc(decodeRestAsInt64s(d), func(id int64) bool { return l.Touch(id) != nil })
	reply := appendInt64s(header.append(nil), l.receivedIDs[header.stream], m.now(), m.now()-m.quorumEchoMs())
	m.send(from, kindPingReply, appendInt64s(reply, ended...))
}

func (m *Member) takePingReply(d *wire.Decoder) {
	p, f := &m.pinger, &m.forwarder
	header, receivedID, leaderMs, echoAgeMs := decodePingHeader(d), d.Int64(), d.Int64(), d.Int64()
	if d.Failed() || header.stream != f.stream || header.sentMs > m.now() || echoAgeMs < 0 {
		return
	}
	if p.leaderMs == unknownMs {
		p.nextMs = 0 // the leader confirms nothing until it has the echo
	}
	if leaderMs > p.echoMs(m.now()) {
		p.leaderMs, p.repliedMs = leaderMs, m.now()
	}
	m.election.noteRoundTrip(m.now() - header.sentMs)
	if receivedID < header.sentID && header.rewinds == f.rewinds && f.term == m.raft.term {
		f.sentID, f.rewinds, m.needsPump = min(f.sentID, receivedID), f.rewinds+1, true
	}
	// A later leader gives each session its whole timeout, from a time after the echo.
	m.confirmSessions(header.sentMs-echoAgeMs, decodeRestAsInt64s(d))
}

func (m *Member) confirmSessions(beforeMs int64, ended []int64) {
	if m.role.InQuorum() {
		m.pinger.inQuorumMs = max(m.pinger.inQuorumMs, beforeMs)
	}
	m.engine.ConfirmSessions(beforeMs, ended)
}

// quorumEchoMs returns the latest time that a majority has echoed. No later leader was elected before it.
func (m *Member) quorumEchoMs() int64 {
	echoOf := func(id uint64) int64 {
		if id == m.record.RaftID {
			return m.now()
		} else if f := m.leadership.followers[serverID(id)]; f != nil && m.peerOf(serverID(id)).status.raftID == id {
			return f.echoMs
		}
		return unknownMs
	}
	latest := int64(unknownMs)
	for _, id := range slices.Concat(m.record.Raft.Voters, m.record.Raft.VotersOutgoing) {
		if ms := echoOf(id); ms > latest && m.record.Raft.hasQuorum(func(id uint64) bool { return echoOf(id) >= ms }) {
			latest = ms
		}
	}
	return latest
}

// followers is what a leader knows of the servers that may be answering clients.
type followers map[roster.ID]*follower

type follower struct {
	// contactMs is the latest time from which one of its leases can run.
	contactMs int64
	// echoMs is a time, by the leader's clock, up to which it has reported all its sessions.
	echoMs int64
}

// newFollowers assumes that each member holds leases from the last leader.
func (m *Member) newFollowers() followers {
	all := followers{}
	for _, s := range slices.Concat(m.record.Roster.Servers, m.record.Outgoing.Servers) {
		if s.ID != m.config.ID {
			all[s.ID] = &follower{contactMs: m.now(), echoMs: unknownMs}
		}
	}
	return all
}

func (all followers) noteContact(id roster.ID, nowMs int64) {
	if f := all[id]; f != nil {
		f.contactMs = nowMs
	}
}

func (all followers) notePing(id roster.ID, nowMs, echoMs int64) {
	if all[id] == nil {
		all[id] = &follower{echoMs: unknownMs}
	}
	all[id].contactMs, all[id].echoMs = nowMs, max(all[id].echoMs, min(echoMs, nowMs))
}

// leasesAreOver reports whether no client can still believe in a session on a follower's word.
// It delays an expiry only when a follower fell silent while it might still have been answering for the session.
func (all followers) leasesAreOver(s *session.Session, nowMs int64) bool {
	leaseMs, believedMs := replication.LongestLeaseMs(int64(s.TimeoutMs)), replication.ClientReadTimeoutMs(int64(s.TimeoutMs))
	for _, f := range all {
		if f.echoMs < s.HeardAtMs()+leaseMs && nowMs < min(f.contactMs, s.HeardAtMs())+leaseMs+believedMs {
			return false
		}
	}
	return true
}
