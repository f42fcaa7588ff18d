package admin

import (
	"net"
	"net/http"
	"strconv"

	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/roster"
	"github.com/paddock-zk/paddock/core/txn"
)

// membersOf gives a standalone server no members.
func membersOf(r *monitor.Report) (members roster.Roster) {
	if r.Member != nil {
		members, _ = roster.Parse(r.Member.Membership) // a roster printed it
	}
	return members
}

func electionAddr(s roster.Server) string {
	return net.JoinHostPort(s.Host, strconv.Itoa(s.ElectionPort))
}

func leader(c *call) object {
	m := c.report.Member
	if m == nil || c.report.Mode == monitor.ReadOnly {
		return c.fail(http.StatusOK, "server is not initialized")
	}
	found, _ := membersOf(c.report).Find(roster.ID(m.LeaderID))
	return object{"is_leader": m.LeaderID == m.ID, "leader_id": m.LeaderID, "leader_ip": found.Host}
}

func votingView(c *call) object {
	view := map[roster.ID]object{}
	for _, s := range membersOf(c.report).Servers {
		if !s.Observer {
			var peer, election []string
			for _, a := range s.Addresses() {
				peer, election = append(peer, a.PeerAddr()), append(election, net.JoinHostPort(a.Host, strconv.Itoa(a.ElectionPort)))
			}
			view[s.ID] = object{
				"server_addresses": peer, "election_addresses": election,
				"client_address": s.ClientAddr, "learner_type": "participant",
			}
		}
	}
	return object{"current_config": view}
}

func observers(c *call) object {
	list, synced := []object{}, 0
	if m := c.report.Member; m != nil {
		members := membersOf(c.report)
		for _, id := range m.ObserverIDs {
			s, _ := members.Find(roster.ID(id))
			list = append(list, object{"sid": id, "remote_socket_address": s.PeerAddr()})
		}
		synced = m.SyncedObservers
	}
	return object{"synced_observers": synced, "observers": list}
}

func zabState(c *call) object {
	r, m := c.report, c.report.Member
	if m == nil {
		return object{"voting": false, "zabstate": ""}
	}
	members, state := membersOf(r), "election"
	if isReady(r) {
		state = "broadcast"
	} else if m.LeaderID >= 0 {
		state = "synchronization"
	}
	self, _ := members.Find(roster.ID(m.ID))
	return object{
		"myid": m.ID, "is_leader": m.LeaderID == m.ID, "voting": members.Votes(roster.ID(m.ID)), "zabstate": state,
		"quorum_address": self.PeerAddr(), "election_address": electionAddr(self), "client_address": self.ClientAddr,
		"last_zxid": hex(r.Zxid), "zab_epoch": txn.Epoch(r.Zxid), "zab_counter": uint32(r.Zxid),
	}
}
