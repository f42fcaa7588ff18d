package ensemble

import (
	"hash/fnv"
	"slices"

	"github.com/paddock-zk/paddock/core/roster"
	"github.com/paddock-zk/paddock/core/wire"
)

// reconfigure checks a client's request.
func (m *Member) reconfigure(request wire.Reconfig, zxid int64) ([]byte, wire.Code) {
	present := m.view()
	if request.FromVersion != -1 && request.FromVersion != present.Version {
		return nil, wire.BadVersion
	}
	next, err := present.Amend(string(request.Joining), string(request.Leaving))
	if request.Members != nil {
		next, err = roster.Parse(string(request.Members))
	}
	if err != nil || (len(next.Voters()) < 2 && !m.config.AllowLoneVoter) {
		m.logger.Warn("refusing a reconfig that is malformed, or leaves one voter though standaloneEnabled is true", "error", err)
		return nil, wire.BadArguments
	}
	for _, s := range next.Servers {
		if _, stays := present.Find(s.ID); !stays && !s.ID.FitsSessionID(m.settings.AllowTTL) {
			m.logger.Warn("refusing a reconfig with a new member that could not start: give it a number up to 254", "member", s.ID)
			return nil, wire.BadArguments
		}
	}
	if err := next.CheckSessionIDs(present.Servers...); err != nil {
		m.logger.Warn("refusing a reconfig", "error", err)
		return nil, wire.BadArguments
	}
	if next.CountVoters(m.isAvailable) < next.Quorum() {
		return nil, wire.NewConfigNoQuorum
	}
	next.Version = zxid
	return []byte(next.String()), wire.OK
}

// isAvailable reports whether a server would vote as a participant of the next membership.
func (m *Member) isAvailable(id roster.ID) bool {
	p := m.peerOf(id)
	return id == m.config.ID || (p.connected() && p.status.raftID == m.record.Raft.idFor(roster.Server{ID: id}) && m.hasCaughtUp(id))
}

// followFiles is how the membership changes while reconfig is off, which is by editing each
// zoo.cfg and restarting. The leader adopts its own once most members, old and new, have the same.
func (m *Member) followFiles() {
	file := m.config.Roster
	if m.settings.ReconfigEnabled || m.fileHash == hashOfServers(m.record.Roster) {
		return
	}
	agrees := func(id roster.ID) bool {
		return id == m.config.ID || (m.isAvailable(id) && m.peerOf(id).status.fileHash == m.fileHash)
	}
	if file.CountVoters(agrees) >= file.Quorum() && m.record.Roster.CountVoters(agrees) >= m.record.Roster.Quorum() {
		file.Version = m.leadership.LastZxid() + 1
		m.leadership.Membership([]byte(file.String()))
	}
}

// hashOfServers fingerprints who is in a roster and who votes. Members' files often differ in addresses.
func hashOfServers(r roster.Roster) uint64 {
	hash := fnv.New64a()
	for _, s := range r.Servers {
		_, _ = hash.Write(wire.AppendBool(wire.AppendInt32(nil, int32(s.ID)), s.Observer)) // never fails
	}
	return hash.Sum64()
}

// view returns the membership as this member's clients see it.
func (m *Member) view() roster.Roster { return m.withFileAddresses(m.record.Roster) }

// withFileAddresses gives a membership the addresses of this member's file, unless a reconfig has outdated those.
func (m *Member) withFileAddresses(view roster.Roster) roster.Roster {
	if m.settings.ReconfigEnabled && view.Version > m.config.Roster.Version {
		return view
	}
	view.Servers = slices.Clone(view.Servers)
	for i, s := range view.Servers {
		if own, listed := m.config.Roster.Find(s.ID); listed {
			own.Observer = s.Observer
			view.Servers[i] = own
		}
	}
	return view
}

func (m *Member) showRoster() {
	view := m.view()
	m.engine.ShowMembership(view.String(), view.Version)
	m.findPeers()
}

// findPeers keeps links to the members, old and new, and to the rest of the file,
// who may be about to join or may be all that is left of the ensemble.
func (m *Member) findPeers() {
	view := m.view()
	var peers []roster.Server
	for _, s := range slices.Concat(view.Servers, m.withFileAddresses(m.record.Outgoing).Servers, m.config.Roster.Servers) {
		if !slices.ContainsFunc(peers, func(known roster.Server) bool { return known.ID == s.ID }) {
			peers = append(peers, s)
		}
	}
	m.config.Network.SetPeers(peers, view)
}
