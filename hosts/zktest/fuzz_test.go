package zktest

import (
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/core/wire"
)

func FuzzDecodeRequest(f *testing.F) {
	step := (&wire.Request{Op: wire.OpSetData, Path: []byte("/a\n"), Data: []byte("x")}).Append(nil)
	f.Add(int32(wire.OpSetData), step)
	f.Add(int32(wire.OpMulti), wire.AppendMultiEnd(append(wire.MultiHeader{Op: wire.OpSetData}.Append(nil), step...)))
	f.Fuzz(func(t *testing.T, op int32, body []byte) {
		request := decodeRequest(new(wire.NewDecoder(body)), wire.Op(op), 1)
		if request.size() > requestBytes*(1+len(body)) || strings.ContainsAny(request.String(), "\n\x1b") {
			t.Errorf("%x gave %q, of size %d", body, request, request.size())
		}
	})
}
