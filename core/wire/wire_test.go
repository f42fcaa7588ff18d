package wire

import (
	"encoding/hex"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

var (
	buffers = rapid.OneOf(rapid.Just([]byte(nil)), rapid.SliceOfN(rapid.Byte(), 0, 8))
	vectors = rapid.OneOf(rapid.Just([][]byte(nil)), rapid.SliceOfN(buffers, 1, 3))
	lists   = rapid.SliceOfN(rapid.Make[ACL](), 0, 3)
)

func requests(ops ...Op) *rapid.Generator[Request] {
	return rapid.Custom(func(t *rapid.T) Request {
		r := Request{Op: rapid.SampledFrom(ops).Draw(t, "op"), Path: buffers.Draw(t, "path")}
		number := rapid.Int32().Draw(t, "number")
		if r.Op.IsCreate() || r.Op == OpSetData {
			r.Data = buffers.Draw(t, "data")
		}
		if r.Op.IsCreate() || r.Op == OpSetACL {
			r.ACL = AppendACLs(nil, lists.Draw(t, "acl"))
		}
		switch r.Op {
		case OpCreateTTL:
			r.Mode, r.TTL = CreateMode(number), rapid.Int64().Draw(t, "ttl")
		case OpCreate, OpCreate2, OpCreateContainer:
			r.Mode = CreateMode(number)
		case OpDelete, OpCheck, OpSetData, OpSetACL:
			r.Version = number
		case OpExists, OpGetData, OpGetChildren, OpGetChildren2:
			r.Watch = number > 0
		case OpAddWatch, OpCheckWatches, OpRemoveWatches:
			r.Kind = number
		}
		return r
	})
}

// roundTrip wants the record back from its encoding, and a failure from any shorter input.
func roundTrip[T any](t *rapid.T, want T, encoded []byte, decode func(*Decoder) T) {
	d := NewDecoder(encoded)
	if diff := cmp.Diff(want, decode(&d)); diff != "" || d.Failed() || len(d.Rest()) > 0 {
		t.Fatalf("failed %v, %d bytes left, %s", d.Failed(), len(d.Rest()), diff)
	}
	for cut := range encoded {
		d = NewDecoder(encoded[:cut])
		decode(&d)
		if !d.Failed() {
			t.Fatalf("%d of %d bytes were enough for a %T", cut, len(encoded), want)
		}
	}
}

func TestRequestsRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := requests(OpCreate, OpCreate2, OpCreateContainer, OpCreateTTL, OpDelete, OpCheck, OpSetData, OpSetACL, OpExists, OpGetData,
			OpGetChildren, OpGetChildren2, OpAddWatch, OpCheckWatches, OpRemoveWatches, OpGetACL, OpSync, OpGetEphemerals).Draw(t, "request")
		roundTrip(t, r, r.Append(nil), func(d *Decoder) (got Request) { d.Request(r.Op, &got); return got })

		steps := rapid.SliceOfN(requests(OpCreate, OpCreateTTL, OpDelete, OpSetData, OpCheck), 1, 4).Draw(t, "steps")
		roundTrip(t, steps, AppendMulti(nil, steps), func(d *Decoder) []Request { return d.Multi(OpMulti, nil) })

		w := SetWatches{1, vectors.Draw(t, "a"), vectors.Draw(t, "b"), vectors.Draw(t, "c"), vectors.Draw(t, "d"), vectors.Draw(t, "e")}
		roundTrip(t, w, w.Append(nil, OpSetWatches2), func(d *Decoder) SetWatches { return d.SetWatches(OpSetWatches2) })

		auth := Auth{rapid.String().Draw(t, "scheme"), buffers.Draw(t, "credentials")}
		roundTrip(t, auth, auth.Append(nil), (*Decoder).Auth)

		hello := ConnectRequest{LastZxidSeen: 1, TimeoutMs: 2, SessionID: 3, Password: buffers.Draw(t, "password")}
		roundTrip(t, hello, hello.Append(nil), (*Decoder).ConnectRequest)
	})
}

func TestRepliesRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		header, stat := rapid.Make[ReplyHeader]().Draw(t, "header"), rapid.Make[Stat]().Draw(t, "stat")
		roundTrip(t, header, header.Append(nil), (*Decoder).ReplyHeader)
		roundTrip(t, stat, stat.Append(nil), (*Decoder).Stat)

		list, event := lists.Draw(t, "acl"), Event{NodeDeleted, StateConnected, buffers.Draw(t, "path")}
		roundTrip(t, list, AppendACLs(nil, list), (*Decoder).ACLs)
		roundTrip(t, event, event.Append(nil), (*Decoder).Event)

		answer := ConnectResponse{TimeoutMs: 1, SessionID: 2, Password: buffers.Draw(t, "password")}
		roundTrip(t, answer, answer.Append(nil), (*Decoder).ConnectResponse)
	})
}

func TestBytesAreThoseOfZooKeeper394(t *testing.T) {
	stat := Stat{Czxid: 1, Mzxid: 4, Ctime: 1000, Mtime: 4000, Version: 1, Cversion: 3, Aversion: 1, DataLength: 3, NumChildren: 1, Pzxid: 6}
	steps := []Request{{Op: OpCheck, Path: []byte("/a"), Version: 1}, {Op: OpSetData, Path: []byte("/a"), Version: AnyVersion}}
	for want, got := range map[string][]byte{
		"0000000000000001000000000000000400000000000003e80000000000000fa0000000010000000300000001000000000000000000000003000000010000000000000006": stat.Append(nil),
		"0000000d00ffffffff000000022f61000000010000000500ffffffff000000022f61ffffffffffffffffffffffff01ffffffff":                                   AppendMulti(nil, steps),
	} {
		if hex.EncodeToString(got) != want {
			t.Errorf("got %x, want %s", got, want)
		}
	}
}

func TestMalformedInputFails(t *testing.T) {
	huge := AppendInt32(nil, 1<<31-1)
	for name, test := range map[string]struct {
		input []byte
		read  func(*Decoder)
	}{
		"negative length":      {AppendInt32(nil, -2), func(d *Decoder) { d.Buffer() }},
		"long buffer":          {huge, func(d *Decoder) { d.Buffer() }},
		"long vector":          {huge, func(d *Decoder) { d.Buffers(nil) }},
		"long list":            {huge, func(d *Decoder) { d.ACLs() }},
		"read in a multi":      {AppendMulti(nil, []Request{{Op: OpGetData}}), func(d *Decoder) { d.Multi(OpMulti, nil) }},
		"write in a multiRead": {AppendMulti(nil, []Request{{Op: OpDelete}}), func(d *Decoder) { d.Multi(OpMultiRead, nil) }},
	} {
		d := NewDecoder(test.input)
		test.read(&d)
		if !d.Failed() {
			t.Errorf("%s: accepted", name)
		}
	}
}
