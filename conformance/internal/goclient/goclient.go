// Package goclient has what tests need around go-zookeeper/zk, a client that
// pings and reconnects as an application's would.
package goclient

import (
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/paddock-zk/paddock/conformance/internal/client"
)

// Conn is a client that closes when its test ends.
type Conn struct {
	*zk.Conn
	attached chan zk.Event
}

// Connect returns a client once it has a session.
func Connect(t testing.TB, addr string) *Conn {
	t.Helper()
	attached := make(chan zk.Event, 1)
	conn, _, err := zk.Connect([]string{addr}, 10*time.Minute, zk.WithLogger(silent{}), zk.WithEventCallback(func(event zk.Event) {
		if event.Type == zk.EventSession && event.State == zk.StateHasSession {
			select {
			case attached <- event:
			default:
			}
		}
	}))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	c := &Conn{Conn: conn, attached: attached}
	c.AwaitHandshake(t)
	return c
}

// AwaitHandshake waits until the client has connected once more.
func (c *Conn) AwaitHandshake(t testing.TB) {
	t.Helper()
	Expect(t, c.attached, zk.EventSession)
}

// Expect waits for the next event, which has to be of the given type.
func Expect(t testing.TB, events <-chan zk.Event, want zk.EventType) {
	t.Helper()
	select {
	case event := <-events:
		if event.Type != want {
			t.Fatalf("got %+v, want %v", event, want)
		}
	case <-time.After(client.Patience):
		t.Fatalf("no %v came", want)
	}
}

type silent struct{}

func (silent) Printf(string, ...any) {}
