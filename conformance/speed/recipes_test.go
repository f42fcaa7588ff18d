//go:build bench && linux

package speed

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/conformance/internal/client"
	"github.com/paddock-zk/paddock/conformance/internal/proto"
	"github.com/paddock-zk/paddock/core/wire"
)

// recipes are the loads that are not a stream of like requests. Each cleans up after itself.
var recipes = map[string]func(t *testing.T, addr string) []figure{
	"wake5000Watchers": wakeWatchers, "millionWatches": millionWatches, "lockOf32": contendedLock, "100000Ephemerals": manyEphemerals,
}

func newParent(t *testing.T, c *client.Conn) string {
	path := fmt.Sprintf("/%08x", rand.Uint32())
	c.Must(t, proto.Create(path, nil, wire.ModeContainer))
	return path
}

// pipeline sends n requests, a thousand at a time, which must all get that code.
func pipeline(t *testing.T, c *client.Conn, n int, code wire.Code, request func(i int) proto.Request) {
	for i := 0; i < n; {
		var batch []proto.Request
		for ; i < n && len(batch) < 1000; i++ {
			batch = append(batch, request(i))
		}
		for _, reply := range must(c.Do(batch...)) {
			if reply.Code() != code {
				t.Fatalf("got %v, want %v", reply, code)
			}
		}
	}
}

func timed(action func()) float64 {
	start := time.Now()
	action()
	return ms(time.Since(start))
}

func hangUp(t *testing.T, c *client.Conn) {
	c.Must(t, proto.Request{Op: wire.OpCloseSession})
	c.Close()
}

func wakeWatchers(t *testing.T, addr string) []figure {
	writer := client.Open(t, addr)
	path := newParent(t, writer)
	watchers := make([]*client.Conn, 5000)
	for i := range watchers {
		watchers[i] = client.Open(t, addr)
		defer hangUp(t, watchers[i])
		watchers[i].Must(t, proto.Request{Op: wire.OpExists, Path: path, Watch: true})
	}
	return []figure{{"ms to wake all", timed(func() {
		writer.Must(t, proto.Request{Op: wire.OpDelete, Path: path, Version: wire.AnyVersion})
		for _, watcher := range watchers {
			if event := must(watcher.Receive()); event.Event != wire.NodeDeleted {
				t.Fatalf("got %v", event)
			}
		}
	})}}
}

func millionWatches(t *testing.T, addr string) []figure {
	c := client.Open(t, addr)
	defer hangUp(t, c)
	return []figure{{"ms to set them", timed(func() {
		pipeline(t, c, 1_000_000, wire.NoNode, func(i int) proto.Request {
			return proto.Request{Op: wire.OpExists, Path: fmt.Sprint("/absent/", i), Watch: true}
		})
	})}}
}

func manyEphemerals(t *testing.T, addr string) []figure {
	c := client.Open(t, addr)
	parent := newParent(t, c)
	pipeline(t, c, 100_000, wire.OK, func(i int) proto.Request { return proto.Create(fmt.Sprint(parent, "/", i), nil, wire.ModeEphemeral) })
	return []figure{
		{"ms to list them", timed(func() { c.Must(t, proto.Request{Op: wire.OpGetChildren, Path: parent}) })},
		{"ms to close", timed(func() { hangUp(t, c) })},
	}
}

// contendedLock is the usual recipe: make a sequential node, and wait for the one before it to go.
func contendedLock(t *testing.T, addr string) []figure {
	parent := newParent(t, client.Open(t, addr))
	client.Open(t, addr).Must(t, proto.Create(parent+"/keeper", nil, wire.ModeEphemeral)) // from the reaper; it sorts last
	var taken atomic.Int64
	var contenders sync.WaitGroup
	until := time.Now().Add(*seconds)
	do := func(c *client.Conn, request proto.Request) proto.Reply { return must(c.Do(request))[0] }
	elapsedMs := timed(func() {
		for range 32 {
			c := client.Open(t, addr)
			contenders.Go(func() {
				for ; time.Now().Before(until); taken.Add(1) {
					own := do(c, proto.Create(parent+"/", nil, wire.ModeEphemeralSequential)).Path
					for {
						queue := slices.Sorted(slices.Values(do(c, proto.Request{Op: wire.OpGetChildren, Path: parent}).Names))
						place := slices.Index(queue, own[len(parent)+1:])
						if place == 0 {
							break
						}
						if do(c, proto.Request{Op: wire.OpGetData, Path: parent + "/" + queue[place-1], Watch: true}).Err == wire.OK {
							must(c.Receive())
						}
					}
					do(c, proto.Request{Op: wire.OpDelete, Path: own, Version: wire.AnyVersion})
				}
			})
		}
		contenders.Wait()
	})
	return []figure{{"acquisitions/s", 1000 * float64(taken.Load()) / elapsedMs}}
}
