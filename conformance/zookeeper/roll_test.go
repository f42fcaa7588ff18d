//go:build compare && unix

package zookeeper

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/conformance/internal/client"
	"github.com/paddock-zk/paddock/conformance/internal/launch"
	"github.com/paddock-zk/paddock/conformance/internal/proto"
	"github.com/paddock-zk/paddock/core/wire"
)

// A roll swaps an ensemble's members one at a time, while a client writes through each.
type roll struct {
	*testing.T
	zooKeeper launch.Program
	members   []*launch.Server
	isPaddock []bool
	writers   []*launch.Writer
	// random chooses the order, the signals and more members to kill. Without it, the leader goes first.
	random *rand.Rand
	// expectLatches is nil without Curator.
	expectLatches func(stage, prefix string)
}

func TestRollInAndOut(t *testing.T) {
	t.Parallel()
	t.Run("short", func(t *testing.T) { startRoll(t, launch.ZooKeeper39(t), 3, calmEnsemble()).inAndOut() })
	for name, version := range map[string]func(testing.TB) launch.Program{"3.9": launch.ZooKeeper39, "3.8": launch.ZooKeeper38} {
		for _, size := range []int{3, 5} {
			for seed := uint64(1); seed <= 4; seed++ {
				t.Run(fmt.Sprintf("%s/%d members/seed %d", name, size, seed), func(t *testing.T) {
					onlyIfLong(t)
					r := startRoll(t, version(t), size, calmEnsemble().With("syncLimit=5", "snapCount=5000"))
					r.random, r.expectLatches = rand.New(rand.NewPCG(seed, uint64(size))), startLatches(t, r.members, 600_000)
					r.expectLatches("at first", undisturbed)
					r.inAndOut()
				})
			}
		}
	}
}

// The second roll begins on directories that hold the first one's Raft state.
func TestRollTwiceWithTLSAndSASL(t *testing.T) {
	t.Parallel()
	onlyIfLong(t)
	r := startRoll(t, launch.ZooKeeper39(t), 3, withQuorumTLSAndSASL(t, calmEnsemble()))
	r.swapAll(launch.Paddock(t))
	r.swapAll(r.zooKeeper)
	r.inAndOut()
}

func startRoll(t *testing.T, zooKeeper launch.Program, size int, config launch.Config) *roll {
	configs := launch.EnsembleConfigs(t, size, config.With("paddock.sessionPasswords=zookeeper"))
	r := &roll{T: t, zooKeeper: zooKeeper, members: zooKeeper.StartEnsemble(t, configs), isPaddock: make([]bool, size)}
	for i, member := range r.members {
		r.writers = append(r.writers, member.StartWriter(t, fmt.Sprint("/through-", i)))
	}
	return r
}

func (r *roll) inAndOut() {
	r.swapAll(launch.Paddock(r))
	r.swapAll(r.zooKeeper)
	// ZooKeeper counts false mismatches while it catches up from its own leader's fuzzy snapshot. A real one recurs at each write.
	var mismatches []string
	for i, w := range r.writers {
		mismatches = append(mismatches, digestMismatches(r.T, r.members[i]))
		w.AwaitProgress(r)
		w.Stop()
	}
	for i, w := range r.writers {
		w.RequireAcknowledged(r, r.members[(i+1)%len(r.members)].Addr)
		if count := digestMismatches(r.T, r.members[i]); count == "" || count != mismatches[i] {
			r.Errorf("ZooKeeper's digest mismatches have gone from %q to %q", mismatches[i], count)
		}
	}
}

func (r *roll) swapAll(program launch.Program) {
	var order []int
	if r.random != nil {
		order = r.random.Perm(len(r.members))
	} else {
		leader := launch.Find(r, r.members, "leader")
		for i := range r.members {
			order = append(order, (leader+i)%len(r.members))
		}
	}
	for _, i := range order {
		r.swap(i, program)
	}
}

// killAny kills and restarts a member of either kind, while the last swap may still be taking effect.
func (r *roll) killAny() {
	const longestWait = 3 * time.Second
	wait, victim := time.Duration(r.random.Int64N(int64(longestWait))), r.random.IntN(len(r.members))
	time.Sleep(wait)
	r.Logf("killing member %d after %v", victim+1, wait)
	r.members[victim].Kill()
	r.members[victim] = r.members[victim].Respawn(r)
}

func (r *roll) swap(i int, program launch.Program) {
	if r.random != nil && r.random.IntN(2) == 0 {
		r.members[i].Stop(r)
	} else {
		r.members[i].Kill()
	}
	r.members[i], r.isPaddock[i] = program.Spawn(r, r.members[i].Config), !r.isPaddock[i]
	if r.random != nil && r.random.IntN(3) > 0 {
		r.killAny()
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
		r.expectLatches(stage, undisturbed)
	}
}

// A swapped member's log can end in a write that only it has. It must give that up, and not take it back to ZooKeeper.
func TestRollGivenUpAfterALeaderWithAnUncommittedWrite(t *testing.T) {
	t.Parallel()
	onlyIfLong(t)
	zooKeeper := launch.ZooKeeper39(t)
	_, configs := stopUnevenly(t, zooKeeper.StartEnsemble(t, launch.EnsembleConfigs(t, 3, calmEnsemble())), 1, "/last")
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

func TestRollKeepsTheConnectionsOfAnObserversClients(t *testing.T) {
	t.Parallel()
	onlyIfLong(t)
	r := startRoll(t, launch.ZooKeeper39(t), 3, calmEnsemble().With("syncLimit=300"))
	leader := launch.Find(t, r.members, "leader")
	first, second := (leader+1)%3, (leader+2)%3
	r.swap(first, launch.Paddock(t))
	c := client.Open(t, r.members[first].Addr)
	c.Must(t, proto.Create("/lock", nil, wire.ModeEphemeral))
	c.Must(t, proto.Request{Op: wire.OpExists, Path: "/lock", Watch: true})
	r.swap(second, launch.Paddock(t))
	r.swap(leader, launch.Paddock(t))
	c.Must(t, proto.Request{Op: wire.OpDelete, Path: "/lock", Version: wire.AnyVersion})
	if len(c.Events) != 1 || c.Events[0].Event != wire.NodeDeleted {
		t.Errorf("the events are %v", c.Events)
	}
}
