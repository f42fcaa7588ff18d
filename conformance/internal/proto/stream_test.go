package proto

import (
	"slices"
	"testing"

	"github.com/paddock-zk/paddock/core/wire"
)

func header(xid int32, code wire.Code) []byte {
	return wire.ReplyHeader{Xid: xid, Err: code}.Append(nil)
}

// Every comparison of servers relies on Decode to notice what it does not return.
func TestDecodeIsStrict(t *testing.T) {
	children := wire.AppendBuffers(header(1, wire.OK), [][]byte{[]byte("a")})
	for name, c := range map[string]struct {
		frame []byte
		valid bool
	}{
		"well formed":         {children, true},
		"error":               {header(1, wire.NoNode), true},
		"auth out of turn":    {header(wire.XidAuth, wire.OK), true},
		"a byte too many":     {append(slices.Clone(children), 0), false},
		"a byte too few":      {children[:len(children)-1], false},
		"null vector":         {wire.AppendInt32(header(1, wire.OK), -1), false},
		"error with a body":   {wire.AppendInt32(header(1, wire.NoNode), 0), false},
		"delete out of turn":  {header(2, wire.OK), false},
		"reply to no request": {header(3, wire.OK), false},
	} {
		var stream Stream
		for _, op := range []wire.Op{wire.OpGetChildren, wire.OpDelete, wire.OpAuth} {
			stream.Append(nil, Request{Op: op})
		}
		if reply, err := stream.Decode(c.frame); (err == nil) != c.valid {
			t.Errorf("%s: got %v, %v", name, reply, err)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(int32(wire.OpMulti), wire.AppendMultiEnd(wire.AppendMultiError(nil, wire.NoNode)))
	f.Add(int32(wire.OpGetChildren), wire.AppendBuffers(nil, [][]byte{[]byte("a"), nil}))
	f.Fuzz(func(t *testing.T, op int32, body []byte) {
		decode := func(body []byte) error {
			var stream Stream
			stream.pending = []sent{{1, wire.Op(op)}}
			_, err := stream.Decode(append(header(1, wire.OK), body...))
			return err
		}
		if decode(body) == nil && decode(append(slices.Clone(body), 0)) == nil {
			t.Errorf("%x decodes with and without a further byte", body)
		}
	})
}
