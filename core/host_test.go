package core_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/acl"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/fsbackend/fault"
	"github.com/paddock-zk/paddock/fsbackend/mem"
)

const sessionTimeoutMs = 6000

// A host drives an engine by hand: time and jobs move only when a test says so.
type host struct {
	*core.Engine
	t        testing.TB
	settings core.Settings
	disk     *mem.Fs
	faults   fault.Injector
	now      core.Time
	log      bytes.Buffer
	clients  []*client // by ConnID

	reportsAtOnce bool // drain does not report Sent late
}

func newHost(t testing.TB, edits ...func(*core.Settings)) *host {
	h := &host{t: t, settings: core.DefaultSettings(), now: core.Time{WallMs: 1_800_000_000_000}}
	h.settings.DataDir, h.settings.PreAllocKB = "/data", 16
	for _, edit := range edits {
		edit(&h.settings)
	}
	h.open(mem.New())
	return h
}

func (h *host) open(disk *mem.Fs) {
	h.t.Helper()
	h.disk = disk
	var err error
	h.Engine, err = core.Open(core.Options{Settings: h.settings, Fs: h.faults.Wrap(disk), Logger: slog.New(slog.NewTextHandler(&h.log, nil))})
	if err != nil {
		h.t.Fatal(err)
	}
	h.Tick(h.now)
}

func (h *host) crash() { h.open(h.disk.CrashLosingAll()) }

// drain hands the clients their output. It reports Sent late, as a host may, so that
// a connection that only Sent would resume stays stuck.
func (h *host) drain() {
	for more := true; more; {
		h.Drain(func(output core.Output) {
			c := h.clients[output.Conn]
			c.received, c.unsent = append(c.received, output.Data...), c.unsent+len(output.Data)
			c.closed, c.paused = output.Close, output.Paused
			if output.Discard {
				c.received, c.unsent = nil, 0
			}
		})
		more = false
		for _, c := range h.clients {
			if (c.unsent > core.OutputWindow/2 || (c.unsent > 0 && (c.paused || h.reportsAtOnce))) && !c.stalled {
				h.Sent(c.id, c.unsent, h.now)
				c.unsent, more = 0, true
			}
		}
	}
}

func (h *host) settle() {
	for h.drain(); h.Ready(core.Commits) || h.Ready(core.Background); h.drain() {
		h.Settle(h.now)
	}
}

// advance lets time pass. It runs no job.
func (h *host) advance(ms int64) {
	h.now = core.Time{WallMs: h.now.WallMs + ms, ElapsedMs: h.now.ElapsedMs + ms}
	h.Tick(h.now)
	h.drain()
}

func (h *host) wantLogged(parts ...string) {
	h.t.Helper()
	for line := range strings.Lines(h.log.String()) {
		if !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(line, part) }) {
			return
		}
	}
	h.t.Errorf("no line has all of %q:\n%s", parts, &h.log)
}

type client struct {
	*host
	id                      core.ConnID
	session                 wire.ConnectResponse
	lastXid                 int32
	received                []byte
	unsent                  int
	stalled, paused, closed bool
}

func (h *host) dial() *client {
	c := &client{host: h, id: core.ConnID(len(h.clients))}
	h.clients = append(h.clients, c)
	h.Connect(c.id, netip.MustParseAddrPort("192.0.2.1:4000"), h.now)
	return c
}

func (h *host) connect() *client { return h.resume(wire.ConnectResponse{}) }

func (h *host) resume(session wire.ConnectResponse) *client {
	c := h.dial()
	c.write(hello(session))
	h.settle()
	d := c.nextFrame()
	c.session = d.ConnectResponse()
	return c
}

func frame(body []byte) []byte { return append(wire.AppendInt32(nil, int32(len(body))), body...) }

func hello(session wire.ConnectResponse) []byte {
	return frame((&wire.ConnectRequest{TimeoutMs: sessionTimeoutMs, SessionID: session.SessionID, Password: session.Password}).Append(nil))
}

func (c *client) write(data []byte) {
	c.Receive(c.id, data, c.now)
	c.drain()
}

// A request is an opcode and an encoded body.
type request struct {
	op   wire.Op
	body []byte
}

func onPath(op wire.Op, path string, r wire.Request) request {
	r.Op, r.Path, r.ACL, r.Version = op, []byte(path), []byte(acl.Open), wire.AnyVersion
	return request{op, r.Append(nil)}
}

func create(path string, mode wire.CreateMode) request {
	op := map[wire.CreateMode]wire.Op{wire.ModeContainer: wire.OpCreateContainer, wire.ModeTTL: wire.OpCreateTTL}[mode]
	return onPath(max(op, wire.OpCreate), path, wire.Request{Mode: mode, TTL: 1500})
}

func setData(path string, size int) request {
	return onPath(wire.OpSetData, path, wire.Request{Data: make([]byte, size)})
}
func getData(path string) request { return onPath(wire.OpGetData, path, wire.Request{}) }
func watch(path string) request   { return onPath(wire.OpExists, path, wire.Request{Watch: true}) }
func remove(path string) request  { return onPath(wire.OpDelete, path, wire.Request{}) }

func auth(scheme string) request {
	return request{wire.OpAuth, (&wire.Auth{Scheme: scheme, Credentials: []byte("user:password")}).Append(nil)}
}

var ping, closeSession = request{op: wire.OpPing}, request{op: wire.OpCloseSession}

// encode numbers the requests, from 1 on each connection.
func (c *client) encode(requests ...request) (frames []byte) {
	for _, r := range requests {
		c.lastXid++
		frames = append(frames, frame(append(wire.AppendRequestHeader(nil, c.lastXid, r.op), r.body...))...)
	}
	return frames
}

func (c *client) send(requests ...request) { c.write(c.encode(requests...)) }

func (c *client) nextFrame() wire.Decoder {
	c.t.Helper()
	d := wire.NewDecoder(c.received)
	body := d.Buffer()
	if d.Failed() {
		c.t.Fatalf("connection %d has received no whole frame", c.id)
	}
	c.received = d.Rest()
	return wire.NewDecoder(body)
}

// want takes all that has arrived, and compares it with a list such as "NodeDeleted /a, OK, closed".
func (c *client) want(want string) {
	c.t.Helper()
	var got []string
	for len(c.received) > 0 {
		d := c.nextFrame()
		if header := d.ReplyHeader(); header.Xid != wire.XidNotification {
			got = append(got, header.Err.String())
		} else {
			event := d.Event()
			got = append(got, fmt.Sprintf("%v %s", event.Type, event.Path))
		}
	}
	if c.closed {
		got = append(got, "closed")
	}
	if strings.Join(got, ", ") != want {
		c.t.Fatalf("connection %d received %.300q, want %.300q", c.id, strings.Join(got, ", "), want)
	}
}

// do sends the requests, runs all jobs, and checks what arrives.
func (c *client) do(want string, requests ...request) {
	c.t.Helper()
	c.send(requests...)
	c.settle()
	c.want(want)
}
