package admin

import (
	"fmt"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/core/roster"
	"github.com/paddock-zk/paddock/hosts/internal/switchboard"
	"github.com/paddock-zk/paddock/hosts/replica"
)

func TestMember(t *testing.T) {
	f, board := startWeb(t), switchboard.New(3)
	t.Cleanup(board.Close)
	startMember := func(id roster.ID) *replica.Replica {
		options := serverOptions()
		options.Settings.TickMs = 1000
		member, err := replica.Start(replica.Options{
			Server: options, PeerListener: board.Listen(id), DialPeer: board.Dialer(id),
			Ensemble: replica.Ensemble{ID: id, Roster: board.Roster(), InitLimit: 10, SyncLimit: 5},
		})
		must(t, err)
		t.Cleanup(func() { _ = member.Halt() })
		return member
	}
	first := startMember(1)
	f.web.Attach(first)
	f.want(200, "live", "/live", nil)
	f.want(503, "no quorum", "/ready", nil)
	f.want(200, notServing, "/commands/ruok", nil)
	f.want(200, `"zabstate" : "election"`, "/commands/zabstate", nil)
	f.want(200, `server_state="looking"`, "/metrics", nil)

	startMember(2)
	startMember(3)
	eventually(t, "there was a quorum", first.Serving)
	create(t, connect(t, first.Addr(), 20*time.Second), "/replicated")
	f.want(200, "ready", "/ready", nil)
	f.want(200, "\nquorum_size 3\n", "/metrics", nil)
	f.want(200, fmt.Sprintf(`"leader_id" : %d`, first.Report(0).Member.LeaderID), "/commands/leader", nil)
	f.want(200, `"3" : {`, "/commands/voting_view", nil)
	backup := f.want(200, "/replicated", "/commands/snapshot", nil, login)
	f.want(409, "paddock restore", "/commands/restore", backup, login)
}
