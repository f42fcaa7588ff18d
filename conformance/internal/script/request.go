package script

import (
	"cmp"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/paddock-zk/paddock/conformance/internal/proto"
	"github.com/paddock-zk/paddock/core/wire"
)

const (
	null = "null"
	// permLetters has a letter for each permission, from the lowest bit up.
	permLetters  = "rwcda"
	maxDataBytes = 4 << 20
)

var (
	opOfVerb = map[string]wire.Op{
		"create": wire.OpCreate2, "delete": wire.OpDelete, "set": wire.OpSetData, "setACL": wire.OpSetACL, "check": wire.OpCheck,
		"exists": wire.OpExists, "get": wire.OpGetData, "getACL": wire.OpGetACL, "children": wire.OpGetChildren2,
		"descendants": wire.OpGetAllChildrenNumber, "ephemerals": wire.OpGetEphemerals, "sync": wire.OpSync,
		"addWatch": wire.OpAddWatch, "checkWatches": wire.OpCheckWatches, "removeWatches": wire.OpRemoveWatches,
		"setWatches": wire.OpSetWatches2, "multi": wire.OpMulti, "multiRead": wire.OpMultiRead,
		"login": wire.OpAuth, "ping": wire.OpPing, "close": wire.OpCloseSession,
	}
	addWatchKinds = map[string]int32{"persistent": wire.AddWatchPersistent, "recursive": wire.AddWatchRecursive}
	watcherKinds  = map[string]int32{
		"children": wire.WatcherChildren, "data": wire.WatcherData, "any": wire.WatcherAny,
		"persistent": wire.WatcherPersistent, "recursive": wire.WatcherRecursive,
	}
)

// request takes all the words that are left.
func (a *args) request() proto.Request {
	verb := a.next("a request")
	r := proto.Request{Op: opOfVerb[verb]}
	switch r.Op {
	case 0:
		a.fail("%q is not a command or a request", verb)
	case wire.OpPing, wire.OpCloseSession:
	case wire.OpAuth:
		r = proto.Login(a.next("user:password"))
		r.Scheme = a.option("scheme", r.Scheme)
	case wire.OpMulti, wire.OpMultiRead:
		r.Items = a.items()
	case wire.OpSetWatches2:
		r.Watches = &wire.SetWatches{
			Data: a.paths("data"), Exist: a.paths("exist"), Child: a.paths("child"),
			Persistent: a.paths("persistent"), Recursive: a.paths("recursive"),
		}
	default:
		r.Path = a.next("a path")
		a.details(&r)
	}
	return r
}

func (a *args) details(r *proto.Request) {
	switch r.Op {
	case wire.OpCreate2:
		r.Data, r.ACL = a.data(), a.acl(a.option("acl", "world:anyone:rwcda"))
		r.Mode, r.TTL = a.mode()
		r.Op = proto.CreateOp(r.Mode)
	case wire.OpSetData:
		r.Data, r.Version = a.data(), a.version()
	case wire.OpSetACL:
		r.ACL, r.Version = a.acl(a.next("an ACL")), a.version()
	case wire.OpDelete, wire.OpCheck:
		r.Version = a.version()
	case wire.OpExists, wire.OpGetData, wire.OpGetChildren2:
		r.Watch = a.flag("watch")
	case wire.OpAddWatch:
		r.Kind = a.choice(a.next("a kind of watch"), addWatchKinds)
	case wire.OpCheckWatches, wire.OpRemoveWatches:
		r.Kind = a.choice(a.next("a kind of watch"), watcherKinds)
	}
}

func (a *args) items() (items []proto.Request) {
	if len(a.words) == 0 {
		return nil
	}
	for _, words := range split(a.rest()) {
		part := args{words: words}
		item := part.request()
		if item.Op == wire.OpGetChildren2 { // a multiRead takes only the form without a Stat
			item.Op = wire.OpGetChildren
		}
		items, a.err = append(items, item), cmp.Or(a.err, part.done())
	}
	return items
}

func (a *args) mode() (mode wire.CreateMode, ttl int64) {
	sequential := wire.ModePersistentSequential
	switch lifetime := a.option("ttl", ""); {
	case lifetime != "":
		mode, sequential, ttl = wire.ModeTTL, wire.ModeTTLSequential, a.milliseconds(lifetime)
	case a.flag("ephemeral"):
		mode, sequential = wire.ModeEphemeral, wire.ModeEphemeralSequential
	case a.flag("container"):
		return wire.ModeContainer, 0
	}
	if a.flag("sequential") {
		return sequential, ttl
	}
	return mode, ttl
}

func (a *args) version() int32 { return int32(a.number(a.option("version", "-1"), -1, math.MaxInt32)) }

func (a *args) data() []byte {
	if size := a.option("size", ""); size != "" {
		return filler(a.number(size, 0, maxDataBytes))
	}
	if text := a.option("data", ""); text != null {
		return []byte(text)
	}
	return nil
}

// filler returns text that depends only on its size, with enough repeats to give a compressor choices.
func filler(size int) []byte {
	random, text := rand.New(rand.NewPCG(uint64(size), 0)), []byte{}
	for len(text) < size {
		text = append(strconv.AppendInt(text, random.Int64N(500)*1_000_003, 36), ' ')
	}
	return text[:size]
}

func (a *args) paths(key string) (paths [][]byte) {
	for _, path := range list(a.option(key, "")) {
		paths = append(paths, []byte(path))
	}
	return paths
}

// acl reads a list of scheme:id:permissions.
func (a *args) acl(text string) []wire.ACL {
	entries := []wire.ACL{}
	for _, entry := range list(text) {
		scheme, rest, _ := strings.Cut(entry, ":")
		colon := strings.LastIndex(rest, ":")
		if colon < 0 || strings.Trim(rest[colon+1:], permLetters) != "" {
			a.fail("%q is not scheme:id:permissions, with permissions from %s", entry, permLetters)
			break
		}
		var perms wire.Perm
		for _, letter := range rest[colon+1:] {
			perms |= 1 << strings.IndexRune(permLetters, letter)
		}
		entries = append(entries, wire.ACL{Perms: perms, Scheme: scheme, ID: rest[:colon]})
	}
	return entries
}
