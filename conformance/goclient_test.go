package conformance

import (
	"errors"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/paddock-zk/paddock/conformance/internal/goclient"
	"github.com/paddock-zk/paddock/conformance/internal/launch"
)

var openACL = zk.WorldACL(zk.PermAll)

func TestGoClient(t *testing.T) {
	t.Parallel()
	for _, deployment := range launch.Deployments() {
		t.Run(deployment.Name, func(t *testing.T) {
			addr := deployment.Start(t, launch.Config{}.With("preAllocSize=256", "extendedTypesEnabled=true"))
			t.Run("nodes", func(t *testing.T) { goClientNodes(t, addr) })
			t.Run("watches", func(t *testing.T) { goClientWatches(t, addr) })
			t.Run("ACLs", func(t *testing.T) { goClientACLs(t, addr) })
			t.Run("lock", func(t *testing.T) { goClientLock(t, addr) })
		})
	}
}

func goClientNodes(t *testing.T, addr string) {
	conn := goclient.Connect(t, addr)
	_, err := conn.Create("/nodes", []byte("one"), 0, openACL)
	must(t, err)
	_, err = conn.CreateContainer("/nodes/box", nil, zk.FlagContainer, openACL)
	must(t, err)
	_, err = conn.CreateTTL("/nodes/lease", nil, zk.FlagTTL, openACL, time.Hour)
	must(t, err)
	_, err = conn.Multi(
		&zk.CheckVersionRequest{Path: "/nodes", Version: 0},
		&zk.CreateRequest{Path: "/nodes/job-", Acl: openACL, Flags: zk.FlagSequence},
		&zk.SetDataRequest{Path: "/nodes", Data: []byte("two"), Version: 0})
	must(t, err)
	_, err = conn.Multi(&zk.DeleteRequest{Path: "/nodes/box", Version: -1}, &zk.CheckVersionRequest{Path: "/nodes", Version: 0})
	expectError(t, err, zk.ErrBadVersion)
	expectError(t, conn.Delete("/nodes", -1), zk.ErrNotEmpty)
	_, err = conn.Sync("/nodes")
	must(t, err)

	data, stat, err := conn.Get("/nodes")
	must(t, err)
	children, _, err := conn.Children("/nodes")
	must(t, err)
	slices.Sort(children)
	if string(data) != "two" || stat.Version != 1 || !slices.Equal(children, []string{"box", "job-0000000002", "lease"}) {
		t.Errorf("got %q at version %d with children %q", data, stat.Version, children)
	}
}

func goClientWatches(t *testing.T, addr string) {
	watcher, owner := goclient.Connect(t, addr), goclient.Connect(t, addr)
	_, _, created, err := watcher.ExistsW("/member")
	must(t, err)
	_, err = owner.Create("/member", nil, zk.FlagEphemeral, openACL)
	must(t, err)
	goclient.Expect(t, created, zk.EventNodeCreated)

	_, _, changed, err := watcher.GetW("/member")
	must(t, err)
	_, err = owner.Set("/member", []byte("ready"), -1)
	must(t, err)
	goclient.Expect(t, changed, zk.EventNodeDataChanged)

	_, _, left, err := watcher.ChildrenW("/")
	must(t, err)
	owner.Close()
	goclient.Expect(t, left, zk.EventNodeChildrenChanged)
	_, _, err = watcher.Get("/member")
	expectError(t, err, zk.ErrNoNode)
}

func goClientACLs(t *testing.T, addr string) {
	conn := goclient.Connect(t, addr)
	want := zk.DigestACL(zk.PermAll, "alice", "secret")
	_, err := conn.Create("/private", nil, 0, want)
	must(t, err)
	_, _, err = conn.GetACL("/private")
	expectError(t, err, zk.ErrNoAuth)
	must(t, conn.AddAuth("digest", []byte("alice:secret")))
	got, _, err := conn.GetACL("/private")
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v, want %v", got, err, want)
	}
}

// goClientLock counts with unconditional writes, so only the lock keeps an increment from being lost.
func goClientLock(t *testing.T, addr string) {
	const clients, rounds = 4, 10
	reader := goclient.Connect(t, addr)
	_, err := reader.Create("/counter", []byte("0"), 0, openACL)
	must(t, err)
	var running sync.WaitGroup
	for range clients {
		conn := goclient.Connect(t, addr)
		running.Go(func() {
			defer conn.Close() // frees the lock after a failure
			for range rounds {
				if err := increment(conn.Conn); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	running.Wait()
	if data, _, err := reader.Get("/counter"); err != nil || string(data) != strconv.Itoa(clients*rounds) {
		t.Errorf("the counter is %q (%v), want %d", data, err, clients*rounds)
	}
}

func increment(conn *zk.Conn) error {
	lock := zk.NewLock(conn, "/lock", openACL)
	if err := lock.Lock(); err != nil {
		return err
	}
	data, _, err := conn.Get("/counter")
	if err != nil {
		return err
	}
	count, err := strconv.Atoi(string(data))
	if err != nil {
		return err
	}
	_, err = conn.Set("/counter", []byte(strconv.Itoa(count+1)), -1)
	return errors.Join(err, lock.Unlock())
}

func expectError(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
