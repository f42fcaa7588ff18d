//go:build unix

package conformance

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/conformance/internal/client"
	"github.com/paddock-zk/paddock/conformance/internal/launch"
	"github.com/paddock-zk/paddock/conformance/internal/proto"
	"github.com/paddock-zk/paddock/conformance/internal/treedump"
	"github.com/paddock-zk/paddock/core/wire"
)

const createsInFlight = 8

// briskEnsemble notices silence within a second, and snapshots often.
var briskEnsemble = launch.Config{}.With("tickTime=200", "initLimit=100", "maxSessionTimeout=3600000", "preAllocSize=256", "snapCount=500")

// A load creates nodes through every member, and reconnects whenever it must.
type load struct {
	stop    func()
	batches chan struct{} // one for each that is acknowledged

	mutex        sync.Mutex
	acknowledged []string
}

func startLoad(t *testing.T, members []*launch.Server) *load {
	ctx, cancel := context.WithCancel(t.Context())
	var writers sync.WaitGroup
	l := &load{batches: make(chan struct{}), stop: func() { cancel(); writers.Wait() }}
	for i, member := range members {
		writers.Go(func() {
			for attempt := 0; ctx.Err() == nil; attempt++ {
				if c, err := client.Connect(member.Addr, client.NewSession()); err == nil {
					l.write(ctx, t, c, fmt.Sprintf("/%d-%d", i, attempt))
					c.Close()
				}
				time.Sleep(10 * time.Millisecond)
			}
		})
	}
	t.Cleanup(func() {
		for _, member := range members {
			member.Kill() // or a writer could wait on one that is paused
		}
		l.stop()
	})
	return l
}

// write goes on until the connection ends.
func (l *load) write(ctx context.Context, t *testing.T, c *client.Conn, prefix string) {
	for n := 0; ctx.Err() == nil; n += createsInFlight {
		var batch []proto.Request
		for i := range createsInFlight {
			path := fmt.Sprintf("%s-%d", prefix, n+i)
			batch = append(batch, proto.Create(path, []byte(path), wire.ModePersistent))
		}
		replies, err := c.Do(batch...)
		l.mutex.Lock()
		for _, reply := range replies {
			if reply.Code() != wire.OK {
				t.Errorf("a create under %s gave %v", prefix, reply)
			}
			l.acknowledged = append(l.acknowledged, reply.Path)
		}
		l.mutex.Unlock()
		if err != nil {
			return
		}
		select {
		case l.batches <- struct{}{}:
		case <-time.After(5 * time.Millisecond): // keeps the tree small however long a fault lasts
		}
	}
}

// awaitProgress waits for more batches than can have been under way.
func (l *load) awaitProgress(t *testing.T) {
	t.Helper()
	for range 20 {
		select {
		case <-l.batches:
		case <-time.After(client.Patience):
			t.Fatal("writes have stopped")
		}
	}
}

// expectEverywhere stops the load, and requires one tree on all members, with all that was acknowledged.
func (l *load) expectEverywhere(t *testing.T, members []*launch.Server) {
	t.Helper()
	l.stop()
	tree := commonTree(t, members)
	for _, path := range l.acknowledged {
		if string(tree[path].Data) != path {
			t.Fatalf("%s was acknowledged, and is now %+v", path, tree[path])
		}
	}
}

func commonTree(t *testing.T, members []*launch.Server) treedump.Tree {
	t.Helper()
	first := fetchWhenServed(t, members[0])
	for _, member := range members[1:] {
		if diff := treedump.Diff(first, fetchWhenServed(t, member)); diff != "" {
			t.Fatalf("%s and %s: %s", members[0].Addr, member.Addr, diff)
		}
	}
	return first
}

// withSession repeats work until no election interrupts it. Opening a session is a write, so the member is then up to date.
func withSession(t *testing.T, member *launch.Server, work func(*client.Conn) error) {
	t.Helper()
	for began := time.Now(); ; time.Sleep(10 * time.Millisecond) {
		c, err := client.Connect(member.Addr, client.NewSession())
		if err == nil {
			err = work(c)
			c.Close()
		}
		if err == nil {
			return
		} else if time.Since(began) > client.Patience {
			t.Fatalf("%s: %v", member.Addr, err)
		}
	}
}

func fetchWhenServed(t *testing.T, member *launch.Server) (tree treedump.Tree) {
	t.Helper()
	withSession(t, member, func(c *client.Conn) (err error) {
		tree, err = treedump.Walk(c.Do)
		return err
	})
	return tree
}

func TestNoAcknowledgedWriteIsLostToKillsAndPauses(t *testing.T) {
	t.Parallel()
	members := launch.Paddock(t).StartEnsemble(t, launch.EnsembleConfigs(t, 3, briskEnsemble))
	l := startLoad(t, members)
	launch.Disturb(t, members, func() { l.awaitProgress(t) })

	for _, member := range members {
		member.Kill()
	}
	for i, member := range members {
		members[i] = member.Respawn(t)
	}
	l.awaitProgress(t)
	l.expectEverywhere(t, members)
}

func TestLeaderHandsOverOnSIGTERM(t *testing.T) {
	t.Parallel()
	members := launch.Paddock(t).StartEnsemble(t, launch.EnsembleConfigs(t, 3, briskEnsemble.With("syncLimit=100")))
	l := startLoad(t, members)
	l.awaitProgress(t)
	i := launch.Find(t, members, "leader")
	leader, rest := members[i], slices.Delete(slices.Clone(members), i, i+1)
	leader.Stop(t)
	// A leader that only left would end its log as the leader.
	if log := leader.Log(t); !strings.Contains(log[strings.LastIndex(log, "role=leader"):], `msg="changed role"`) {
		t.Errorf("the leader led to the end:\n%s", log)
	}
	l.awaitProgress(t)
	l.expectEverywhere(t, rest)
}

func TestModesAndFollowerCounts(t *testing.T) {
	t.Parallel()
	configs := launch.EnsembleConfigs(t, 4, briskEnsemble.With("syncLimit=100"))
	for i := range configs {
		configs[i].Settings["server.4"] += ":observer"
	}
	members := launch.Paddock(t).StartEnsemble(t, configs)
	leader, observer := members[launch.Find(t, members, "leader")], members[3]
	followers := slices.DeleteFunc(slices.Clone(members[:3]), func(s *launch.Server) bool { return s == leader })
	for member, want := range map[*launch.Server]string{leader: "leader", followers[0]: "follower", followers[1]: "follower", observer: "observer"} {
		member.AwaitFigure(t, "zk_server_state", want)
		if member.Mode() != want {
			t.Errorf("srvr calls a %s %q", want, member.Mode())
		}
	}
	leader.AwaitFigure(t, "zk_followers", "3") // which counts observers, as ZooKeeper's did
	leader.AwaitFigure(t, "zk_synced_followers", "2")
	leader.AwaitFigure(t, "zk_synced_observers", "1")

	followers[0].Kill()
	leader.AwaitFigure(t, "zk_synced_followers", "1")
	c := client.Open(t, observer.Addr)
	c.Must(t, proto.Create("/seen", nil, wire.ModePersistent))

	// The observer makes no quorum with the leader.
	followers[1].Kill()
	must(t, c.AwaitClose())
	if mode := leader.Mode(); mode != "" {
		t.Errorf("one participant of three serves as %q", mode)
	}
}
