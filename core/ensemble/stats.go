package ensemble

import (
	"time"

	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/replication"
	"github.com/paddock-zk/paddock/core/roster"
	"github.com/paddock-zk/paddock/core/txn"
)

// stats is what a member counts and times. Nothing depends on it but Describe.
type stats struct {
	monitor.Replication
	elections, unavailable, leaderUnavailable, followerSyncs, observerSyncs, quorumAcks monitor.Timer

	// The state at the last observe, and since when each part of it has held.
	observed             bool
	raft                 raftState
	role                 roleTerm
	raftMs, lastQuorumMs int64

	// refilled holds the followers that were sent a snapshot, and have not served since.
	refilled map[roster.ID]bool
}

func millis(ms int64) time.Duration { return time.Duration(ms) * time.Millisecond }

// observe times the changes of leader and of role. A member begins with neither, as ZooKeeper's does.
func (s *stats) observe(view raftState, role roleTerm, nowMs int64) {
	if !s.observed {
		s.observed, s.raftMs, s.lastQuorumMs = true, nowMs, nowMs
	}
	if s.raft.hasLeader() && view != s.raft {
		s.raftMs = nowMs
	}
	if view.hasLeader() && view != s.raft {
		s.elections.Add(millis(nowMs - s.raftMs))
		s.raftMs = nowMs
	}
	if s.role.InQuorum() {
		s.lastQuorumMs = nowMs
	}
	if role.InQuorum() && role != s.role {
		s.unavailable.Add(millis(nowMs - s.lastQuorumMs))
		switch role.Role {
		case replication.Leading:
			s.leaderUnavailable.Add(millis(nowMs - s.lastQuorumMs))
		case replication.Following:
			s.followerSyncs.Add(millis(nowMs - max(s.raftMs, s.lastQuorumMs)))
		default:
			s.observerSyncs.Add(millis(nowMs - max(s.raftMs, s.lastQuorumMs)))
		}
	}
	s.raft, s.role = view, role
}

func (v raftState) hasLeader() bool { return v.lead != 0 }

func (s *stats) countCommit(t *txn.Txn, wallMs int64) {
	switch {
	case s.role.Role == replication.Leading:
		s.Commits++
		s.quorumAcks.Add(millis(max(wallMs-t.Time, 0)))
	case !s.raft.leading:
		s.CommitsReceived++
	}
}

func (s *stats) countUpload(to roster.ID) {
	if s.refilled == nil {
		s.refilled = map[roster.ID]bool{}
	}
	s.refilled[to] = true
	s.SyncsBySnapshot++
}

// countSync notices a follower that begins to serve under this leader.
func (s *stats) countSync(from roster.ID, was, now *status) {
	if !s.raft.leading || now.term != s.raft.term || !now.has(flagServing) || (was.term == now.term && was.has(flagServing)) {
		return
	}
	if !s.refilled[from] {
		s.SyncsByLog++
	}
	delete(s.refilled, from)
}

func (s *stats) describe(r *monitor.Report, nowMs int64) {
	r.Member.Replication = s.Replication
	if s.raft.leading {
		r.Member.LeaderUptimeMs = nowMs - s.raftMs
	}
	if r.Timings != nil {
		r.Timings = append(r.Timings, s.elections.Timing("election_time"), s.unavailable.Timing("unavailable_time"),
			s.leaderUnavailable.Timing("leader_unavailable_time"), s.followerSyncs.Timing("follower_sync_time"),
			s.observerSyncs.Timing("observer_sync_time"), s.quorumAcks.Timing(monitor.QuorumAckLatency))
	}
}
