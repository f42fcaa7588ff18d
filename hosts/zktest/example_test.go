package zktest_test

import (
	"fmt"
	"io"
	"log"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/paddock-zk/paddock/hosts/zktest"
)

var anyone = zk.WorldACL(zk.PermAll)

// connect returns a client that has a session of 10 s.
func connect(addr string) *zk.Conn {
	conn, events, err := zk.Connect([]string{addr}, 10*time.Second, zk.WithLogger(log.New(io.Discard, "", 0)))
	check(err)
	for event := range events {
		if event.State == zk.StateHasSession {
			break
		}
	}
	return conn
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// In a test, zktest.Start(t) takes the place of New, the check and the Close.
func Example() {
	server, err := zktest.New(zktest.WithTree(map[string]string{"/app/config": "blue"}))
	check(err)
	defer server.Close()

	conn := connect(server.Addr())
	defer conn.Close()
	data, _, err := conn.Get("/app/config")
	fmt.Println(string(data), err)
	fmt.Println(server.Requests())
	// Output:
	// blue <nil>
	// [getData "/app/config"]
}

// A lock passes to the next in line when its holder's session ends.
func ExampleServer_ExpireSession() {
	server, err := zktest.New()
	check(err)
	defer server.Close()
	holder, waiter := connect(server.Addr()), connect(server.Addr())
	defer holder.Close()
	defer waiter.Close()

	check(zk.NewLock(holder, "/lock", anyone).Lock())
	locked := make(chan error)
	go func() { locked <- zk.NewLock(waiter, "/lock", anyone).Lock() }()

	server.ExpireSession(holder.SessionID())
	fmt.Println("the waiter has the lock:", <-locked == nil)
	// Output: the waiter has the lock: true
}

// A leader that is cut off loses its place once its timeout has passed, and no test has to sleep.
func ExampleServer_Advance() {
	server, err := zktest.New(zktest.WithManualClock())
	check(err)
	defer server.Close()
	leader, follower := connect(server.Addr()), connect(server.Addr())
	defer leader.Close()
	defer follower.Close()
	_, err = leader.Create("/leader", nil, zk.FlagEphemeral, anyone)
	check(err)

	resume := server.Stall(leader.SessionID())
	defer resume()
	for range 2 {
		server.Advance(6 * time.Second)
		leads, _, err := follower.Exists("/leader")
		fmt.Println(leads, err)
	}
	// Output:
	// true <nil>
	// false <nil>
}

// A client that loses its connection cannot tell whether its last write was applied.
func ExampleServer_LoseNextReply() {
	server, err := zktest.New()
	check(err)
	defer server.Close()
	conn, other := connect(server.Addr()), connect(server.Addr())
	defer conn.Close()
	defer other.Close()

	server.LoseNextReply("/order")
	_, err = conn.Create("/order", nil, 0, anyone)
	fmt.Println(err)
	exists, _, err := other.Exists("/order")
	fmt.Println(exists, err)
	// Output:
	// zk: connection closed
	// true <nil>
}

// What was acknowledged survives a power cut.
func ExampleServer_Crash() {
	server, err := zktest.New()
	check(err)
	defer server.Close()
	before := connect(server.Addr())
	_, err = before.Create("/kept", []byte("safe"), 0, anyone)
	check(err)
	before.Close()

	server.Crash()
	server.Restart()

	after := connect(server.Addr())
	defer after.Close()
	data, _, err := after.Get("/kept")
	fmt.Println(string(data), err)
	// Output: safe <nil>
}
