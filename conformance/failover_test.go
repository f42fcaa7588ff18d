//go:build unix

package conformance

import (
	"testing"

	"github.com/paddock-zk/paddock/conformance/internal/client"
	"github.com/paddock-zk/paddock/conformance/internal/launch"
	"github.com/paddock-zk/paddock/conformance/internal/proto"
	"github.com/paddock-zk/paddock/core/wire"
)

// patientEnsemble keeps its clients however slow the machine is. A silent leader is replaced as soon as with any syncLimit.
var patientEnsemble = launch.Config{}.With("tickTime=2000", "syncLimit=60", "maxSessionTimeout=600000", "preAllocSize=256")

func TestClientsKeepTheirSocketsThroughAChangeOfLeader(t *testing.T) {
	t.Parallel()
	members := launch.Paddock(t).StartEnsemble(t, launch.EnsembleConfigs(t, 3, patientEnsemble))
	for _, fault := range launch.LeaderFaults {
		for _, writer := range fault.FailOver(t, members) {
			writer.RequireEachOnce(t)
		}
	}
}

func TestFrozenMemberIgnoresAHandshakeWhoseClientHasGone(t *testing.T) {
	t.Parallel()
	members := launch.Paddock(t).StartEnsemble(t, launch.EnsembleConfigs(t, 3, patientEnsemble))
	frozen, live := members[launch.Find(t, members, "follower")], client.Open(t, members[launch.Find(t, members, "leader")].Addr)
	frozen.Pause(t)
	gone, err := client.Dial(frozen.Addr)
	must(t, err)
	must(t, gone.Write(proto.AppendHandshake(nil, client.Resume(live.Session))))
	gone.Close()
	frozen.Resume(t)
	frozen.AwaitLog(t, "whose client has already gone")
	client.Open(t, frozen.Addr)
	live.Must(t, proto.Create("/a", nil, wire.ModePersistent))
}
