package client

import (
	"encoding/hex"
	"net"
	"testing"
)

func TestAwaitCloseAllowsOnlyEventsAndOnlyIfOthersWrite(t *testing.T) {
	const (
		nodeCreated = "0000001e" + "ffffffff" + "0000000000000007" + "00000000" + "00000001" + "00000003" + "00000002" + "2f61"
		strayReply  = "00000010" + "00000001" + "0000000000000007" + "00000000"
	)
	for _, test := range []struct {
		name, frames        string
		othersWrite, passes bool
	}{
		{"nothing", "", false, true},
		{"an event", nodeCreated, false, false},
		{"events from others", nodeCreated + nodeCreated, true, true},
		{"a reply after such an event", nodeCreated + strayReply, true, false},
	} {
		t.Run(test.name, func(t *testing.T) {
			c := dialServerThatSends(t, test.frames)
			c.OthersWrite = test.othersWrite
			if err := c.AwaitClose(); (err == nil) != test.passes {
				t.Errorf("got %v", err)
			}
		})
	}
}

// dialServerThatSends returns a connection whose other end has sent these bytes and closed.
func dialServerThatSends(t *testing.T, hexBytes string) *Conn {
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(err)
	defer listener.Close()
	c, err := Dial(listener.Addr().String())
	must(err)
	socket, err := listener.Accept()
	must(err)
	defer socket.Close()
	raw, err := hex.DecodeString(hexBytes)
	must(err)
	_, err = socket.Write(raw)
	must(err)
	return c
}
