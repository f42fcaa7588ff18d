//go:build unix

package conformance

import (
	"bytes"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/conformance/internal/client"
	"github.com/paddock-zk/paddock/conformance/internal/launch"
	"github.com/paddock-zk/paddock/core/session"
	"github.com/paddock-zk/paddock/core/wire"
)

func TestMembersWithDifferentSettingsAgreeOnPasswords(t *testing.T) {
	t.Parallel()
	const keyedSessions = "zk_paddock_keyed_sessions"
	paddock, configs := launch.Paddock(t), launch.EnsembleConfigs(t, 3, briskEnsemble.With("minSessionTimeout=600000", "maxSessionTimeout=600000", "syncLimit=20", "snapCount=4"))
	members := paddock.StartEnsemble(t, configs)
	connect := func(member *launch.Server, request wire.ConnectRequest) wire.ConnectResponse {
		for began := time.Now(); ; time.Sleep(10 * time.Millisecond) {
			if c, err := client.Connect(member.Addr, request); err == nil {
				c.Close()
				return c.Session
			} else if time.Since(began) > client.Patience {
				t.Fatal(err)
			}
		}
	}
	changed, untouched := connect(members[0], client.NewSession()), connect(members[0], client.NewSession())
	untouched.Password = session.ZooKeeperPassword(untouched.SessionID)

	follower := launch.Find(t, members, "follower")
	members[follower].Kill()
	members[follower] = paddock.Start(t, configs[follower].With("paddock.sessionPasswords=zookeeper"))
	changed = connect(members[follower], client.Resume(changed))
	if !bytes.Equal(changed.Password, session.ZooKeeperPassword(changed.SessionID)) {
		t.Fatalf("the handshake gave %+v", changed)
	}
	expectAgreement := func() {
		t.Helper()
		for _, member := range members {
			if got := connect(member, client.Resume(changed)); !bytes.Equal(got.Password, changed.Password) {
				t.Fatalf("%s gave %+v", member.Addr, got)
			}
			member.AwaitFigure(t, keyedSessions, "1")
		}
	}
	expectAgreement()

	for _, member := range members {
		member.Kill()
	}
	members = paddock.StartEnsemble(t, configs)
	expectAgreement()
	if got := connect(members[0], client.Resume(untouched)); got.SessionID != 0 {
		t.Error("a keyed session was resumed with ZooKeeper's password")
	}
}
