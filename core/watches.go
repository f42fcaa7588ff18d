package core

import (
	"cmp"
	"slices"

	"github.com/paddock-zk/paddock/core/acl"
	"github.com/paddock-zk/paddock/core/activity"
	"github.com/paddock-zk/paddock/core/watch"
	"github.com/paddock-zk/paddock/core/wire"
)

// catchUpZxid is the zxid of an event that setWatches infers.
const catchUpZxid = -1

func (rd *reader) addWatch(c *conn, path []byte, mode watch.Mode) {
	if c.phase == closed {
		return
	}
	rd.watches.Add(&c.watcher, path, mode)
	if limit := rd.settings.MaxWatchesPerConn; c.watcher.Len() > limit {
		rd.conns.refuse(c, "too many watches", "watches", c.watcher.Len(), "limit", limit, "setting", "paddock.maxWatchesPerConnection")
	} else if c.watcher.PathBytes() > maxWatchedPathBytes {
		rd.conns.refuse(c, "the watched paths are too long", "bytes", c.watcher.PathBytes(), "limit", maxWatchedPathBytes)
	}
	rd.limitAllWatches()
}

// notifyWatchers runs while a transaction is applied, so its events precede the
// write's own reply and any read that shows the change.
func (rd *reader) notifyWatchers(event wire.EventType, path []byte, guard *acl.List) {
	var watchers int64
	rd.watches.Trigger(event, path, func(c *conn) {
		watchers++
		if rd.policy.Allows(guard, &c.Identity, wire.PermRead) {
			rd.sendEvent(c, event, path, rd.db.State.LastZxid)
		}
	})
	rd.stats.usage.countEvent(event, path, watchers)
}

func (rd *reader) sendEvent(c *conn, event wire.EventType, path []byte, zxid int64) {
	if rd.conns.canSend(c) {
		mark := c.beginFrame(wire.ReplyHeader{Xid: wire.XidNotification, Zxid: zxid})
		c.output = wire.Event{Type: event, State: wire.StateConnected, Path: path}.Append(c.output)
		rd.conns.endFrame(c, mark)
		if c.sampler.Due(activity.WatchEvent, len(path)) {
			rd.stats.sample(c, activity.WatchEvent, path, len(path))
		}
		rd.stats.events.WatchBytes += int64(len(c.output) - mark - frameHeaderBytes)
		rd.conns.account(c)
	}
}

// watcherModes is indexed by the Kind of checkWatches and removeWatches.
var watcherModes = [...]watch.Mode{
	wire.WatcherChildren: watch.Children, wire.WatcherData: watch.Data, wire.WatcherAny: watch.Any,
	wire.WatcherPersistent: watch.Persistent, wire.WatcherRecursive: watch.Recursive,
}

func (rd *reader) manageWatch(c *conn, r *wire.Request) wire.Code {
	if r.Op == wire.OpAddWatch {
		switch r.Kind {
		case wire.AddWatchPersistent:
			rd.addWatch(c, r.Path, watch.Persistent)
		case wire.AddWatchRecursive:
			rd.addWatch(c, r.Path, watch.Recursive)
		default:
			return wire.MarshallingError
		}
		c.output = wire.AppendInt32(c.output, int32(wire.OK))
		return wire.OK
	}
	if r.Kind < wire.WatcherChildren || r.Kind > wire.WatcherRecursive {
		return wire.MarshallingError
	}
	if r.Path == nil || !rd.watches.Has(&c.watcher, r.Path, watcherModes[r.Kind]) {
		return wire.NoWatcher
	}
	if r.Op == wire.OpRemoveWatches {
		rd.watches.Remove(&c.watcher, r.Path, watcherModes[r.Kind])
	}
	return wire.OK
}

// setWatches sets again the watches that a client had on its last connection.
// A one-shot watch whose node has changed since then fires instead, unheard if the client may not read the node.
func (rd *reader) setWatches(c *conn, op wire.Op, d *wire.Decoder) wire.Code {
	r := d.SetWatches(op)
	if d.Failed() {
		return wire.MarshallingError
	}
	const none wire.EventType = 0
	for _, group := range []struct {
		paths               [][]byte
		mode                watch.Mode
		ifAbsent, ifChanged wire.EventType
	}{
		{r.Data, watch.Data, wire.NodeDeleted, wire.NodeDataChanged},
		{r.Exist, watch.Data, none, wire.NodeCreated},
		{r.Child, watch.Children, wire.NodeDeleted, wire.NodeChildrenChanged},
		{r.Persistent, watch.Persistent, none, none},
		{r.Recursive, watch.Recursive, none, none},
	} {
		for _, path := range group.paths {
			if path == nil {
				return wire.MarshallingError
			}
			missed := none
			n, exists := rd.db.State.Tree.Lookup(path)
			switch {
			case !exists:
				missed = group.ifAbsent
			case group.ifChanged == wire.NodeCreated,
				group.ifChanged == wire.NodeDataChanged && n.Meta().Mzxid > r.RelativeZxid,
				group.ifChanged == wire.NodeChildrenChanged && n.Meta().Pzxid > r.RelativeZxid:
				missed = group.ifChanged
			}
			if missed == none {
				rd.addWatch(c, path, group.mode)
			} else if !exists || rd.policy.Allows(n.ACL(), &c.Identity, wire.PermRead) {
				rd.sendEvent(c, missed, path, catchUpZxid)
			}
		}
	}
	return wire.OK
}

// limitAllWatches closes the connections with the most watches, if all watches together take too much memory.
func (rd *reader) limitAllWatches() {
	limit := rd.settings.memoryBytes() / 3
	if rd.watches.Bytes() <= limit {
		return
	}
	conns := rd.conns.sorted()
	slices.SortStableFunc(conns, func(a, b *conn) int { return cmp.Compare(b.watcher.Bytes(), a.watcher.Bytes()) })
	for _, c := range conns {
		if rd.watches.Bytes() <= limit/8*7 {
			return
		}
		rd.conns.refuse(c, "all watches together take over a third of the server's memory, and this one has the most",
			"watches", c.watcher.Len(), "bytes", rd.watches.Bytes(), "limit", limit, "setting", "paddock.memoryLimitBytes")
		rd.watches.RemoveAll(&c.watcher)
	}
}
