//go:build compare && unix

package zookeeper

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/paddock-zk/paddock/conformance/internal/client"
	"github.com/paddock-zk/paddock/conformance/internal/launch"
	"github.com/paddock-zk/paddock/conformance/internal/proto"
	"github.com/paddock-zk/paddock/core/wire"
)

// A roll swaps an ensemble's members one at a time, while a client writes through each.
type roll struct {
	*testing.T
	members   []*launch.Server
	isPaddock []bool
	writers   []*launch.Writer
	random    *rand.Rand
	// expectLatches is nil without Curator.
	expectLatches func(stage, prefix string)
}

func TestRollInAndOut(t *testing.T) {
	t.Parallel()
	versions := map[string]func(testing.TB) launch.Program{"3.9": launch.ZooKeeper39, "3.8": launch.ZooKeeper38}
	t.Run("short", func(t *testing.T) { rollInAndOut(t, versions["3.9"](t), 3, 0) })
	for name, version := range versions {
		for _, size := range []int{3, 5} {
			for seed := uint64(1); seed <= 4; seed++ {
				t.Run(fmt.Sprintf("%s/%d members/seed %d", name, size, seed), func(t *testing.T) {
					onlyIfLong(t)
					rollInAndOut(t, version(t), size, seed)
				})
			}
		}
	}
}

// With seed 0 ZooKeeper's leader goes first. Other seeds choose the order, add Curator, and kill members that have just been swapped.
func rollInAndOut(t *testing.T, zooKeeper launch.Program, size int, seed uint64) {
	config := electingEnsemble().With("paddock.sessionPasswords=zookeeper")
	r := &roll{T: t, members: zooKeeper.StartEnsemble(t, launch.EnsembleConfigs(t, size, config)), isPaddock: make([]bool, size)}
	for i, member := range r.members {
		r.writers = append(r.writers, member.StartWriter(t, fmt.Sprint("/through-", i)))
	}
	order := make([]int, size)
	for i, leader := 0, launch.Find(t, r.members, "leader"); i < size; i++ {
		order[i] = (leader + i) % size
	}
	if seed > 0 {
		r.random, r.expectLatches = rand.New(rand.NewPCG(seed, 0)), startLatches(t, r.members, 600_000)
		r.expectLatches("at first", "leaders=1 lost=0\n")
	}
	for _, program := range []launch.Program{launch.Paddock(t), zooKeeper} {
		if r.random != nil {
			order = r.random.Perm(size)
		}
		for _, i := range order {
			r.swap(i, program)
		}
	}
	for _, w := range r.writers {
		w.Stop()
	}
	for i, w := range r.writers {
		w.RequireAcknowledged(t, r.members[(i+1)%size].Addr)
		if count := digestMismatches(t, r.members[i]); count != "0" {
			t.Errorf("ZooKeeper counts %q digest mismatches", count)
		}
		t.Logf("through member %d, the longest pause was %v", i+1, w.LongestPause)
	}
}

func (r *roll) swap(i int, program launch.Program) {
	r.members[i].Kill()
	r.members[i], r.isPaddock[i] = program.Spawn(r, r.members[i].Config), !r.isPaddock[i]
	if r.random != nil && r.isPaddock[i] && r.random.IntN(2) == 0 {
		r.members[i].AwaitLog(r, "msg=ready")
		r.members[i].Kill()
		r.members[i] = r.members[i].Respawn(r)
	}
	paddocks := len(slices.DeleteFunc(slices.Clone(r.isPaddock), func(is bool) bool { return !is }))
	paddockLeads, rollingIn := paddocks > len(r.members)/2, r.isPaddock[i]
	stage := fmt.Sprint("with the Paddocks ", r.isPaddock)
	r.Log(stage)
	// Each side must soon write, or else serve nobody. Only on the way in does the smaller side serve, as observers.
	for j, member := range r.members {
		if r.isPaddock[j] == paddockLeads || (rollingIn && r.isPaddock[j]) {
			r.writers[j].AwaitProgress(r)
			continue
		}
		launch.Eventually(r, func() error {
			if mode := member.Mode(); mode != "" {
				return fmt.Errorf("%s: member %d is still a %s", stage, j+1, mode)
			}
			return nil
		})
	}
	if r.expectLatches != nil {
		r.expectLatches(stage, "leaders=1 lost=0\n")
	}
}

// A swapped member's log can end in a write that only it has. It must give that up, and not take it back to ZooKeeper.
func TestRollGivenUpAfterALeaderWithAnUncommittedWrite(t *testing.T) {
	t.Parallel()
	onlyIfLong(t)
	zooKeeper := launch.ZooKeeper39(t)
	_, configs := stopUnevenly(t, zooKeeper.StartEnsemble(t, launch.EnsembleConfigs(t, 3, electingEnsemble())), 1, "/last")
	others := zooKeeper.StartEnsemble(t, configs[:2])
	swapped := startObserver(t, configs[2])
	client.Open(t, swapped.Addr).Must(t, proto.Create("/through-paddock", nil, wire.ModePersistent))
	expectSameTree(t, "as an observer", others[0], swapped)
	swapped.Kill()
	others[1].Kill()
	back := zooKeeper.StartEnsemble(t, configs[2:])[0]
	others[0].AwaitMode(t)
	expectSameTree(t, "as ZooKeeper again", others[0], back)
	got := dump(t, back)
	for _, path := range []string{"/last", "/through-paddock"} {
		if _, found := got[path]; !found {
			t.Errorf("%s is lost", path)
		}
	}
}
