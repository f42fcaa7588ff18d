package observing

import (
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/roster"
	"github.com/paddock-zk/paddock/core/snapshot"
	"github.com/paddock-zk/paddock/core/state"
	"github.com/paddock-zk/paddock/core/store"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/fsbackend/mem"
	"github.com/paddock-zk/paddock/hosts/replica"
	"github.com/paddock-zk/paddock/hosts/server"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func await(t *testing.T, what string, test func() bool) {
	t.Helper()
	for began := time.Now(); !test(); time.Sleep(5 * time.Millisecond) {
		if time.Since(began) > 2*time.Minute {
			t.Fatal("never: " + what)
		}
	}
}

const firstEpoch, storedSessions, longTimeoutMs = 1 << 32, 8, 3_600_000

// history returns ZooKeeper's first n transactions, which each create a node, and the state after them.
func history(n int) (payloads [][]byte, s *state.State) {
	s = state.New()
	for id := range int64(storedSessions) {
		s.Sessions[1+id] = longTimeoutMs
	}
	open := wire.AppendACLs(nil, []wire.ACL{{Perms: wire.PermAll, Scheme: "world", ID: "anyone"}})
	for i := 1; i <= n; i++ {
		t := txn.Txn{
			Header:  txn.Header{Session: 1, Zxid: firstEpoch + int64(i), Type: wire.OpCreate},
			Changes: []txn.Change{{Type: wire.OpCreate, Path: fmt.Append(nil, "/n", i), ACL: open, Version: int32(i)}},
		}
		_, _ = s.Apply(&t)
		t.Digest, t.HasDigest = s.Tree.Digest(), true
		payloads = append(payloads, t.Append(nil))
	}
	return payloads, s
}

// A mockLeader is ZooKeeper's, on the last server's quorum port. It has committed that many transactions.
type mockLeader struct {
	epoch     atomic.Int64
	committed int
	members   roster.Roster
	// turnedAway counts the observers that were told to truncate.
	turnedAway atomic.Int32
	tookWrite  atomic.Bool
	// lastGreeting, if set, makes it go down once it has answered a greeting, and is then closed.
	lastGreeting atomic.Pointer[chan struct{}]

	mu    sync.Mutex
	down  bool
	links []net.Conn
}

func (l *mockLeader) accept(listener net.Listener) {
	for {
		link, err := listener.Accept()
		if err != nil {
			return
		}
		l.mu.Lock()
		l.links = append(l.links, link)
		if l.down {
			link.Close()
		}
		l.mu.Unlock()
		go l.lead(link)
	}
}

func (l *mockLeader) setDown(down bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.down = down
	for _, link := range l.links {
		link.Close()
	}
}

func (l *mockLeader) lead(link net.Conn) {
	defer link.Close()
	const request, revalidate, sync, inform, newLeader, upToDate, diff, trunc, observerInfo, leaderInfo, ackEpoch = 1, 6, 7, 8, 10, 12, 13, 14, 16, 17, 18
	send := func(kind int32, zxid int64, data []byte) {
		_, _ = link.Write(wire.AppendInt32(wire.AppendBuffer(wire.AppendInt64(wire.AppendInt32(nil, kind), zxid), data), -1))
	}
	for header := make([]byte, 16); ; {
		_, err := io.ReadFull(link, header)
		d := wire.NewDecoder(header)
		kind, zxid, size := d.Int32(), d.Int64(), d.Int32()
		if err != nil || kind > ackEpoch { // a Paddock's handshake
			return
		}
		data := make([]byte, max(size, 0)+4)
		_, _ = io.ReadFull(link, data)
		switch has := int(zxid - firstEpoch); {
		case kind == observerInfo:
			send(leaderInfo, l.epoch.Load()<<32, nil)
			if gone := l.lastGreeting.Swap(nil); gone != nil {
				l.setDown(true)
				close(*gone)
			}
		case kind == ackEpoch && has > l.committed:
			l.turnedAway.Add(1)
			send(trunc, firstEpoch+int64(l.committed), nil)
		case kind == ackEpoch:
			send(diff, 0, nil)
			payloads, _ := history(l.committed)
			for _, payload := range payloads[has:] {
				send(inform, txn.PeekZxid(payload), payload)
			}
			send(newLeader, l.epoch.Load()<<32, []byte(l.members.String()))
			send(upToDate, -1, nil)
		case kind == revalidate:
			send(revalidate, 0, append(data[:8], 1))
		case kind == request && wire.Op(data[15]) == wire.OpSync:
			send(sync, 0, nil)
		case kind == request: // a write, which it never commits
			l.tookWrite.Store(true)
			_, _ = io.Copy(io.Discard, link)
		}
	}
}

// startMockEnsemble has every port taken until all are chosen.
func startMockEnsemble(t *testing.T, size, committed int) *mockLeader {
	var lines []string
	var listener net.Listener
	for id := 1; id <= size; id++ {
		var err error
		listener, err = net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		election, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		defer election.Close()
		if id < size {
			defer listener.Close()
		}
		lines = append(lines, fmt.Sprintf("server.%d=%s:%d", id, listener.Addr(), election.Addr().(*net.TCPAddr).Port))
	}
	members, err := roster.Parse(strings.Join(lines, "\n"))
	must(t, err)
	l := &mockLeader{committed: committed, members: members}
	l.epoch.Store(1)
	go l.accept(listener)
	t.Cleanup(func() {
		listener.Close()
		l.setDown(true)
	})
	return l
}

func zooKeepersDirectory(t *testing.T, logged int) *mem.Fs {
	fs := mem.New()
	dir := store.NewDir(fs, "/data", "")
	must(t, dir.Create(true))
	_, s := history(logged)
	must(t, dir.WriteSnapshot(s, snapshot.Format{}))
	must(t, dir.WriteEpoch(store.AcceptedEpochName, 1))
	must(t, dir.WriteEpoch(store.CurrentEpochName, 1))
	return fs
}

func (l *mockLeader) swapIn(t *testing.T, id roster.ID, fs *mem.Fs) *Member {
	settings := core.DefaultSettings()
	settings.DataDir, settings.TickMs, settings.PreAllocKB = "/data", 2000, 4
	settings.MaxSessionTimeoutMs = longTimeoutMs
	others := Ensemble{ID: id, InitLimit: 600, SyncLimit: 60}
	for _, s := range l.members.Servers {
		if s.ID != id {
			others.Addresses = append(others.Addresses, s.PeerAddr())
		}
	}
	m, err := StartMember(replica.Options{
		Server:   server.Options{Settings: settings, Fs: fs},
		Ensemble: replica.Ensemble{ID: id, Roster: l.members, InitLimit: 60, SyncLimit: 60},
	}, others)
	must(t, err)
	t.Cleanup(func() { must(t, m.Close()) })
	return m
}

func observes(m *Member) bool { return m.Report(0).Mode == "observer" }

func inRaft(m *Member) bool {
	mode := m.Report(0).Mode
	return mode == "leader" || mode == "follower"
}

// The last member to be swapped has logged a write, which ZooKeeper may have acknowledged, and of which no observer has been told.
func TestMajorityTakesOverWithTheLatestHistory(t *testing.T) {
	const committed, logged = 4, 5
	for _, size := range []int{3, 5} {
		t.Run(fmt.Sprint(size, " members"), func(t *testing.T) {
			leader := startMockEnsemble(t, size, committed)
			var members []*Member
			for id := 1; id <= size/2; id++ {
				m := leader.swapIn(t, roster.ID(id), zooKeepersDirectory(t, id))
				await(t, "a minority observes", func() bool { return observes(m) && m.Report(0).Zxid == firstEpoch+committed })
				members = append(members, m)
			}
			lastDisk := zooKeepersDirectory(t, logged)
			last := leader.swapIn(t, roster.ID(size/2+1), lastDisk)
			await(t, "the last one keeps its write, and tries again", func() bool { return leader.turnedAway.Load() >= 2 })
			if inRaft(last) || observes(last) || !observes(members[0]) {
				t.Fatal("while ZooKeeper still leads, the last one serves or the first does not observe")
			}

			leader.setDown(true)
			_, want := history(logged)
			expectAll := func() {
				for _, m := range append(members, last) {
					await(t, "the majority has an ensemble", func() bool { return inRaft(m) })
					if got := m.Report(0).NodeCount - 1; got != want.Tree.Len() {
						t.Fatalf("a member has %d nodes, and not %d", got, want.Tree.Len())
					}
				}
			}
			expectAll()

			// Whatever answers as ZooKeeper from now on, a member that has joined does not give its data up to it.
			leader.epoch.Store(9)
			leader.setDown(false)
			must(t, last.Close())
			last = leader.swapIn(t, roster.ID(size/2+1), lastDisk)
			expectAll()
			if epoch := last.Report(0).Member.Term; epoch == 9 {
				t.Error("it has observed ZooKeeper again")
			}
		})
	}
}

func TestMajorityBeginsAtOnceWithoutZooKeeper(t *testing.T) {
	leader := startMockEnsemble(t, 3, 0)
	leader.setDown(true)
	first, second := leader.swapIn(t, 1, zooKeepersDirectory(t, 1)), leader.swapIn(t, 2, zooKeepersDirectory(t, 2))
	await(t, "they have an ensemble", func() bool { return inRaft(first) && inRaft(second) })
}

// A pod's old address, or a host that is down, gives no answer at all.
func TestSilentAddressDoesNotDelayTheMajority(t *testing.T) {
	leader, gone := startMockEnsemble(t, 5, 1), make(chan struct{})
	silent, err := net.Listen("tcp", leader.members.Servers[3].PeerAddr())
	must(t, err)
	defer silent.Close()
	leader.lastGreeting.Store(&gone)
	members := []*Member{leader.swapIn(t, 1, zooKeepersDirectory(t, 1))}
	first := members[0].server()
	<-gone
	await(t, "it tries to observe the leader that has gone", func() bool { return members[0].server() != first })
	members = append(members, leader.swapIn(t, 2, zooKeepersDirectory(t, 1)), leader.swapIn(t, 3, zooKeepersDirectory(t, 1)))
	for _, m := range members {
		await(t, "the majority has an ensemble", func() bool { return inRaft(m) })
	}
}
