package ensemble

// migrate brings a record of format 1 up to date. There a server's Raft id was its placeholderID, whatever its directory.
func (m *Member) migrate(r *record) {
	if r.RaftID != 0 {
		return
	}
	r.RaftID, r.Joined = placeholderID(m.config.ID), len(r.Terms) > 0
	for _, s := range r.Roster.Servers {
		list := &r.Raft.Voters
		if s.Observer && r.Outgoing.Votes(s.ID) {
			list = &r.Raft.LearnersNext
		} else if s.Observer {
			list = &r.Raft.Learners
		}
		*list = append(*list, placeholderID(s.ID))
	}
	for _, id := range r.Outgoing.Voters() {
		r.Raft.VotersOutgoing = append(r.Raft.VotersOutgoing, placeholderID(id))
	}
}

// dropFloor completes the migration, once the log is read. A log that ends before its floor was being refilled, so its id is not its own.
func (m *Member) dropFloor() {
	r := &m.record
	if r.Floor != nil && (!r.Joined || m.position().before(*r.Floor)) {
		r.RaftID = m.newRaftID()
	}
	r.Floor = nil
}
