//go:build compare && unix

package zookeeper

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/conformance/internal/client"
	"github.com/paddock-zk/paddock/conformance/internal/launch"
	"github.com/paddock-zk/paddock/conformance/internal/proto"
	"github.com/paddock-zk/paddock/conformance/internal/treedump"
	"github.com/paddock-zk/paddock/conformance/internal/workload"
	"github.com/paddock-zk/paddock/core/wire"
)

const unacknowledged = "/unacknowledged"

// calmEnsemble has a syncLimit so long that only a broken connection causes an election.
// Its initLimit is short: a ZooKeeper that has won an election, and that the others give up on, waits for all of it.
func calmEnsemble() launch.Config {
	return baseConfig().With("tickTime=2000", "initLimit=10", "syncLimit=30", "snapCount=400")
}

func TestEnsembleMigratesThereAndBackAndThere(t *testing.T) {
	t.Parallel()
	zooKeeper, paddock := launch.ZooKeeper39(t), launch.Paddock(t)
	members := zooKeeper.StartEnsemble(t, launch.EnsembleConfigs(t, 3, calmEnsemble()))
	owner := client.Open(t, members[0].Addr)
	owner.Must(t, proto.Create("/owned", nil, wire.ModeEphemeral))
	want, configs := stopUnevenly(t, members, 1, "/by-zookeeper")

	// expect also resumes the session, which each server in turn inherits.
	expect := func(stage string, members []*launch.Server) {
		t.Helper()
		for _, member := range members {
			got := settled(dump(t, member))
			delete(got, unacknowledged+"/tail") // it may stay or go
			delete(got, unacknowledged)
			expectTree(t, stage, want, got)
			expectTree(t, stage+", between members", settled(dump(t, members[0])), settled(dump(t, member)))
			if client.MustConnect(t, member.Addr, client.Resume(owner.Session)).Session.SessionID != owner.Session.SessionID {
				t.Errorf("%s: the session has expired", stage)
			}
		}
	}

	members = paddock.StartEnsemble(t, []launch.Config{copyOf(t, configs[0]), copyOf(t, configs[1]), copyOf(t, configs[2])})
	expect("Paddock, started all at once", members)
	killAll(members)

	members = append(paddock.StartEnsemble(t, configs[:2]), paddock.StartEnsemble(t, configs[2:])...)
	expect("Paddock, with the old leader last", members)
	client.Open(t, members[2].Addr).Expect(t, wire.NoNode, proto.Request{Op: wire.OpExists, Path: unacknowledged + "/tail"})
	want, configs = stopUnevenly(t, members, 2, "/by-paddock")

	members = zooKeeper.StartEnsemble(t, configs)
	expect("ZooKeeper again", members)
	for _, member := range members {
		if count := digestMismatches(t, member); count != "0" || strings.Contains(member.Log(t), digestMismatch) {
			t.Errorf("ZooKeeper counts %q digest mismatches, or has logged one", count)
		}
	}
	want, configs = stopUnevenly(t, members, 3, "/by-zookeeper-again")

	members = paddock.StartEnsemble(t, configs)
	expect("Paddock again, with its stale side files", members)
	client.Open(t, members[0].Addr).Must(t, proto.Create("/by-paddock-again", nil, wire.ModePersistent))
}

func killAll(members []*launch.Server) {
	for _, member := range members {
		member.Kill()
	}
}

// stopUnevenly writes, and kills the members at three different zxids. It returns what was acknowledged, and their
// configs: one that lacks the node named last, one that has it, and the leader, whose log ends in an uncommitted write.
func stopUnevenly(t *testing.T, members []*launch.Server, seed uint64, last string) (treedump.Tree, []launch.Config) {
	t.Helper()
	workload.Play(t, members[launch.Find(t, members, "leader")].Addr, seed, 400)
	i := launch.Find(t, members, "leader") // again, since Paddock replaces one that stalls for a second
	leader, followers := members[i], slices.Delete(slices.Clone(members), i, i+1)
	followers[0].Kill()
	c := client.Open(t, leader.Addr, workload.SuperLogin)
	c.Must(t, proto.Create(last, nil, wire.ModePersistent))
	_, err := c.Do(proto.Create(unacknowledged, nil, wire.ModePersistent), proto.Request{Op: wire.OpDelete, Path: unacknowledged + "/tail", Version: wire.AnyVersion})
	must(t, err)
	acknowledged := settled(dump(t, leader))
	delete(acknowledged, unacknowledged)

	followers[1].Pause(t)
	mark := []byte("the tail after " + last)
	must(t, c.Send(proto.Create(unacknowledged+"/tail", mark, wire.ModePersistent)))
	for began := time.Now(); !logsHold(t, leader.Config.DataDir, mark); time.Sleep(10 * time.Millisecond) {
		if time.Since(began) > client.Patience {
			t.Fatal("the leader has not logged the last write")
		}
	}
	killAll(members)
	return acknowledged, []launch.Config{followers[0].Config, followers[1].Config, leader.Config}
}

func logsHold(t *testing.T, dataDir string, text []byte) bool {
	logs, err := filepath.Glob(filepath.Join(dataDir, "version-2", "log.*"))
	must(t, err)
	return slices.ContainsFunc(logs, func(path string) bool {
		log, err := os.ReadFile(path)
		must(t, err)
		return bytes.Contains(log, text)
	})
}
