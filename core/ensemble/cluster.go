package ensemble

import (
	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/roster"
)

// refuses reports whether following other would replace a member's data with another ensemble's.
func (s *status) refuses(other *status) bool {
	beganEmpty := other.has(flagEmptyBase) && other.has(flagJoined)
	return s.cluster != other.cluster && (s.has(flagCommitted) || (!s.has(flagEmptyBase) && beganEmpty))
}

func (m *Member) refuses(peer *status) bool {
	return peer.cluster != m.cluster && new(m.status()).refuses(peer)
}

// reportOtherCluster logs a peer that holds another ensemble's data. Most peers of another cluster are only yet to join.
func (m *Member) reportOtherCluster(from roster.ID, p *peer) {
	const reportGapMs = 60_000
	own, other := m.status(), &p.status
	if m.now() < p.nextReportMs || !own.refuses(other) || !other.refuses(&own) {
		return
	}
	p.nextReportMs = m.now() + reportGapMs
	m.logger.Error("a peer holds another ensemble's data, so the two will not mix; correct the server lines, "+
		"or move away the version-2 folders of the side whose data is not wanted",
		"peer", from, "peerCluster", monitor.Hex(int64(other.cluster)), "ownCluster", monitor.Hex(int64(m.cluster)))
}
