package scenario

import (
	"bytes"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/paddock-zk/paddock/conformance/internal/client"
	"github.com/paddock-zk/paddock/conformance/internal/proto"
	"github.com/paddock-zk/paddock/core/wire"
)

var ping = proto.Request{Op: wire.OpPing}

func grantedHandshakes(t *testing.T, addr string) {
	lastZxid := client.Open(t, addr).Must(t, ping).Zxid
	zeros := make([]byte, wire.PasswordSize)
	for name, c := range map[string]struct {
		request   wire.ConnectRequest
		timeoutMs int32
	}{
		"no read-only flag": {wire.ConnectRequest{TimeoutMs: 60_001, Password: zeros}, 60_001},
		"read-only allowed": {wire.ConnectRequest{TimeoutMs: 60_000, Password: zeros, HasReadOnly: true, ReadOnly: true}, 60_000},
		"null password":     {wire.ConnectRequest{TimeoutMs: 60_000, HasReadOnly: true}, 60_000},
		"short password":    {wire.ConnectRequest{TimeoutMs: 60_000, Password: []byte("x")}, 60_000},
		"current zxid":      {wire.ConnectRequest{TimeoutMs: 60_000, Password: zeros, LastZxidSeen: lastZxid}, 60_000},
		"negative zxid":     {wire.ConnectRequest{TimeoutMs: 60_000, Password: zeros, LastZxidSeen: -1}, 60_000},
		"huge timeout":      {wire.ConnectRequest{TimeoutMs: 1<<31 - 1, Password: zeros}, MaxTimeoutMs},
	} {
		got := client.MustConnect(t, addr, c.request).Session
		want := wire.ConnectResponse{
			TimeoutMs: c.timeoutMs, SessionID: got.SessionID, Password: got.Password, HasReadOnly: c.request.HasReadOnly,
		}
		if !cmp.Equal(got, want) || got.SessionID == 0 || len(got.Password) != len(zeros) || bytes.Equal(got.Password, zeros) {
			t.Errorf("%s: got %+v, want %+v with an id and a password", name, got, want)
		}
	}
	// A resume is answered at once, so unlike a new session it cannot expire while it waits for the disk.
	for _, timeoutMs := range []int32{-1, 0, minTimeoutMs - 1} {
		request := client.Resume(client.Open(t, addr).Session)
		request.TimeoutMs = timeoutMs
		if got := client.MustConnect(t, addr, request).Session.TimeoutMs; got != minTimeoutMs {
			t.Errorf("asked for %d ms and got %d, want %d", timeoutMs, got, minTimeoutMs)
		}
	}
}

func refusedSessions(t *testing.T, addr string) {
	owner := client.Open(t, addr)
	must(t, owner.HangUp())
	id, password := owner.Session.SessionID, owner.Session.Password
	for name, request := range map[string]wire.ConnectRequest{
		"unknown session":   {SessionID: id ^ 1<<40, Password: password, HasReadOnly: true},
		"null password":     {SessionID: id, HasReadOnly: true},
		"short password":    {SessionID: id, Password: password[:15], HasReadOnly: true},
		"long password":     {SessionID: id, Password: append(bytes.Clone(password), 0), HasReadOnly: true},
		"no read-only flag": {SessionID: id, Password: make([]byte, wire.PasswordSize)},
	} {
		request.TimeoutMs = 60_000
		c := client.MustConnect(t, addr, request)
		want := wire.ConnectResponse{Password: make([]byte, wire.PasswordSize), HasReadOnly: request.HasReadOnly}
		if !cmp.Equal(c.Session, want) {
			t.Fatalf("%s: got %+v, want %+v", name, c.Session, want)
		}
		must(t, c.AwaitClose())
	}
	if got := client.MustConnect(t, addr, client.Resume(owner.Session)).Session; !cmp.Equal(got, owner.Session) {
		t.Errorf("after the refusals its owner got %+v, want %+v", got, owner.Session)
	}
}

func unansweredOpenings(t *testing.T, addr string) {
	fresh := client.NewSession()
	ahead, aheadAndUnknown := fresh, fresh
	ahead.LastZxidSeen = 1 << 40
	aheadAndUnknown.LastZxidSeen, aheadAndUnknown.SessionID = 1<<40, 7
	for name, opening := range map[string][]byte{
		"zxid ahead":                  proto.AppendHandshake(nil, ahead),
		"zxid ahead, unknown session": proto.AppendHandshake(nil, aheadAndUnknown),
		"cut short":                   wire.AppendBuffer(nil, fresh.Append(nil)[:20]),
		"cut within the password":     wire.AppendBuffer(nil, fresh.Append(nil)[:35]),
		"empty frame":                 wire.AppendInt32(nil, 0),
		"negative length":             wire.AppendInt32(nil, -1),
		"too long":                    wire.AppendInt32(nil, maxFrameBytes+1),
		"unknown word":                []byte("what"),
	} {
		t.Run(name, func(t *testing.T) {
			c := dial(t, addr)
			must(t, c.Write(opening))
			must(t, c.AwaitClose())
		})
	}
}

// handshakeInPieces also has a protocol version and trailing bytes, which servers ignore.
func handshakeInPieces(t *testing.T, addr string) {
	request := client.NewSession()
	body := append(request.Append(nil), "from a later client"...)
	body[3] = 1
	c := dial(t, addr)
	for _, b := range wire.AppendBuffer(nil, body) {
		must(t, c.Write([]byte{b}))
	}
	expectGrant(t, c)
	c.Must(t, ping)
}

func requestBehindHandshake(t *testing.T, addr string) {
	var stream proto.Stream
	c := dial(t, addr)
	must(t, c.Write(stream.Append(proto.AppendHandshake(nil, client.NewSession()), proto.Create("/eager", nil, wire.ModeEphemeral))))
	session := expectGrant(t, c)
	body, err := c.ReadFrame()
	must(t, err)
	reply, err := stream.Decode(body)
	must(t, err)
	if reply.Err != wire.OK || reply.Stat.EphemeralOwner != session.SessionID {
		t.Errorf("got %v, want a node of session %d", reply, session.SessionID)
	}
}

func expectGrant(t *testing.T, c *client.Conn) wire.ConnectResponse {
	t.Helper()
	body, err := c.ReadFrame()
	must(t, err)
	session, err := proto.DecodeHandshake(body)
	must(t, err)
	if session.TimeoutMs != MaxTimeoutMs || !session.HasReadOnly {
		t.Fatalf("got %+v, want a session of %d ms and a read-only flag", session, MaxTimeoutMs)
	}
	return session
}

// unansweredRequests lose the connection and not the session.
func unansweredRequests(t *testing.T, addr string) {
	cutLogin := proto.Login("user:password")
	cutLogin.Cut = 1
	for name, raw := range map[string][]byte{
		"half a header":    wire.AppendBuffer(nil, make([]byte, 4)),
		"empty frame":      wire.AppendInt32(nil, 0),
		"negative length":  wire.AppendInt32(nil, -2),
		"too long":         wire.AppendInt32(nil, maxFrameBytes+1),
		"four-letter word": []byte("srvr"),
		"undecodable auth": new(proto.Stream).Append(nil, cutLogin),
	} {
		t.Run(name, func(t *testing.T) {
			c := client.Open(t, addr)
			must(t, c.Write(raw))
			must(t, c.AwaitClose())
			client.MustConnect(t, addr, client.Resume(c.Session)).Must(t, ping)
		})
	}
}

func largestRequest(t *testing.T, addr string) {
	create := proto.Create("/largest", []byte{}, wire.ModeEphemeral)
	create.Data = bytes.Repeat([]byte("x"), maxFrameBytes-wire.RequestHeaderSize-len(create.AppendBody(nil)))
	c := client.Open(t, addr)
	c.Must(t, create)
	if got := c.Must(t, proto.Request{Op: wire.OpGetData, Path: create.Path}).Data; !bytes.Equal(got, create.Data) {
		t.Errorf("wrote %d bytes and read %d that differ", len(create.Data), len(got))
	}
}
