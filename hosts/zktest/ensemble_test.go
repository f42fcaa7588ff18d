package zktest_test

import (
	"fmt"
	"io"
	"log"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/paddock-zk/paddock/hosts/zktest"
)

func startEnsemble(t *testing.T, size int, options ...zktest.Option) *zktest.Ensemble {
	t.Parallel()
	return zktest.StartEnsemble(t, size, append(options, zktest.WithLogger(slog.New(slog.NewTextHandler(t.Output(), nil))))...)
}

func join(t *testing.T, addrs ...string) *zk.Conn {
	conn, _, err := zk.Connect(addrs, 30*time.Second, zk.WithLogger(log.New(io.Discard, "", 0)))
	check(err)
	t.Cleanup(conn.Close)
	return conn
}

// persist repeats a request while it fails for want of a connection.
func persist(t *testing.T, request func() error) {
	t.Helper()
	for began := time.Now(); ; time.Sleep(10 * time.Millisecond) {
		err := request()
		if err == nil {
			return
		}
		if time.Since(began) > time.Minute || err == zk.ErrSessionExpired { //nolint:errorlint // the client never wraps
			t.Fatal(err)
		}
	}
}

func put(t *testing.T, conn *zk.Conn, path string, flags int32) {
	t.Helper()
	persist(t, func() error {
		if _, err := conn.Create(path, nil, flags, anyone); err != zk.ErrNodeExists { //nolint:errorlint // the client never wraps
			return err
		}
		return nil
	})
}

// wantEverywhere asks every member for the children of the root, but for /zookeeper.
func wantEverywhere(t *testing.T, members []*zktest.Member, want ...string) {
	t.Helper()
	for _, m := range members {
		conn := join(t, m.Addr())
		var children []string
		persist(t, func() (err error) {
			_, err = conn.Sync("/")
			if err == nil {
				children, _, err = conn.Children("/")
			}
			return err
		})
		slices.Sort(children)
		if !slices.Equal(children, append(want, "zookeeper")) {
			t.Errorf("member %d has %q, want %q", m.ID(), children, want)
		}
		conn.Close()
	}
}

// A session, and so a lock, outlives the leader that granted it.
func ExampleEnsemble() {
	ensemble, err := zktest.NewEnsemble(3) // in a test: zktest.StartEnsemble(t, 3)
	check(err)
	defer ensemble.Close()
	old := ensemble.Leader()
	holder := connect(old.Addr())
	defer holder.Close()
	_, err = holder.Create("/lock", nil, zk.FlagEphemeral, anyone)
	check(err)

	old.Crash()

	onlooker := connect(ensemble.Leader().Addr())
	defer onlooker.Close()
	_, stat, err := onlooker.Exists("/lock")
	fmt.Println(stat.EphemeralOwner == holder.SessionID(), err)
	// Output: true <nil>
}

func TestFailoverKeepsASessionItsEphemeralAndItsWatch(t *testing.T) {
	for name, lose := range map[string]func(*zktest.Ensemble, *zktest.Member){
		"stop":      func(_ *zktest.Ensemble, m *zktest.Member) { m.Stop() },
		"crash":     func(_ *zktest.Ensemble, m *zktest.Member) { m.Crash() },
		"partition": func(e *zktest.Ensemble, m *zktest.Member) { e.Partition(m) },
		"mute": func(e *zktest.Ensemble, m *zktest.Member) {
			for _, follower := range e.Followers() {
				e.PartitionOneWay(m, follower)
			}
		},
		"deaf": func(e *zktest.Ensemble, m *zktest.Member) {
			for _, follower := range e.Followers() {
				e.PartitionOneWay(follower, m)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			e := startEnsemble(t, 3)
			old, conn := e.Leader(), join(t, e.Addrs()...)
			put(t, conn, "/ephemeral", zk.FlagEphemeral)
			session := conn.SessionID()
			var created <-chan zk.Event
			persist(t, func() (err error) {
				_, _, created, err = conn.ExistsW("/later")
				return err
			})

			lose(e, old)
			if leader := e.Leader(); leader == nil || leader == old {
				t.Fatal("there is no new leader")
			}
			// Another client writes, since this one has a data race if it sends while it restores its watches.
			put(t, join(t, e.Leader().Addr()), "/later", 0)
			if event := <-created; event.Type != zk.EventNodeCreated || conn.SessionID() != session {
				t.Errorf("session %#x became %#x, and saw %+v", session, conn.SessionID(), event)
			}

			e.Heal()
			old.Restart()
			wantEverywhere(t, append(e.Followers(), e.Leader()), "ephemeral", "later")
		})
	}
}

func TestAPowerCutOfEveryMemberLosesNothing(t *testing.T) {
	e := startEnsemble(t, 5, zktest.WithTree(map[string]string{"/seeded": ""}))
	put(t, join(t, e.Followers()[0].Addr()), "/acknowledged", 0)
	for _, m := range e.Members() {
		m.Crash()
	}
	if e.Leader() != nil {
		t.Error("there is a leader, though nobody runs")
	}
	for _, m := range e.Members() {
		m.Restart()
	}
	if followers := e.Followers(); len(followers) != 4 {
		t.Errorf("there are %d followers", len(followers))
	}
	wantEverywhere(t, e.Members(), "acknowledged", "seeded")
}

func TestAWriteToAMinorityIsNeverAcknowledgedNorKept(t *testing.T) {
	e := startEnsemble(t, 3)
	old := e.Leader()
	conn := join(t, old.Addr())
	put(t, conn, "/before", 0)
	e.Partition(old)
	if _, err := conn.Create("/lost", nil, 0, anyone); err == nil {
		t.Error("a lone leader acknowledged a write")
	}
	put(t, join(t, e.Leader().Addr()), "/meanwhile", 0)
	e.Heal()
	e.Leader()
	wantEverywhere(t, e.Members(), "before", "meanwhile")
}

func TestAnExpiredSessionIsGoneFromEveryMember(t *testing.T) {
	e := startEnsemble(t, 3)
	conn := join(t, e.Followers()[0].Addr())
	put(t, conn, "/ephemeral", zk.FlagEphemeral)
	if session := conn.SessionID(); !e.ExpireSession(session) || e.ExpireSession(session) {
		t.Error("a session must expire once")
	}
	wantEverywhere(t, e.Members())
}

func TestAnEnsembleOfOne(t *testing.T) {
	e := startEnsemble(t, 1)
	put(t, join(t, e.ConnectString()), "/kept", 0)
	e.Leader().Restart()
	wantEverywhere(t, []*zktest.Member{e.Leader()}, "kept")
}

func TestEnsemblesThatCannotBe(t *testing.T) {
	if _, err := zktest.NewEnsemble(0); err == nil || !strings.Contains(err.Error(), "from 1 to 9") {
		t.Errorf("no members: %v", err)
	}
	if _, err := zktest.NewEnsemble(3, zktest.WithManualClock()); err == nil || !strings.Contains(err.Error(), "real time") {
		t.Errorf("a manual clock: %v", err)
	}
}
