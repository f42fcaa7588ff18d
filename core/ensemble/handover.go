package ensemble

import (
	"go.etcd.io/raft/v3"

	"github.com/paddock-zk/paddock/core"
)

// HandOver prepares the member to stop. If it leads, it passes that on, and it never leads again.
// Then it takes no more requests, and answers those that it has.
func (m *Member) HandOver(now core.Time) {
	m.engine.Clock.Set(now)
	m.leaving, m.needsPump = true, true
}

// HandedOver reports whether all that HandOver began is done.
func (m *Member) HandedOver() bool {
	return !m.running() || (m.handedOver && m.engine.Pending.Len() == 0)
}

// continueHandOver stays for the election too, which may need this member's vote.
func (m *Member) continueHandOver() {
	if !m.leaving || m.handedOver {
		return
	}
	awaitsLeader := m.raft.leading || (m.role.ServesEnsemble() && !m.role.InQuorum())
	if !awaitsLeader || m.successor() == raft.None || !m.record.Raft.hasQuorum(m.isReachable) {
		m.handedOver = true
		m.engine.StopReading()
	}
}

// successor returns the reachable voter that stays and has most of the log, or None.
func (m *Member) successor() (best uint64) {
	progress := m.node.Status().Progress
	for _, id := range m.record.Raft.Voters {
		stays := id != m.record.RaftID && m.isReachable(id) && !m.peerOf(serverID(id)).status.has(flagLeaving)
		if stays && (best == raft.None || progress[id].Match > progress[best].Match) {
			best = id
		}
	}
	return best
}
