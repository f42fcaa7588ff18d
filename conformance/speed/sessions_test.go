//go:build bench && linux

package speed

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/conformance/internal/client"
	"github.com/paddock-zk/paddock/conformance/internal/launch"
	"github.com/paddock-zk/paddock/conformance/internal/proto"
	"github.com/paddock-zk/paddock/core/wire"
)

const watchesPerSession = 10

func watchedPaths(session int) (paths [][]byte) {
	for i := range watchesPerSession {
		paths = append(paths, fmt.Appendf(nil, "/absent/%d/%d", session, i))
	}
	return paths
}

// openWatching opens sessions that each set their watches. They are closed when the test ends.
func openWatching(t *testing.T, addr string, count int) []*client.Conn {
	sessions := make([]*client.Conn, count)
	for i := range sessions {
		sessions[i] = client.Open(t, addr)
		paths := watchedPaths(i)
		pipeline(t, sessions[i], len(paths), wire.NoNode, func(i int) proto.Request {
			return proto.Request{Op: wire.OpExists, Path: string(paths[i]), Watch: true}
		})
	}
	return sessions
}

// TestIdleSessions has 10,000 sessions with watches ping every ten seconds, as the Java client does with a timeout of 30.
func TestIdleSessions(t *testing.T) {
	const count, pingInterval, rounds = 10_000, 10 * time.Second, 2
	compare(t, launch.Paddock(t), launch.ZooKeeper39AtFullSpeed(t), func(t *testing.T, program launch.Program) (figures []figure) {
		t.Run(program.Name, func(t *testing.T) {
			server := start(t, program, 1)
			sessions := openWatching(t, server.addrs(), count)
			var began time.Time
			var used time.Duration
			for range rounds { // the last counts, so that the JVM has compiled its code
				began, used = time.Now(), server.cpu()
				for i, c := range sessions {
					time.Sleep(time.Until(began.Add(time.Duration(i) * pingInterval / count)))
					c.Must(t, proto.Request{Op: wire.OpPing})
				}
			}
			figures = []figure{{"% of a core", 100 * float64(server.cpu()-used) / float64(time.Since(began))}, {"resident MiB", residentMiB(server[0])}}
		})
		return figures
	})
}

// TestReconnect drops 5,000 connections. All then resume their sessions at once, and set their watches again.
func TestReconnect(t *testing.T) {
	compare(t, start(t, launch.Paddock(t), 1), warmZooKeeper(t, 1), func(t *testing.T, s side) []figure {
		sessions := openWatching(t, s.addrs(), 5000)
		for _, c := range sessions {
			c.Close()
		}
		var clients sync.WaitGroup
		var failures atomic.Int64
		elapsedMs := timed(func() {
			for i := range sessions {
				clients.Go(func() {
					if c := resume(s.addrs(), sessions[i].Session, watchedPaths(i)); c != nil {
						sessions[i] = c
					} else {
						sessions[i] = nil
						failures.Add(1)
					}
				})
			}
			clients.Wait()
		})
		for _, c := range sessions {
			if c != nil {
				hangUp(t, c)
			}
		}
		return []figure{{"ms until all are back", elapsedMs}, {"sessions lost", float64(failures.Load())}}
	})
}

// resume tries until the server answers. It returns nil if the session has expired.
func resume(addr string, session wire.ConnectResponse, paths [][]byte) *client.Conn {
	for ; ; time.Sleep(100 * time.Millisecond) {
		c, err := client.Connect(addr, client.Resume(session))
		if err != nil {
			continue
		}
		if c.Session.TimeoutMs == 0 {
			c.Close()
			return nil
		}
		if _, err := c.Do(proto.Request{Op: wire.OpSetWatches, Watches: &wire.SetWatches{Exist: paths}}); err == nil {
			return c
		}
		c.Close()
	}
}
