package core_test

import (
	"bytes"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/acl"
	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/wire"
)

// everyRequest has one of each kind that leaves the connection open.
func everyRequest() []request {
	a, list := []byte("/a"), wire.AppendACLs(nil, []wire.ACL{{Perms: wire.PermAll, Scheme: "auth"}, {Perms: wire.PermRead, Scheme: "ip", ID: "192.0.2.0/24"}})
	requests := []request{
		auth("digest"), ping, watch("/a"), onPath(wire.OpAddWatch, "/", wire.Request{Kind: wire.AddWatchRecursive}),
		create("/a", wire.ModeContainer), create("/a/t", wire.ModeTTL), setData("/a", 5), create("/a", wire.ModePersistent),
		{wire.OpSetACL, (&wire.Request{Op: wire.OpSetACL, Path: a, ACL: list}).Append(nil)},
		{wire.OpMulti, wire.AppendMulti(nil, []wire.Request{
			{Op: wire.OpCreate2, Path: []byte("/a/m"), ACL: []byte(acl.Open)}, {Op: wire.OpCheck, Path: a, Version: 1}, {Op: wire.OpDelete, Path: []byte("/a/m")},
		})},
		{wire.OpMultiRead, wire.AppendMulti(nil, []wire.Request{{Op: wire.OpGetData, Path: a}, {Op: wire.OpGetChildren, Path: a}})},
		{wire.OpSetWatches2, (&wire.SetWatches{Data: [][]byte{a}, Persistent: [][]byte{a}}).Append(nil, wire.OpSetWatches2)},
		{op: wire.OpWhoAmI}, {op: wire.OpSASL}, {wire.OpReconfig, make([]byte, 20)},
	}
	requests = append(requests, slices.Repeat([]request{create("/a/e", wire.ModeEphemeralSequential)}, 4)...)
	for _, op := range []wire.Op{
		wire.OpGetData, wire.OpGetChildren, wire.OpGetChildren2, wire.OpGetACL, wire.OpSync, wire.OpGetEphemerals,
		wire.OpGetAllChildrenNumber, wire.OpCheckWatches, wire.OpRemoveWatches,
	} {
		requests = append(requests, onPath(op, "/a", wire.Request{Watch: true, Kind: wire.WatcherAny}))
	}
	return requests
}

func wholeSession() []byte {
	return append(hello(wire.ConnectResponse{}), new(client).encode(append(everyRequest(), closeSession)...)...)
}

func TestInputCutAnywhereGivesTheSameOutput(t *testing.T) {
	outputFor := func(pieces ...[]byte) []byte {
		c := newHost(t).dial()
		for _, piece := range pieces {
			scratch := bytes.Clone(piece)
			c.write(scratch)
			clear(scratch) // as a host reuses its buffer
			c.settle()
		}
		if !c.closed {
			t.Fatal("the session did not reach its end")
		}
		return c.received
	}
	input := wholeSession()
	want := outputFor(input)
	for cut := range input {
		if !bytes.Equal(outputFor(input[:cut], input[cut:]), want) {
			t.Fatalf("a cut at byte %d changes the output", cut)
		}
	}
	if !bytes.Equal(outputFor(slices.Collect(slices.Chunk(input, 1))...), want) {
		t.Error("input that comes a byte at a time changes the output")
	}
}

func TestSameInputsGiveTheSameBytes(t *testing.T) {
	run := func() map[string]string {
		h := newHost(t, func(s *core.Settings) { s.SnapCount, s.FourLetterWords = 20, []string{"*"} })
		for range 5 {
			h.connect().send(everyRequest()...)
		}
		h.settle()
		for _, word := range []string{"dump", "wchp", "wchc", "cons"} {
			h.dial().write([]byte(word))
		}
		for range 3 { // for the sessions, the TTL node, and then its container
			h.advance(60_000)
			h.settle()
		}
		produced := map[string]string{}
		for _, c := range h.clients {
			produced["replies"] += string(c.received)
		}
		err := afero.Walk(h.disk, "/", func(path string, info fs.FileInfo, err error) error {
			if err == nil && !info.IsDir() {
				var content []byte
				content, err = afero.ReadFile(h.disk, path)
				produced[path] = string(content)
			}
			return err
		})
		if err != nil || len(produced) < 8 {
			t.Fatalf("found %d files, and %v", len(produced), err)
		}
		return produced
	}
	want := run()
	for range 5 {
		if diff := cmp.Diff(want, run()); diff != "" {
			t.Fatal(diff)
		}
	}
}

func TestRefusalsAreLoggedWithTheClientTheValueAndTheLimit(t *testing.T) {
	for want, misbehave := range map[string]func(*client){
		"bytes=1048576 limit=1048575 setting=jute.maxbuffer": func(c *client) { c.write(wire.AppendInt32(nil, 1<<20)) },
		"bytes=4294967295 limit=1048575":                     func(c *client) { c.write(wire.AppendInt32(nil, -1)) },
		"clientZxid=0x99 serverZxid=0x1": func(c *client) {
			c.dial().write(frame((&wire.ConnectRequest{LastZxidSeen: 0x99}).Append(nil)))
		},
		"limit=2 setting=maxClientCnxns": func(c *client) { c.dial().dial() },
		"waitedMs=4000 limit=3000":       func(c *client) { c.dial().advance(4000) },
		"watches=2 limit=1":              func(c *client) { c.send(watch("/a"), watch("/b")) },
		"bytes=3 least=8":                func(c *client) { c.write(frame([]byte("abc"))) },
		"the handshake is malformed":     func(c *client) { c.dial().write(frame(nil)) },
		"opcode=deleteContainer":         func(c *client) { c.send(onPath(wire.OpDeleteContainer, "/a", wire.Request{})) },
		`scheme="\x1b\n"`:                func(c *client) { c.send(auth("\x1b\n")) },
	} {
		h := newHost(t, func(s *core.Settings) { s.MaxConnsPerAddress, s.HandshakeTimeoutMs, s.MaxWatchesPerConn = 2, 3000, 1 })
		misbehave(h.connect())
		h.settle()
		h.wantLogged("WARN", "client=192.0.2.1:4000", want)
		if !h.clients[len(h.clients)-1].closed {
			t.Errorf("%s: the connection is still open", want)
		}
	}
}

func TestBadSettingIsRefusedByName(t *testing.T) {
	for key, edit := range map[string]func(*core.Settings){
		"dataDir":                     func(s *core.Settings) { s.DataDir = "" },
		"tickTime":                    func(s *core.Settings) { s.TickMs = 0 },
		"maxSessionTimeout":           func(s *core.Settings) { s.MaxSessionTimeoutMs = 1 },
		"snapshot.compression.method": func(s *core.Settings) { s.SnapshotCompression = "zip" },
	} {
		settings := core.DefaultSettings()
		settings.DataDir = "/data"
		edit(&settings)
		if _, err := core.Open(core.Options{Settings: settings}); err == nil || !strings.Contains(err.Error(), key) {
			t.Errorf("%s: got %v", key, err)
		}
	}
}

// The input is a list of steps: a byte that says what to do, a length byte, and that much data.
// No input may stop the engine, or leave a directory that restores to something else.
func FuzzReceive(f *testing.F) {
	const raw, commit, wait = 0x10, 0x20, 0x40
	var all []byte
	for i, r := range append(everyRequest(), closeSession) {
		body := append(wire.AppendRequestHeader(nil, 1, r.op), r.body...)
		step := append([]byte{byte(i % 2), byte(len(body))}, body...)
		all = append(all, step...)
		f.Add(step)
	}
	f.Add(all)
	f.Add(append([]byte{2 | raw | commit | wait, 12}, "stmk12345678"...))
	f.Add(append([]byte{2 | raw, 32}, hello(wire.ConnectResponse{})...))
	f.Fuzz(func(t *testing.T, input []byte) {
		h := newHost(t, func(s *core.Settings) {
			s.SnapCount, s.ReapIntervalMs, s.EnforceQuota, s.FourLetterWords = 10, 1000, true, []string{"*"}
		})
		clients := []*client{h.connect(), h.connect(), h.dial()}
		for len(input) >= 2 {
			action, data := input[0], input[2:min(2+int(input[1]), len(input))]
			input = input[2+len(data):]
			if action&raw == 0 {
				data = frame(data)
			}
			clients[action&3%3].write(data)
			if action&commit != 0 {
				h.Step(core.Commits, h.now)
			}
			if action&wait != 0 {
				h.advance(2000)
			}
		}
		h.settle()
		for _, c := range clients[:2] {
			for len(c.received) > 0 {
				c.nextFrame()
			}
		}
		before := h.Report(0, h.now)
		if h.Err() != nil || slices.ContainsFunc(h.Report(monitor.Connections, h.now).Connections, func(c monitor.Connection) bool { return c.Queued > 0 }) {
			t.Fatalf("the engine has failed (%v), or left a request unanswered", h.Err())
		}
		h.crash()
		if after := h.Report(0, h.now); after.Zxid != before.Zxid || after.NodeCount != before.NodeCount || after.SessionCount != before.SessionCount {
			t.Fatalf("restored %+v, want %+v", after, before)
		}
	})
}
