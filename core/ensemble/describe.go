package ensemble

import (
	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/tracker"

	"github.com/paddock-zk/paddock/core/monitor"
)

// Describe implements replication.Replicator.
func (m *Member) Describe(report *monitor.Report) {
	view := m.view()
	self, listed := view.Find(m.config.ID)
	if !listed {
		self, _ = m.config.Roster.Find(m.config.ID)
	}
	described := &monitor.Member{
		ID: int64(m.config.ID), Term: int64(m.raft.term), LeaderID: m.leaderID(),
		InitLimit: m.config.InitLimit, SyncLimit: m.config.SyncLimit,
		PeerPort: self.PeerPort, ElectionPort: self.ElectionPort, Observer: self.Observer,
		Membership: view.String(), Voters: len(view.Voters()),
	}
	report.Member = described
	m.stats.describe(report, m.now())
	if !m.raft.leading {
		return
	}
	m.node.WithProgress(func(id uint64, _ raft.ProgressType, progress tracker.Progress) {
		server, listed := view.Find(serverID(id))
		p := m.peerOf(serverID(id))
		// Of a member that is down, a new leader may know nothing.
		if listed && id == p.status.raftID && (p.up || progress.Match > 0) {
			described.Lags = append(described.Lags, monitor.Lag{ID: int64(server.ID), Transactions: int64(m.log.applied - min(progress.Match, m.log.applied))})
		}
		if !listed || id == m.record.RaftID || !m.isReachable(id) || p.status.lead != m.raft.lead {
			return
		}
		described.Learners++
		if progress.IsLearner && !server.Observer {
			described.NonVotingFollowers++
		}
		if synced := p.status.has(flagServing) && progress.State == tracker.StateReplicate; synced && server.Observer {
			described.SyncedObservers++
			described.ObserverIDs = append(described.ObserverIDs, int64(server.ID))
		} else if synced {
			described.SyncedFollowers++
		}
	})
}

// leaderID returns -1 if there is no leader.
func (m *Member) leaderID() int64 { return int64(uint32(m.raft.lead)) - 1 }
