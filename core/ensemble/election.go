package ensemble

import (
	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/paddock-zk/paddock/core/clock"
	"github.com/paddock-zk/paddock/core/roster"
)

// Raft's own timeouts add up to syncLimit, and are only the last resort. A member gives up on a silent leader much
// sooner, by what it has measured. That alone unseats nobody: with pre-vote, a majority must have given up too.
const (
	minLeaderTimeoutMs = 1100
	// gapWindowMs is how long a gap between the leader's messages is remembered, at least.
	gapWindowMs = 30_000
	// quorumTimeoutMs makes a leader that can send but not hear give way.
	quorumTimeoutMs = 3000
	// Without a leader, members campaign in turn, this far apart plus two round trips.
	campaignStaggerMs = 40
)

type election struct {
	// lastLeader led in lastLedTerm, the last term known to have had a leader.
	lastLeader  roster.ID
	lastLedTerm uint64
	// catchUpZxid is what that leader had committed when this member found it.
	catchUpZxid int64

	roundTripMs int64
	// longestGapMs is by window, the present one first.
	longestGapMs [2]int64
	gapWindow    clock.Timer

	roleSinceMs    int64
	nextCampaignMs int64
	// quorumPossibleMs is when an election could last have been won.
	quorumPossibleMs int64
	// waitReason says why there is no leader, and what an operator can do.
	waitReason, loggedReason string
	nextWarningMs            int64
}

func (e *election) noteRoundTrip(ms int64) {
	const longestMs = 1000 // beyond that it was a queue or a pause, and not the link
	e.roundTripMs = (7*e.roundTripMs + min(ms, longestMs)) / 8
}

// noteGap takes a silence of far more than the timeout for an outage, from which there is nothing to learn.
func (e *election) noteGap(from roster.ID, term uint64, gapMs, timeoutMs int64) {
	if from == e.lastLeader && term == e.lastLedTerm && gapMs <= 2*timeoutMs {
		e.longestGapMs[0] = max(e.longestGapMs[0], gapMs)
	}
}

func (m *Member) syncLimitMs() int64 { return int64(m.config.SyncLimit) * int64(m.settings.TickMs) }

func (m *Member) leaderTimeoutMs() int64 {
	e := &m.election
	return min(max(minLeaderTimeoutMs, max(e.longestGapMs[0], e.longestGapMs[1])*5/2)+2*e.roundTripMs, m.syncLimitMs()/2)
}

// watchSilence is called at each tick, with the time for which this process has been running since the last.
func (m *Member) watchSilence(runningMs int64) {
	e := &m.election
	for _, p := range m.peers {
		p.silentMs += runningMs
	}
	if e.gapWindow.Fire(m.engine.Clock, gapWindowMs) {
		e.longestGapMs = [2]int64{0, e.longestGapMs[0]}
	}
	isHeard := func(id uint64) bool {
		return m.isReachable(id) && m.peerOf(serverID(id)).silentMs <= quorumTimeoutMs
	}
	switch silentMs := m.peerOf(e.lastLeader).silentMs; {
	case m.raft.leading && !m.record.Raft.hasQuorum(isHeard):
		m.stepDown("too few members answer")
	case m.raft.leading && m.diskStalled() && m.successor() != raft.None:
		m.stepDown("a write to the disk has taken longer than syncLimit")
	case !m.raft.leading && m.raft.lead != raft.None && silentMs > m.leaderTimeoutMs():
		m.logger.Warn("the leader is silent", "leader", e.lastLeader, "silentMs", silentMs)
		m.forgetLeader()
	}
}

// forgetLeader starts an election without waiting for Raft's timeout. If the others still hear the leader, they ignore that.
func (m *Member) forgetLeader() {
	_ = m.node.ForgetLeader() // cannot fail
	m.needsPump = true
	m.pump()
	m.campaignIfDue()
}

// stepDown ends the leadership at once. Raft has no call for that, but does it on hearing of a later term.
func (m *Member) stepDown(reason string) {
	m.logger.Warn("giving up the leadership: " + reason)
	self := m.record.RaftID
	m.step(&pb.Message{Type: pb.MsgHeartbeatResp.Enum(), From: &self, To: &self, Term: new(m.raft.term + 1)})
	m.observeRaft()
	m.takeRole()
}

func (m *Member) leaderChanged() {
	e := &m.election
	if m.raft.lead != raft.None {
		e.lastLeader, e.lastLedTerm = serverID(m.raft.lead), m.raft.term
		e.catchUpZxid = m.peerOf(e.lastLeader).status.committedZxid
	}
	e.nextCampaignMs = m.now() + m.campaignDelayMs()
	m.pinger.leaderMs, m.pinger.nextMs = unknownMs, 0
	m.pauseDownload()
}

func (m *Member) staggerMs() int64 { return campaignStaggerMs + 2*m.election.roundTripMs }

// campaignDelayMs doubles with each term that has gone by without a leader, so that slow disks get time to record their votes.
func (m *Member) campaignDelayMs() int64 {
	failedTerms := min(m.raft.term-m.election.lastLedTerm, 16)
	goesFirst := func(id uint64) bool {
		p := m.peerOf(serverID(id))
		return serverID(id) < m.config.ID && m.isReachable(id) && p.silentMs < minLeaderTimeoutMs && !p.status.has(flagLeaving)
	}
	turn := int64(len(filter(m.record.Raft.Voters, goesFirst)))
	if failedTerms == 0 {
		return turn * m.staggerMs()
	}
	delay := min((turn+2)*m.staggerMs()<<failedTerms, m.syncLimitMs()/2)
	return delay + int64(m.random.Uint64()%uint64(delay/2+1))
}

func (m *Member) campaignIfDue() {
	e := &m.election
	switch {
	case !m.running() || m.raft.lead != raft.None || m.leaving || m.lostEntries || m.download != nil:
	case !m.db.Store.Durable():
		e.nextCampaignMs = max(e.nextCampaignMs, m.now()+m.campaignDelayMs())
	case m.now() >= e.nextCampaignMs && m.record.Raft.contains(m.record.RaftID):
		e.nextCampaignMs = m.now() + m.campaignDelayMs() + 2*m.staggerMs()
		_ = m.node.Campaign() // cannot fail; and with pre-vote, it disturbs nobody unless it can win
		m.needsPump = true
	}
}

// lookForLeader does what may end a time without a leader. Each step may replace the Raft node.
func (m *Member) lookForLeader() {
	const firstWarningMs, warningGapMs = 2000, 30_000
	e, now := &m.election, m.now()
	if m.raft.lead != raft.None && !m.lostEntries {
		e.quorumPossibleMs, e.nextWarningMs, e.waitReason, e.loggedReason = now, now+firstWarningMs, "", ""
		return
	}
	switch {
	case !m.db.Store.Durable() || m.download != nil:
	case m.lostEntries:
		m.renewRaftID()
	case !m.record.Joined:
		m.bootstrap()
	case !m.learnCommit():
		m.recoverIfQuorumIsLost()
	}
	isDue := now >= e.nextWarningMs || (e.loggedReason != "" && e.waitReason != e.loggedReason)
	if e.waitReason != "" && now-e.roleSinceMs >= firstWarningMs && isDue {
		e.nextWarningMs, e.loggedReason = now+warningGapMs, e.waitReason
		m.logger.Warn("this member waits for a leader: " + e.waitReason)
	}
}
