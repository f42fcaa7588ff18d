package core_test

import (
	"math"
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/core/acl"
	"github.com/paddock-zk/paddock/core/state"
	"github.com/paddock-zk/paddock/core/store"
	"github.com/paddock-zk/paddock/core/tree"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/fsbackend/mem"
)

// newHostOn starts on a tree that would take too many writes to reach.
func newHostOn(t *testing.T, build func(*tree.Tree)) *host {
	h, s, disk := newHost(t), state.New(), mem.New()
	build(s.Tree)
	dir := store.NewDir(disk, h.settings.DataDir, "")
	if err := dir.Create(true); err != nil {
		t.Fatal(err)
	}
	if err := dir.WriteSnapshot(s, h.settings.SnapshotFormat()); err != nil {
		t.Fatal(err)
	}
	h.open(disk)
	return h
}

func TestVersionsWrapAndSkipMinusOne(t *testing.T) {
	for from, want := range map[int32]int32{-3: -2, -2: 0, -1: 0, math.MaxInt32: math.MinInt32} {
		h := newHostOn(t, func(tr *tree.Tree) {
			tr.Create([]byte("/a"), nil, []byte(acl.Open), 0, 1, tree.Stamp{})
			tr.SetData([]byte("/a"), nil, from, tree.Stamp{})
			tr.SetACL([]byte("/a"), []byte(acl.Open), from)
		})
		h.connect().do("OK, OK", setData("/a", 1), onPath(wire.OpSetACL, "/a", wire.Request{}))
		h.crash()
		c := h.connect()
		c.send(watch("/a"))
		d := c.nextFrame()
		d.ReplyHeader()
		if stat := d.Stat(); stat.Version != want || stat.Aversion != want {
			t.Errorf("after %d come version %d and aversion %d, want %d", from, stat.Version, stat.Aversion, want)
		}
	}
}

func TestSequenceCounterWarnsLongBeforeItsLimit(t *testing.T) {
	startAt := func(counter int32) *client {
		return newHostOn(t, func(tr *tree.Tree) {
			tr.Create([]byte("/q"), nil, []byte(acl.Open), 0, 1, tree.Stamp{})
			tr.Create([]byte("/q/first"), nil, []byte(acl.Open), 0, counter, tree.Stamp{})
		}).connect()
	}
	next := create("/q/n", wire.ModePersistentSequential)
	c := startAt(1<<30 - 1)
	for _, want := range []int{0, 1, 1} {
		c.do("OK", next)
		if got := strings.Count(c.log.String(), "running out of sequence numbers"); got != want {
			t.Fatalf("%d warnings, want %d:\n%s", got, want, &c.log)
		}
	}
	c.wantLogged("WARN", "path=/q", "counter=1073741824", "limit=2147483647")
	startAt(math.MaxInt32).do("OK, NodeExists", next, next)
}

func TestStoredTTLNodesAreServedWithoutTheSetting(t *testing.T) {
	h := newHost(t)
	h.connect().do("OK, OK", create("/ttl", wire.ModeTTL), create("/container", wire.ModeContainer))
	h.settings.AllowTTL = false
	h.crash()
	h.wantLogged("WARN", "extendedTypesEnabled=true", "nodes=1")
	h.connect().do("OK, Unimplemented", getData("/ttl"), create("/new", wire.ModeTTL))
	h.wantLogged("WARN", "extendedTypesEnabled=true", "path=/new")
	h.advance(int64(h.settings.ReapIntervalMs))
	h.connect().do("NoNode", getData("/ttl"))
}
