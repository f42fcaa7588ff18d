package zktest_test

import (
	"encoding/binary"
	"io"
	"net"
	"os"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/core/wire"
)

// patience only turns a hang into a failure.
const patience = time.Minute

// A rawClient never pings or reconnects, and reads only when told to, so a test knows each byte that it sends.
type rawClient struct {
	*net.TCPConn
	t       *testing.T
	session wire.ConnectResponse
	xid     int32
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func dial(t *testing.T, addr string) *rawClient {
	t.Helper()
	socket, err := net.Dial("tcp", addr)
	must(t, err)
	t.Cleanup(func() { socket.Close() })
	must(t, socket.SetDeadline(time.Now().Add(patience)))
	return &rawClient{TCPConn: socket.(*net.TCPConn), t: t}
}

// open returns a client with a new session of 10 s.
func open(t *testing.T, addr string) *rawClient {
	t.Helper()
	return dial(t, addr).greet(wire.ConnectResponse{}).awaitSession()
}

func (c *rawClient) id() int64 { return c.session.SessionID }

func (c *rawClient) greet(session wire.ConnectResponse) *rawClient {
	c.write((&wire.ConnectRequest{TimeoutMs: 10_000, SessionID: session.SessionID, Password: session.Password}).Append(nil))
	return c
}

func (c *rawClient) awaitSession() *rawClient {
	c.session = c.read().ConnectResponse()
	return c
}

func (c *rawClient) write(body []byte) {
	c.t.Helper()
	_, err := c.Write(wire.AppendBuffer(nil, body))
	must(c.t, err)
}

func (c *rawClient) read() *wire.Decoder {
	c.t.Helper()
	var length uint32
	must(c.t, binary.Read(c, binary.BigEndian, &length))
	body := make([]byte, length)
	_, err := io.ReadFull(c, body)
	must(c.t, err)
	return new(wire.NewDecoder(body))
}

// send sends one request, or several as a multi.
func (c *rawClient) send(requests ...wire.Request) {
	c.xid++
	if len(requests) == 1 {
		c.write(requests[0].Append(wire.AppendRequestHeader(nil, c.xid, requests[0].Op)))
		return
	}
	body := wire.AppendRequestHeader(nil, c.xid, wire.OpMulti)
	for _, request := range requests {
		body = request.Append(wire.MultiHeader{Op: request.Op, Err: -1}.Append(body))
	}
	c.write(wire.AppendMultiEnd(body))
}

// expectReply requires the very next frame to answer the last request.
func (c *rawClient) expectReply(want wire.Code) *wire.Decoder {
	c.t.Helper()
	reply := c.read()
	if header := reply.ReplyHeader(); header.Xid != c.xid || header.Err != want {
		c.t.Fatalf("got %+v, want xid %d and %v", header, c.xid, want)
	}
	return reply
}

func (c *rawClient) expect(want wire.Code, requests ...wire.Request) *wire.Decoder {
	c.t.Helper()
	c.send(requests...)
	return c.expectReply(want)
}

func (c *rawClient) expectClose() {
	c.t.Helper()
	if rest, err := io.ReadAll(c); len(rest) > 0 || os.IsTimeout(err) {
		c.t.Fatalf("got %x and %v, want a close", rest, err)
	}
}

// expectSilence cannot fail on a slow machine, only miss a fault.
func (c *rawClient) expectSilence() {
	c.t.Helper()
	must(c.t, c.SetReadDeadline(time.Now().Add(30*time.Millisecond)))
	if n, err := c.Read(make([]byte, 1)); !os.IsTimeout(err) {
		c.t.Fatalf("got %d bytes and %v, want nothing", n, err)
	}
	must(c.t, c.SetReadDeadline(time.Now().Add(patience)))
}

func create(path string, mode wire.CreateMode) wire.Request {
	acl := wire.AppendACLs(nil, []wire.ACL{{Perms: wire.PermAll, Scheme: "world", ID: "anyone"}})
	request := wire.Request{Op: wire.OpCreate, Path: []byte(path), ACL: acl, Mode: mode}
	switch mode {
	case wire.ModeContainer:
		request.Op = wire.OpCreateContainer
	case wire.ModeTTL:
		request.Op, request.TTL = wire.OpCreateTTL, time.Second.Milliseconds()
	}
	return request
}

func get(path string) wire.Request { return wire.Request{Op: wire.OpGetData, Path: []byte(path)} }
