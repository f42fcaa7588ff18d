package ensemble

import (
	"fmt"
	"hash/fnv"
	"slices"

	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/roster"
	"github.com/paddock-zk/paddock/core/tree"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/wire"
)

// Every change goes through Raft's joint consensus, so that any number of
// members can join and leave at once: the reconfig enters it, and the leader's next entry leaves it.

func (h *history) confState() *pb.ConfState {
	state := &pb.ConfState{AutoLeave: new(false)}
	for _, s := range h.Roster.Servers {
		list := &state.Voters
		if s.Observer && h.Outgoing.Votes(s.ID) {
			list = &state.LearnersNext
		} else if s.Observer {
			list = &state.Learners
		}
		*list = append(*list, raftID(s.ID))
	}
	for _, id := range h.Outgoing.Voters() {
		state.VotersOutgoing = append(state.VotersOutgoing, raftID(id))
	}
	return state
}

// changeMembership follows the engine's applying of an entry that changes the membership.
func (m *Member) changeMembership(payload []byte) {
	var t txn.Txn
	_ = t.Decode(payload) // the engine just has
	if entering := t.Type == wire.OpReconfig; entering == m.record.joint() {
		m.engine.Fail(fmt.Errorf("internal error, please report it: the change of membership at zxid %#x is out of turn", t.Zxid))
		return
	}
	change := &pb.ConfChangeV2{}
	if t.Type == wire.OpReconfig {
		next, err := roster.Parse(string(t.Changes[0].Data))
		if err != nil {
			m.engine.Fail(fmt.Errorf("the membership at zxid %#x cannot be read: %w", t.Zxid, err))
			return
		}
		change = &pb.ConfChangeV2{Transition: pb.ConfChangeTransitionJointExplicit.Enum(), Changes: changesBetween(m.record.Roster, next)}
		m.record.Roster, m.record.Outgoing = next, m.record.Roster
		m.logger.Info("the membership has changed", "servers", next.String())
	} else {
		m.record.Outgoing = roster.Roster{}
	}
	m.node.ApplyConfChange(change)
	m.changing = false
	m.save()
	m.findPeers()
}

func changesBetween(old, next roster.Roster) (changes []*pb.ConfChangeSingle) {
	add := func(kind pb.ConfChangeType, id roster.ID) {
		changes = append(changes, &pb.ConfChangeSingle{Type: kind.Enum(), NodeId: new(raftID(id))})
	}
	for _, s := range next.Servers {
		if s.Observer {
			add(pb.ConfChangeAddLearnerNode, s.ID)
		} else {
			add(pb.ConfChangeAddNode, s.ID)
		}
	}
	for _, s := range old.Servers {
		if _, stays := next.Find(s.ID); !stays {
			add(pb.ConfChangeRemoveNode, s.ID)
		}
	}
	return changes
}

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
		if _, stays := present.Find(s.ID); !stays && !s.ID.FitsSessionID(m.options.Settings.AllowTTL) {
			m.logger.Warn("refusing a reconfig with a new member that could not start: give it a number up to 254", "member", s.ID)
			return nil, wire.BadArguments
		}
	}
	if next.CountVoters(m.isAvailable) < next.Quorum() {
		return nil, wire.NewConfigNoQuorum
	}
	next.Version = zxid
	return []byte(next.String()), wire.OK
}

// isAvailable reports whether a server would take this leader's entries.
func (m *Member) isAvailable(id roster.ID) bool {
	p := m.peerOf(id)
	return id == m.config.ID || (p.up && p.status.has(flagOriented) && !p.status.refuses(new(m.status())))
}

// followFiles is how the membership changes while reconfig is off, which is by editing each
// zoo.cfg and restarting. The leader adopts its own once most members, old and new, have the same.
func (m *Member) followFiles() {
	file := m.config.Roster
	if m.options.Settings.ReconfigEnabled || m.engine.Role() != core.Leader || m.mustHoldWrites() || m.fileShape == shapeOf(m.record.Roster) {
		return
	}
	agrees := func(id roster.ID) bool {
		return id == m.config.ID || (m.isAvailable(id) && m.peerOf(id).status.fileShape == m.fileShape)
	}
	if file.CountVoters(agrees) >= file.Quorum() && m.record.Roster.CountVoters(agrees) >= m.record.Roster.Quorum() {
		m.engine.ProposeReconfig(func(zxid int64) []byte {
			file.Version = zxid
			return []byte(file.String())
		})
	}
}

// shapeOf fingerprints who is in a roster and who votes. Members' files often differ in addresses.
func shapeOf(r roster.Roster) uint64 {
	shape := fnv.New64a()
	for _, s := range r.Servers {
		_, _ = shape.Write(wire.AppendBool(wire.AppendInt32(nil, int32(s.ID)), s.Observer)) // never fails
	}
	return shape.Sum64()
}

// view returns the membership with the addresses of this member's file, unless a reconfig has outdated those.
func (m *Member) view() roster.Roster {
	view := m.record.Roster
	if m.options.Settings.ReconfigEnabled && view.Version > m.config.Roster.Version {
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
	m.engine.Store().State().Tree.SetConfig([]byte(view.String()), tree.Stamp{Zxid: view.Version})
	m.findPeers()
}

// findPeers keeps links to the members, old and new, and to the rest of the file,
// who may be about to join or may be all that is left of the ensemble.
func (m *Member) findPeers() {
	view := m.view()
	var peers []roster.Server
	for _, s := range slices.Concat(view.Servers, m.record.Outgoing.Servers, m.config.Roster.Servers) {
		if !slices.ContainsFunc(peers, func(known roster.Server) bool { return known.ID == s.ID }) {
			peers = append(peers, s)
		}
	}
	m.config.Network.SetPeers(peers, view)
}
