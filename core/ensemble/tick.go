package ensemble

import (
	"cmp"
	"slices"

	"go.etcd.io/raft/v3"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/wire"
)

const (
	// Raft calls an election after electionTicks to twice that, which makes up syncLimit. A leader beats at each tick.
	electionTicks = 50
	ticksAStatus  = 5

	// pollMs is the longest between two calls of Tick.
	pollMs = 20
	// Without a leader, members campaign in turn this far apart, rather than wait for Raft's long timeout.
	campaignStaggerMs = 40
	// touchesAMessage keeps a message of session ids small.
	touchesAMessage = 1 << 16
)

type timers struct {
	nextTickMs, ticks int64
	nextTouchMs       int64
	roleSinceMs       int64
	nextCampaignMs    int64
	// campaignTerm is the last term known to have had a leader.
	campaignTerm uint64
	// quorumPossibleMs is when an election could last have been won.
	quorumPossibleMs int64
	nextWarningMs    int64
}

func (m *Member) silenceLimitMs() int64 {
	return int64(m.config.SyncLimit) * int64(m.options.Settings.TickMs)
}

// Tick is core.Engine's.
func (m *Member) Tick(now core.Time) (nextElapsedMs int64) {
	m.setClock(now)
	next := m.engine.Tick(now)
	if !m.usable() {
		return next
	}
	if m.timers.ticks == 0 {
		m.timers.roleSinceMs, m.timers.quorumPossibleMs = now.ElapsedMs, now.ElapsedMs
	}
	// One tick however late it is: a process that stood still has not heard its leader's silence.
	if t := &m.timers; now.ElapsedMs >= t.nextTickMs {
		t.nextTickMs, t.ticks = now.ElapsedMs+max(m.silenceLimitMs()/(2*electionTicks), 1), t.ticks+1
		m.tickRaft()
	}
	m.stirred = true
	m.pump()
	m.lookForLeader()
	if !m.usable() {
		return next
	}
	m.campaignIfDue()
	m.reportSessions()
	m.tendDownload()
	m.tendUploads()
	if m.engine.Role() == core.Leader && !m.mustHoldWrites() {
		m.admitPeers()
	}
	return min(next, m.timers.nextTickMs, now.ElapsedMs+pollMs)
}

func (m *Member) tickRaft() {
	if m.timers.ticks%ticksAStatus == 0 {
		m.announce()
		m.pollInitializeFile()
	}
	if m.timers.ticks%electionTicks == 0 {
		m.log.files.closeIdle()
	}
	if m.timers.ticks%(2*electionTicks) == 0 && m.disk.unsavedBytes > 0 {
		m.save() // after a crash, read-only mode serves no more than the record calls committed
	}
	m.node.Tick()
	m.followFiles()
	if m.raft.leading && m.diskStalled() && m.successor() != raft.None {
		m.abdicate("a write to the disk has taken longer than syncLimit")
	}
}

// lookForLeader does what may end a time without a leader. Each step may replace the Raft node.
func (m *Member) lookForLeader() {
	const firstWarningMs, warningGapMs = 2000, 30_000
	t, now := &m.timers, m.now.ElapsedMs
	if m.raft.lead != raft.None && !m.lostEntries {
		t.quorumPossibleMs, t.nextWarningMs, m.waitReason, m.loggedReason = now, now+firstWarningMs, "", ""
		return
	}
	switch {
	case !m.usable() || !m.diskIdle() || m.download != nil:
	case m.lostEntries:
		m.renewRaftID()
	case !m.record.Joined:
		m.bootstrap()
	case !m.learnCommit():
		m.recoverIfQuorumIsLost()
	}
	if m.waitReason != "" && now-t.roleSinceMs >= firstWarningMs && (now >= t.nextWarningMs || (m.loggedReason != "" && m.waitReason != m.loggedReason)) {
		t.nextWarningMs, m.loggedReason = now+warningGapMs, m.waitReason
		m.logger.Warn("this member waits for a leader: " + m.waitReason)
	}
}

func (m *Member) leaderChanged() {
	m.changing = false
	if m.raft.lead != raft.None {
		m.timers.campaignTerm = m.raft.term
	}
	m.timers.nextCampaignMs = m.now.ElapsedMs + m.campaignDelayMs()
	m.pauseDownload()
}

// campaignDelayMs doubles with each term that has gone by without a leader, so that slow disks get time to record their votes.
func (m *Member) campaignDelayMs() int64 {
	failedTerms := min(m.raft.term-m.timers.campaignTerm, 16)
	turn := int64(len(filter(m.record.Raft.Voters, func(id uint64) bool { return serverID(id) < m.config.ID && m.isReachable(id) })))
	if failedTerms == 0 {
		return turn * campaignStaggerMs
	}
	delay := min((turn+2)*campaignStaggerMs<<failedTerms, m.silenceLimitMs()/2)
	return delay + int64(m.random.Uint64()%uint64(delay/2+1))
}

func (m *Member) campaignIfDue() {
	if m.node == nil || m.raft.lead != raft.None || m.leaving || m.lostEntries || m.download != nil {
		return
	}
	if m.disk.running != nil {
		m.timers.nextCampaignMs = max(m.timers.nextCampaignMs, m.now.ElapsedMs+m.campaignDelayMs())
	} else if m.now.ElapsedMs >= m.timers.nextCampaignMs {
		m.timers.nextCampaignMs = m.now.ElapsedMs + m.campaignDelayMs() + 2*campaignStaggerMs
		_ = m.node.Campaign() // cannot fail; and with pre-vote, it disturbs nobody unless it can win
		m.stirred = true
	}
}

// reportSessions tells the leader, several times in the shortest timeout, whose clients are alive.
func (m *Member) reportSessions() {
	if role := m.engine.Role(); (role != core.Follower && role != core.Observer) || m.now.ElapsedMs < m.timers.nextTouchMs {
		return
	}
	tickMs := m.options.Settings.TickMs
	m.timers.nextTouchMs = m.now.ElapsedMs + int64(min(tickMs, cmp.Or(m.options.Settings.MinSessionTimeoutMs, tickMs))/4)
	for ids := range slices.Chunk(m.engine.ActiveSessions(m.now), touchesAMessage) {
		var body []byte
		for _, id := range ids {
			body = wire.AppendInt64(body, id)
		}
		m.send(serverID(m.raft.lead), kindTouch, body)
	}
}
