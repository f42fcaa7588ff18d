package scenario

import (
	"testing"

	"github.com/paddock-zk/paddock/conformance/internal/client"
	"github.com/paddock-zk/paddock/conformance/internal/proto"
	"github.com/paddock-zk/paddock/core/wire"
)

func sessionExpiry(t *testing.T, addr string) {
	owner, watcher := client.Open(t, addr), client.Open(t, addr)
	owner.Must(t, proto.Create("/expiring", nil, wire.ModeEphemeral))
	watcher.Must(t, proto.Request{Op: wire.OpExists, Path: "/expiring", Watch: true})

	// The timeout is shortened only now, so that a slow machine cannot end the session early.
	brief := client.Resume(owner.Session)
	brief.TimeoutMs = minTimeoutMs
	must(t, owner.HangUp())
	silent := client.MustConnect(t, addr, brief)

	expectDeleted(t, watcher, "/expiring")
	must(t, silent.AwaitClose())
	if got := client.MustConnect(t, addr, brief).Session; got.TimeoutMs != 0 {
		t.Errorf("the expired session was resumed: %+v", got)
	}
}

func reaper(t *testing.T, addr string) {
	withTTL := func(path string, ms int64) proto.Request {
		request := proto.Create(path, nil, wire.ModeTTL)
		request.TTL = ms
		return request
	}
	c, watcher := client.Open(t, addr), client.Open(t, addr)
	kept := []proto.Request{
		proto.Create("/unused", nil, wire.ModeContainer),
		proto.Create("/occupied", nil, wire.ModeContainer), proto.Create("/occupied/child", nil, wire.ModePersistent),
		withTTL("/lapsed", 1), proto.Create("/lapsed/child", nil, wire.ModePersistent),
		withTTL("/young", 3_600_000),
	}
	c.Must(t, proto.Request{Op: wire.OpMulti, Items: kept})

	// The container can go only in a later pass than its child, so every node above has been looked at by then.
	watcher.Must(t, proto.Request{Op: wire.OpAddWatch, Path: "/reaped", Kind: wire.AddWatchRecursive})
	c.Must(t, proto.Request{Op: wire.OpMulti, Items: []proto.Request{
		proto.Create("/reaped", nil, wire.ModeContainer), withTTL("/reaped/child", 1),
	}})
	expectDeleted(t, watcher, "/reaped/child")
	expectDeleted(t, watcher, "/reaped")
	for _, node := range kept {
		c.Must(t, proto.Request{Op: wire.OpExists, Path: node.Path})
	}
}

// expectDeleted waits for the next deletion that c watches.
func expectDeleted(t *testing.T, c *client.Conn, path string) {
	t.Helper()
	for {
		event, err := c.Receive()
		must(t, err)
		if event.Event != wire.NodeDeleted {
			continue
		}
		if event.Path != path {
			t.Fatalf("got %v, want %s to be deleted", event, path)
		}
		return
	}
}
