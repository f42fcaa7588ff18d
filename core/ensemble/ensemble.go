package ensemble

import (
	"fmt"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/tracker"

	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/roster"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/wire"
)

// ensemble is a Member as its engine sees it: the core.Ensemble.
type ensemble Member

func (e *ensemble) Forward(message []byte) {
	if m := (*Member)(e); m.raft.lead != raft.None {
		m.send(serverID(m.raft.lead), kindForward, message)
	}
}

func (e *ensemble) Answer(member uint32, message []byte) {
	(*Member)(e).send(roster.ID(member), kindAnswer, message)
}

func (e *ensemble) Propose(payload []byte) {
	p := &e.proposals
	p.payloads = append(p.payloads, payload...)
	p.ends = append(p.ends, len(p.payloads))
	e.changing = e.changing || txn.ChangesMembership(payload)
}

func (e *ensemble) Reconfigure(request wire.Reconfig, zxid int64) ([]byte, wire.Code) {
	return (*Member)(e).reconfigure(request, zxid)
}

func (e *ensemble) Describe(report *monitor.Report) {
	m := (*Member)(e)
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
	if report.Member = described; !m.raft.leading || m.node == nil {
		return
	}
	m.node.WithProgress(func(id uint64, _ raft.ProgressType, progress tracker.Progress) {
		p := m.peerOf(serverID(id))
		if _, listed := view.Find(serverID(id)); !listed || id == m.record.RaftID || !m.isReachable(id) || p.status.lead != m.raft.lead {
			return
		}
		described.Learners++
		if synced := p.status.has(flagServing) && progress.State == tracker.StateReplicate; synced && progress.IsLearner {
			described.SyncedObservers++
			described.ObserverIDs = append(described.ObserverIDs, int64(serverID(id)))
		} else if synced {
			described.SyncedFollowers++
		}
	})
}

// leaderID returns -1 if there is no leader.
func (m *Member) leaderID() int64 { return int64(uint32(m.raft.lead)) - 1 }

func hex(v int64) string { return fmt.Sprintf("%#x", uint64(v)) }
