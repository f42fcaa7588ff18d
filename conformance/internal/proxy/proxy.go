// Package proxy stands between the members of an ensemble, on loopback, to slow and cut their links.
//
// Each member has one proxy, which all the others call. It learns who calls from the handshake,
// so the links must not be encrypted. A cut link holds its bytes until it heals, as TCP does.
package proxy

import (
	"net"
	"regexp"
	"strconv"
	"sync"
	"testing"
	"time"
)

const (
	packetBytes = 16 << 10
	// packetsInFlight is far more than any link here carries in one delay.
	packetsInFlight = 4096
	// readAhead keeps a late wake-up from leaving a link idle.
	readAhead = 50 * time.Millisecond
	healPoll  = 20 * time.Millisecond
)

var callerInHandshake = regexp.MustCompile(`"id":(\d+),`)

// A Route is one direction between two members, by their ids. A caller that is a ZooKeeper has the id 0.
type Route struct{ From, To int }

// A Condition is the state of a route. The zero value is healthy.
type Condition struct {
	Cut            bool
	BytesPerSecond int
	Delay          time.Duration
}

// A Network is the proxies of one ensemble. They end with the test.
type Network struct {
	t          testing.TB
	goroutines sync.WaitGroup

	mu         sync.Mutex
	conditions map[Route]Condition
	bytesTo    map[int]int
}

// New returns a healthy network.
func New(t testing.TB) *Network {
	n := &Network{t: t, conditions: map[Route]Condition{}, bytesTo: map[int]int{}}
	t.Cleanup(n.goroutines.Wait)
	return n
}

// Set changes a route, for its open connections too.
func (n *Network) Set(route Route, condition Condition) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.conditions[route] = condition
}

// Heal makes every route healthy.
func (n *Network) Heal() {
	n.mu.Lock()
	defer n.mu.Unlock()
	clear(n.conditions)
}

// BytesTo returns how much all the others have sent to a member.
func (n *Network) BytesTo(id int) int {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.bytesTo[id]
}

// Listen starts the proxy of the member whose peer address is target, and returns the proxy's port.
func (n *Network) Listen(id int, target string) (port int) {
	n.t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		n.t.Fatal(err)
	}
	n.t.Cleanup(func() { _ = listener.Close() }) // which ends the loop
	n.goroutines.Go(func() {
		for {
			caller, err := listener.Accept()
			if err != nil {
				return
			}
			n.goroutines.Go(func() { n.connect(caller, id, target) })
		}
	})
	return listener.Addr().(*net.TCPAddr).Port
}

func (n *Network) connect(caller net.Conn, id int, target string) {
	callee, err := net.Dial("tcp", target)
	if err != nil {
		_ = caller.Close() // the member is down
		return
	}
	c := &connection{Network: n, calleeID: id}
	n.goroutines.Go(func() { c.carry(callee, caller, false) })
	c.carry(caller, callee, true)
}

type connection struct {
	*Network
	calleeID int
	// Under mu. Until the caller has named itself, nothing is held up.
	callerID  int
	handshake []byte
}

type packet struct {
	data      []byte // nil is the end of the stream
	arrivesAt time.Time
}

// count notes bytes that were read, and returns the condition of their route.
func (c *connection) count(data []byte, toCallee bool) Condition {
	c.mu.Lock()
	defer c.mu.Unlock()
	if toCallee && c.callerID == 0 && len(c.handshake) < packetBytes {
		c.handshake = append(c.handshake, data...)
		if match := callerInHandshake.FindSubmatch(c.handshake); match != nil {
			c.callerID, _ = strconv.Atoi(string(match[1])) // they are digits
		}
	}
	route := Route{From: c.calleeID, To: c.callerID}
	if toCallee {
		route = Route{From: c.callerID, To: c.calleeID}
	}
	c.bytesTo[route.To] += len(data)
	return c.conditions[route]
}

// carry moves one direction's bytes. It ends when from does, and then closes to.
func (c *connection) carry(from, to net.Conn, toCallee bool) {
	packets := make(chan packet, packetsInFlight)
	c.goroutines.Go(func() { c.deliver(packets, to, toCallee) })
	defer close(packets)
	var freeAt time.Time
	for buffer := make([]byte, packetBytes); ; {
		size, err := from.Read(buffer)
		if err != nil {
			packets <- packet{}
			return
		}
		condition := c.count(buffer[:size], toCallee)
		if now := time.Now(); freeAt.Before(now) {
			freeAt = now
		}
		if condition.BytesPerSecond > 0 {
			freeAt = freeAt.Add(time.Duration(size) * time.Second / time.Duration(condition.BytesPerSecond))
		}
		packets <- packet{data: append([]byte(nil), buffer[:size]...), arrivesAt: freeAt.Add(condition.Delay)}
		time.Sleep(time.Until(freeAt) - readAhead)
	}
}

func (c *connection) deliver(packets <-chan packet, to net.Conn, toCallee bool) {
	for p := range packets {
		time.Sleep(time.Until(p.arrivesAt))
		for c.count(nil, toCallee).Cut && c.t.Context().Err() == nil {
			time.Sleep(healPoll)
		}
		_, _ = to.Write(p.data) // if that end has gone, the other direction's read finds out
	}
	_ = to.Close() // nothing is buffered
}
