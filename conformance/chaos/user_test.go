//go:build chaos && unix

package chaos

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/paddock-zk/paddock/conformance/internal/client"
	"github.com/paddock-zk/paddock/conformance/internal/proto"
	"github.com/paddock-zk/paddock/core/wire"
)

const (
	userCount = 6
	keyCount  = 3
	// A user waits up to userGap between requests, which keeps the load light.
	userGap = 100 * time.Millisecond
	// replyTimeout is when a client gives up on a member.
	replyTimeout     = 3 * time.Second
	sessionTimeoutMs = 10_000
	// ballastBytes make a snapshot take seconds on a slow link.
	ballastBytes = 500_000
)

func keyPath(key int) string { return fmt.Sprintf("/key-%d", key) }

func syncRequest() proto.Request { return proto.Request{Op: wire.OpSync, Path: "/"} }

func (r *round) createNodes() {
	r.awaitServing()
	nodes := map[string][]byte{"/ballast": make([]byte, ballastBytes)}
	for key := range keyCount {
		nodes[keyPath(key)] = nil
	}
	for path, data := range nodes {
		r.await("the first nodes", func() bool {
			addr := r.members[0].addr()
			return succeeds(addr, proto.Request{Op: wire.OpExists, Path: path}) || succeeds(addr, proto.Create(path, data, wire.ModePersistent))
		})
	}
}

// connect is client.Connect for a member that may be paused.
func connect(addr string, request wire.ConnectRequest) (*client.Conn, error) {
	c, err := client.Dial(addr)
	if err != nil {
		return nil, err
	}
	defer time.AfterFunc(replyTimeout, c.Close).Stop()
	if err := c.Handshake(request); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func do(c *client.Conn, requests ...proto.Request) ([]proto.Reply, error) {
	defer time.AfterFunc(replyTimeout, c.Close).Stop()
	return c.Do(requests...)
}

// succeeds sends a request in a session of its own.
func succeeds(addr string, request proto.Request) bool {
	c, err := connect(addr, client.NewSession())
	if err != nil {
		return false
	}
	defer c.Close()
	replies, err := do(c, request)
	return err == nil && replies[0].Code() == wire.OK
}

// A user is a client with one request at a time. It keeps its connection for as long as that works, and its session too.
type user struct {
	id      int
	random  *rand.Rand
	addrs   []string
	history *history

	conn      *client.Conn
	handshake wire.ConnectRequest
	// versions are the latest that the session has seen.
	versions [keyCount]int32
	writes   int
	refusals int
}

func newUser(r *round, id int) *user {
	u := &user{id: id, random: rand.New(rand.NewPCG(r.seed, uint64(id)+1)), history: &r.history}
	for _, m := range r.machines {
		u.addrs = append(u.addrs, m.addr())
	}
	u.forgetSession()
	return u
}

func (u *user) forgetSession() {
	u.handshake, u.versions, u.refusals = client.NewSession(), [keyCount]int32{}, 0
	u.handshake.TimeoutMs = sessionTimeoutMs
}

func (u *user) work(ctx context.Context) {
	defer u.hangUp()
	for ctx.Err() == nil {
		time.Sleep(time.Duration(u.random.Int64N(int64(userGap))))
		switch {
		case u.conn == nil:
			u.connect()
		case u.random.IntN(200) == 0:
			u.hangUp()
		default:
			u.act()
		}
	}
}

func (u *user) connect() {
	c, err := connect(pick(u.random, u.addrs...), u.handshake)
	switch {
	case err != nil:
		// An ensemble that has lost writes turns away all who have seen them. New sessions show what it serves instead.
		const maxRefusals = 100
		u.refusals++
		if u.refusals > maxRefusals {
			u.forgetSession()
		}
	case c.Session.TimeoutMs == 0:
		c.Close()
		u.forgetSession()
	default:
		u.conn, u.refusals = c, 0
		u.handshake.SessionID, u.handshake.Password = c.Session.SessionID, c.Session.Password
	}
}

func (u *user) hangUp() {
	if u.conn != nil {
		u.conn.Close()
		u.conn = nil
	}
}

func (u *user) act() {
	op := operation{user: u.id, kind: pick(u.random, write, conditionalWrite, syncedRead, localRead), key: u.random.IntN(keyCount)}
	op.seenVersion = u.versions[op.key]
	if op.isWrite() {
		u.writes++
		op.value = fmt.Sprintf("%d-%d", u.id, u.writes)
	}
	op.sentAt = u.history.now()
	replies, err := do(u.conn, op.requests()...)
	if err != nil {
		u.hangUp()
	} else {
		op.take(replies, u.history.now())
		u.handshake.LastZxidSeen = max(u.handshake.LastZxidSeen, replies[len(replies)-1].Zxid)
		u.versions[op.key] = max(op.seenVersion, op.version)
	}
	u.history.add(op)
}
