//go:build unix

package conformance

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/conformance/internal/client"
	"github.com/paddock-zk/paddock/conformance/internal/launch"
	"github.com/paddock-zk/paddock/conformance/internal/proto"
	"github.com/paddock-zk/paddock/core/wire"
)

// retry sends a request, which must be safe to repeat, until it has taken effect.
func retry(t *testing.T, member *launch.Server, request proto.Request) {
	t.Helper()
	withSession(t, member, func(c *client.Conn) error {
		replies, err := c.Do(request)
		if err == nil && replies[0].Code() != wire.OK && replies[0].Code() != wire.NodeExists {
			err = fmt.Errorf("%v gives %v", request, replies[0])
		}
		return err
	})
}

// checkpoints are the nodes that a test has created, one at each of its stages.
type checkpoints []string

// add creates a node through the last member, and requires all members to have all of them.
func (d *checkpoints) add(t *testing.T, members []*launch.Server) {
	t.Helper()
	*d = append(*d, fmt.Sprintf("/stage-%d", len(*d)))
	retry(t, members[len(members)-1], proto.Create((*d)[len(*d)-1], nil, wire.ModePersistent))
	tree := commonTree(t, members)
	for _, path := range *d {
		if _, kept := tree[path]; !kept {
			t.Fatalf("%s is lost at stage %d", path, len(*d)-1)
		}
	}
}

func awaitMembership(t *testing.T, members []*launch.Server) {
	t.Helper()
	for _, member := range members {
		withSession(t, member, func(c *client.Conn) error {
			replies, err := c.Do(proto.Request{Op: wire.OpGetData, Path: "/zookeeper/config"})
			if err == nil && strings.Count(string(replies[0].Data), "server.") != len(members) {
				err = fmt.Errorf("want %d members, and there are %q", len(members), replies[0].Data)
			}
			return err
		})
	}
}

func TestEmptiedMemberIsRefilledOrToldToGoOn(t *testing.T) {
	t.Parallel()
	var d checkpoints
	members := launch.Paddock(t).StartEnsemble(t, launch.EnsembleConfigs(t, 3, briskEnsemble))
	d.add(t, members)
	empty := func(i int) {
		members[i].Kill()
		must(t, os.RemoveAll(filepath.Join(members[i].Config.DataDir, "version-2")))
		members[i] = members[i].Respawn(t)
	}
	empty(launch.Find(t, members, "leader"))
	d.add(t, members)

	members[2].Kill()
	empty(0)
	members[0].AwaitLog(t, "waits for a leader")
	if mode := members[0].Mode(); mode != "" {
		t.Fatalf("an emptied member that has heard from one of two serves as %q", mode)
	}
	initialize := filepath.Join(members[0].Config.DataDir, "initialize")
	must(t, os.WriteFile(initialize, nil, 0o600))
	d.add(t, members[:2])
	if _, err := os.Stat(initialize); err == nil {
		t.Error("the file initialize is still there, to speak for the next directory too")
	}
}

func TestGrowingFromStandalone(t *testing.T) {
	t.Parallel()
	for _, order := range []string{"the old server first", "the new servers first"} {
		t.Run(order, func(t *testing.T) {
			t.Parallel()
			paddock, configs := launch.Paddock(t), launch.EnsembleConfigs(t, 3, briskEnsemble)
			var d checkpoints
			alone := paddock.Start(t, configs[2].WithServers())
			d.add(t, []*launch.Server{alone})
			session := client.Open(t, alone.Addr).Session
			alone.Stop(t)

			early := 2
			if order == "the old server first" {
				slices.Reverse(configs)
				early = 1
			}
			var members []*launch.Server
			for _, config := range configs[:early] {
				members = append(members, paddock.Spawn(t, config))
			}
			members[0].AwaitLog(t, "may hold data, and do not answer")
			members = append(members, paddock.StartEnsemble(t, configs[early:])...)
			d.add(t, members)
			withSession(t, members[0], func(*client.Conn) error {
				c, err := client.Connect(members[0].Addr, client.Resume(session))
				if err == nil {
					c.Close()
					if c.Session.SessionID != session.SessionID {
						t.Error("the standalone server's session is lost")
					}
				}
				return err
			})
		})
	}
}

func TestReconfigBetweenThreeAndFiveWithOldDirectories(t *testing.T) {
	t.Parallel()
	paddock := launch.Paddock(t)
	configs := launch.EnsembleConfigs(t, 5, briskEnsemble.With("reconfigEnabled=true", "skipACL=yes"))
	lines := launch.ServerLines(configs)
	for i := range configs {
		configs[i] = configs[i].WithDynamicFile(t, lines[:max(3, i+1)]...)
	}
	var d checkpoints
	members := paddock.StartEnsemble(t, configs[:3])
	d.add(t, members)
	for _, size := range []int{5, 3, 5} {
		for _, config := range configs[min(len(members), size):size] {
			members = append(members, paddock.Start(t, config))
		}
		retry(t, members[0], proto.Request{Op: wire.OpReconfig, Data: []byte(strings.Join(lines[:size], ","))})
		for _, left := range members[size:] {
			left.Stop(t)
		}
		members = members[:size]
		awaitMembership(t, members)
		d.add(t, members)
	}

	// The newcomers count, and each member's own file is enough to start from.
	for _, member := range members {
		member.Stop(t)
	}
	d.add(t, paddock.StartEnsemble(t, configs[2:]))
	if file, err := os.ReadFile(configs[0].Settings["dynamicConfigFile"]); strings.Count(string(file), "server.") != 5 {
		t.Errorf("the dynamicConfigFile holds %q, %v", file, err)
	}
}

func TestRollingRestartsBetweenThreeAndFiveWithOldDirectories(t *testing.T) {
	t.Parallel()
	paddock, configs := launch.Paddock(t), launch.EnsembleConfigs(t, 5, briskEnsemble)
	lines := launch.ServerLines(configs)
	var (
		d       checkpoints
		members []*launch.Server
	)
	for _, size := range []int{3, 5, 3, 5} {
		staying := min(len(members), size)
		for _, config := range configs[staying:size] {
			members = append(members, paddock.Start(t, config.WithServers(lines[:size]...)))
		}
		for i := range staying {
			members[i].Stop(t)
			members[i] = paddock.Start(t, configs[i].WithServers(lines[:size]...))
			members[i].AwaitMode(t)
		}
		// If one of these leads, its file rules until it stops.
		for _, left := range members[size:] {
			left.Stop(t)
		}
		members = members[:size]
		awaitMembership(t, members)
		d.add(t, members)
	}
}
