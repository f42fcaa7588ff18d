package ensemble

import (
	"math"

	"github.com/paddock-zk/paddock/core/clock"
)

const (
	// pollMs is the longest between two calls of Tick.
	pollMs = 20
	// A tick that comes pauseMs late shows that the process has stood still.
	pauseMs = 500
	// afterPauseMs is how long what waited in the sockets meanwhile may take to come in.
	afterPauseMs = 1000

	// A leader sends a heartbeat at each of Raft's ticks.
	maxRaftTickMs  = 100
	ticksPerStatus = 5
)

type ticker struct {
	started                         bool
	startedMs, lastMs, pauseEndedMs int64
	// zxidBeforePause is the last applied one, except just after a pause. No handshake now arriving was sent before it.
	zxidBeforePause            int64
	raft, status, files, saves clock.Timer
}

func (m *Member) raftTickMs() int64 { return min(max(m.syncLimitMs()/100, 1), maxRaftTickMs) }

// electionTicks makes Raft call an election after half to all of syncLimit.
func (m *Member) electionTicks() int { return int(max(m.syncLimitMs()/2/m.raftTickMs(), 2)) }

// Tick implements replication.Replicator.
func (m *Member) Tick() (nextElapsedMs int64) {
	if !m.running() {
		return math.MaxInt64
	}
	// A process that stood still has not heard anyone's silence. So it counts little of that time, and gives Raft one tick.
	runningMs := min(m.noteTick(), 2*pollMs)
	m.needsPump = true
	m.pump()
	for _, step := range []func(){
		m.tickTimers, func() { m.watchSilence(runningMs) }, m.pump, m.lookForLeader,
		m.campaignIfDue, m.pingIfDue, m.tickDownload, m.tickUploads, m.tickLeadership,
	} {
		if m.running() {
			step()
		}
	}
	return min(m.ticker.raft.NextMs, m.now()+pollMs)
}

// noteTick returns the time since the last tick.
func (m *Member) noteTick() (sinceLastMs int64) {
	t, now := &m.ticker, m.now()
	if !t.started {
		t.started, t.startedMs, t.lastMs, t.pauseEndedMs = true, now, now, now-afterPauseMs
		m.election.roleSinceMs, m.election.quorumPossibleMs = now, now
	}
	sinceLastMs, t.lastMs = now-t.lastMs, now
	if sinceLastMs > pauseMs {
		t.pauseEndedMs = now
	}
	if now-t.pauseEndedMs >= afterPauseMs {
		t.zxidBeforePause = m.db.State.LastZxid
	}
	if sinceLastMs > max(pauseMs, int64(m.settings.TickMs)) {
		m.db.Sessions.TouchAll(now) // their signs of life are waiting in the sockets
	}
	if m.db.Store.Durable() {
		m.disk.progressMs = now
	}
	return sinceLastMs
}

// justPaused reports whether what arrives now may have waited in a socket while the process stood still.
func (m *Member) justPaused() bool {
	return m.now()-m.ticker.lastMs > pauseMs || m.now()-m.ticker.pauseEndedMs < afterPauseMs
}

func (m *Member) tickTimers() {
	t, now := &m.ticker, m.engine.Clock
	if t.raft.Fire(now, m.raftTickMs()) {
		m.node.Tick()
		m.needsPump, m.acknowledged = true, acknowledgement{}
	}
	if t.files.Fire(now, m.syncLimitMs()/2) {
		m.log.files.closeIdle()
	}
	if t.saves.Fire(now, m.syncLimitMs()) && m.disk.unsavedBytes > 0 {
		m.save() // after a crash, read-only mode serves no more than the record calls committed
	}
	if t.status.Fire(now, ticksPerStatus*m.raftTickMs()) {
		m.announce()
		m.pollInitializeFile()
	}
}

func (m *Member) tickLeadership() {
	if m.leadership == nil {
		return
	}
	m.leadership.Tick()
	for _, change := range []func(){m.admitPeers, m.followFiles} {
		if !m.writesArePaused() {
			change()
		}
	}
}
