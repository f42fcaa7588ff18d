package client

import (
	"testing"

	"github.com/paddock-zk/paddock/conformance/internal/proto"
	"github.com/paddock-zk/paddock/core/wire"
)

// Open returns a connection, closed when the test ends, with a new session and a digest identity for each login.
func Open(t testing.TB, addr string, logins ...string) *Conn {
	t.Helper()
	c := MustConnect(t, addr, NewSession())
	for _, login := range logins {
		c.Must(t, proto.Login(login))
	}
	return c
}

// MustConnect is Connect for a connection that is closed when the test ends.
func MustConnect(t testing.TB, addr string, request wire.ConnectRequest) *Conn {
	t.Helper()
	c, err := Connect(addr, request)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

// Must sends one request, which has to succeed.
func (c *Conn) Must(t testing.TB, request proto.Request) proto.Reply {
	t.Helper()
	return c.Expect(t, wire.OK, request)
}

// Expect sends one request, whose reply has to carry code.
func (c *Conn) Expect(t testing.TB, code wire.Code, request proto.Request) proto.Reply {
	t.Helper()
	replies, err := c.Do(request)
	if err != nil {
		t.Fatalf("%v: %v", request, err)
	}
	reply := replies[len(replies)-1]
	if reply.Code() != code {
		t.Fatalf("%v: got %v, want %v", request, reply, code)
	}
	return reply
}

// Ask is FourLetterWord for a word that has to be answered.
func Ask(t testing.TB, addr, word string) string {
	t.Helper()
	answer, err := FourLetterWord(addr, word)
	if err != nil {
		t.Fatalf("%q: %v", word, err)
	}
	return answer
}
