package workload

import (
	"fmt"
	"path"
	"slices"

	"github.com/paddock-zk/paddock/conformance/internal/proto"
	"github.com/paddock-zk/paddock/core/wire"
)

const (
	quotaRoot   = "/zookeeper/quota"
	limitedRoot = "/q" // quotas are set only on it and below it

	recentWatches = 8
)

// request returns one that is answered in turn and leaves the connection open.
func (g *Generator) request(state *clientState) proto.Request {
	switch n := g.random.IntN(100); {
	case n < 29:
		return g.write()
	case n < 31:
		return g.create(limitedRoot + "/" + g.name())
	case n < 32: // lest a random ACL shut most clients out for good
		return proto.Request{Op: wire.OpSetACL, Path: pick(g, "/", limitedRoot), ACL: proto.Anyone(wire.PermAll), Version: wire.AnyVersion}
	case n < 37:
		return proto.Request{Op: wire.OpSetACL, Path: g.path(), ACL: g.acl(), Version: pick(g, int32(-1), -1, -1, 0, 1, 2)}
	case n < 48:
		return g.sometimesCut(g.multi())
	case n < 53:
		return g.quotaRequest()
	case n < 56:
		return g.sometimesCut(g.multiRead())
	case n < 67:
		return g.sometimesCut(g.watchRequest(state))
	case n < 70:
		return pick(g, proto.Request{Op: wire.OpPing}, proto.Request{Op: wire.OpWhoAmI},
			proto.Request{Op: wire.OpReconfig, Data: []byte("server.1=127.0.0.1:1:2")})
	}
	return g.sometimesCut(g.read(state))
}

// sometimesCut makes a request undecodable. That is not done to a lone write, for which ZooKeeper logs a zxid twice.
func (g *Generator) sometimesCut(request proto.Request) proto.Request {
	if g.chance(2) {
		request.Cut = 1 + g.random.IntN(20)
	}
	return request
}

// write returns one of the writes that may also be part of a multi.
func (g *Generator) write() proto.Request {
	switch n := g.random.IntN(100); {
	case n < 45:
		return g.create(g.newPath())
	case n < 75:
		return g.versioned(proto.Request{Op: wire.OpDelete, Path: g.path()})
	}
	return g.versioned(proto.Request{Op: wire.OpSetData, Path: g.path(), Data: g.data()})
}

func (g *Generator) create(target string) proto.Request {
	mode := wire.ModePersistent
	if g.chance(55) {
		mode = wire.CreateMode(g.random.IntN(int(wire.ModeTTLSequential) + 1))
	}
	if g.chance(2) {
		mode = pick(g, wire.CreateMode(-1), 7, 100)
	}
	request := proto.Create(target, g.data(), mode)
	if request.Op == wire.OpCreate2 && g.chance(50) {
		request.Op = wire.OpCreate
	}
	if g.chance(8) {
		request.Op = pick(g, wire.OpCreate, wire.OpCreate2, wire.OpCreateContainer, wire.OpCreateTTL)
	}
	if g.chance(25) {
		request.ACL = g.acl()
	}
	if request.Op == wire.OpCreateTTL {
		request.TTL = pick(g, int64(1), 60_000, 60_000, 1<<40-1, 1<<40-1, 1<<40, 0)
		// With another mode, ZooKeeper accepts a negative ttl and then dies applying it.
		if mode.TTL() && g.chance(5) {
			request.TTL = -1
		}
	}
	return request
}

func (g *Generator) versioned(request proto.Request) proto.Request {
	switch n := g.random.IntN(100); {
	case n < 60:
		request.Version = wire.AnyVersion
	case n < 90:
		request.Version = g.versions[request.Path]
	default:
		request.Version = pick(g, int32(-2), 0, 1, 1<<31-1)
	}
	return request
}

func (g *Generator) multi() proto.Request {
	var items []proto.Request
	for length := g.random.IntN(6); len(items) < length; {
		item := g.write()
		switch n := g.random.IntN(100); {
		case n < 15:
			item = g.versioned(proto.Request{Op: wire.OpCheck, Path: g.path()})
		case n < 16:
			item = proto.Request{Op: pick(g, wire.OpGetData, wire.OpSetACL, wire.OpExists), Path: g.path()}
		case n < 55 && len(items) > 0:
			item = g.followUp(items[len(items)-1].Path)
		}
		if !corruptsMulti(item) {
			items = append(items, item)
		}
	}
	return proto.Request{Op: wire.OpMulti, Items: items}
}

// corruptsMulti picks out the nulls that ZooKeeper trips over. For a null ACL it logs
// a zxid twice. For a null id it keeps the earlier items as pending changes.
func corruptsMulti(item proto.Request) bool {
	return item.Op.IsCreate() && item.ACL == nil ||
		slices.ContainsFunc(item.ACL, func(entry wire.ACL) bool { return entry.ID == proto.Null && entry.Scheme != "auth" })
}

// followUp returns a write that depends on what an earlier item did to target.
func (g *Generator) followUp(target string) proto.Request {
	return pick(g,
		proto.Create(target+"/"+g.name(), g.data(), pick(g, wire.ModePersistent, wire.ModeEphemeralSequential)),
		proto.Create(target, g.data(), wire.ModePersistent),
		proto.Request{Op: wire.OpSetData, Path: target, Data: g.data(), Version: pick(g, int32(-1), 0)},
		proto.Request{Op: wire.OpCheck, Path: target, Version: pick(g, int32(-1), 0, 1)},
		proto.Request{Op: wire.OpDelete, Path: target, Version: wire.AnyVersion})
}

func (g *Generator) multiRead() proto.Request {
	request := proto.Request{Op: wire.OpMultiRead}
	for range g.random.IntN(5) {
		item := proto.Request{Op: pick(g, wire.OpGetData, wire.OpGetChildren), Path: g.path(), Watch: g.chance(30)}
		if g.chance(3) {
			item.Op = pick(g, wire.OpDelete, wire.OpGetChildren2)
		}
		request.Items = append(request.Items, item)
	}
	return request
}

func (g *Generator) read(state *clientState) proto.Request {
	request := proto.Request{Path: g.path(), Op: pick(g,
		wire.OpExists, wire.OpExists, wire.OpGetData, wire.OpGetData, wire.OpGetChildren, wire.OpGetChildren2,
		wire.OpGetACL, wire.OpGetAllChildrenNumber, wire.OpGetEphemerals, wire.OpSync)}
	switch request.Op {
	case wire.OpExists, wire.OpGetData, wire.OpGetChildren, wire.OpGetChildren2:
		request.Watch = g.chance(60)
		if request.Watch {
			state.remember(request.Path)
		}
	case wire.OpSync:
		request.Path = withoutEmoji(request.Path)
	case wire.OpGetEphemerals:
		request.Path = pick(g, request.Path, "/", "/", " / ", " ", "/a", "/b/")
	}
	return request
}

func (s *clientState) remember(watched string) {
	s.watched = append(s.watched[max(0, len(s.watched)-recentWatches):], watched)
}

func (g *Generator) watchRequest(state *clientState) proto.Request {
	switch n := g.random.IntN(100); {
	case n < 30:
		request := proto.Request{Op: wire.OpAddWatch, Path: g.watchPath(), Kind: pick(g, int32(0), 0, 0, 0, 1, 1, 1, 1, 2, -1)}
		state.remember(request.Path)
		return request
	case n < 45:
		watches := &wire.SetWatches{
			RelativeZxid: g.lastZxid - pick(g, 0, 1, 30, 300, g.lastZxid),
			Data:         g.watchPaths(), Exist: g.watchPaths(), Child: g.watchPaths(),
			Persistent: g.watchPaths(), Recursive: g.watchPaths(),
		}
		return proto.Request{Op: pick(g, wire.OpSetWatches, wire.OpSetWatches2), Watches: watches}
	}
	request := proto.Request{Op: pick(g, wire.OpCheckWatches, wire.OpRemoveWatches), Path: g.watchPath(), Kind: 1 + g.random.Int32N(5)}
	if len(state.watched) > 0 && g.chance(85) {
		request.Path = pick(g, state.watched...)
	}
	if g.chance(4) {
		request.Kind = pick(g, int32(0), 6)
	}
	return request
}

func (g *Generator) watchPaths() (paths [][]byte) {
	for range g.random.IntN(3) {
		paths = append(paths, []byte(g.watchPath()))
	}
	return paths
}

// quotaRequest returns one of the requests by which zkCli sets, lists and deletes a quota.
// The text is always well formed, because ZooKeeper dies of a stats node that it cannot parse.
func (g *Generator) quotaRequest() proto.Request {
	dir := quotaRoot + pick(g, limitedRoot, limitedRoot, limitedRoot+"/a")
	limits, stats := path.Join(dir, "zookeeper_limits"), path.Join(dir, "zookeeper_stats")
	count, size := g.random.IntN(12), g.random.IntN(100)
	text := []byte(pick(g,
		fmt.Sprintf("count=%d,bytes=%d", count, size),
		fmt.Sprintf("count=-1,bytes=-1=;byteHardLimit=-1;countHardLimit=%d", count),
		fmt.Sprintf("count=-1,bytes=-1=;byteHardLimit=%d;countHardLimit=-1", size),
		fmt.Sprintf("count=1,bytes=1=;byteHardLimit=%d;countHardLimit=%d", size, count)))
	return pick(g,
		proto.Create(dir, nil, wire.ModePersistent),
		proto.Create(limits, text, wire.ModePersistent),
		proto.Create(limits, text, wire.ModePersistent),
		proto.Create(stats, []byte("count=0,bytes=0"), wire.ModePersistent),
		proto.Create(stats, []byte("count=0,bytes=0"), wire.ModePersistent),
		proto.Request{Op: wire.OpSetData, Path: limits, Data: text, Version: wire.AnyVersion},
		proto.Request{Op: wire.OpDelete, Path: pick(g, dir, limits, stats), Version: wire.AnyVersion},
		proto.Request{Op: wire.OpGetData, Path: stats, Watch: g.chance(20)},
		proto.Request{Op: wire.OpGetData, Path: stats})
}

// authRequest returns one that ZooKeeper answers ahead of its queue, so it cannot be part of a burst.
func (g *Generator) authRequest() proto.Request {
	if g.chance(15) {
		return pick(g,
			proto.Request{Op: wire.OpSASL, Data: pick(g, []byte{}, []byte("token"))}, proto.Request{Op: wire.OpAuth, Scheme: "ip"},
			proto.Login("no colon"), proto.Login("alice:a:b"), proto.Login(":"), proto.Login(""), proto.Login("é:節"))
	}
	return proto.Login(pick(g, "alice:a", "alice:a", "alice:wrong", "bob:b", "bob:b", SuperLogin, SuperLogin))
}

// fatalRequest returns one that is refused, after which the server closes the connection.
func (g *Generator) fatalRequest() proto.Request {
	return pick(g,
		proto.Request{Op: wire.OpAuth, Scheme: pick(g, "nonesuch", "world", "auth", "super", proto.Null), Data: []byte("x")},
		proto.Request{Op: wire.OpAuth, Scheme: "digest"},
		proto.Request{Op: wire.OpCheck, Path: g.path()},
		proto.Request{Op: pick(g, wire.Op(0), 10, 23, 999, wire.OpError, -12)})
}
