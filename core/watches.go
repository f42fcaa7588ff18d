package core

import (
	"github.com/paddock-zk/paddock/core/acl"
	"github.com/paddock-zk/paddock/core/watch"
	"github.com/paddock-zk/paddock/core/wire"
)

// catchUpZxid is the zxid of an event that setWatches infers.
const catchUpZxid = -1

func (e *Engine) addWatch(c *conn, path []byte, mode watch.Mode) {
	if c.phase == closed {
		return
	}
	e.watches.Add(&c.watcher, path, mode)
	if limit := e.settings.MaxWatchesPerConn; c.watcher.Len() > limit {
		e.refuse(c, "too many watches", "watches", c.watcher.Len(), "limit", limit, "setting", "paddock.maxWatchesPerConnection")
	} else if c.watcher.PathBytes() > maxWatchedPathBytes {
		e.refuse(c, "the watched paths are too long", "bytes", c.watcher.PathBytes(), "limit", maxWatchedPathBytes)
	}
	e.limitAllWatches()
}

// notifyWatchers runs while a transaction is applied, so its events precede the
// write's own reply and any read that shows the change.
func (e *Engine) notifyWatchers(event wire.EventType, path []byte, guard *acl.List) {
	e.watches.Trigger(event, path, func(c *conn) {
		if e.policy.Allows(guard, &c.identity, wire.PermRead) {
			e.sendEvent(c, event, path, e.state.LastZxid)
		}
	})
}

func (e *Engine) sendEvent(c *conn, event wire.EventType, path []byte, zxid int64) {
	if e.canSend(c) {
		mark := c.beginFrame(wire.ReplyHeader{Xid: wire.XidNotification, Zxid: zxid})
		c.output = wire.Event{Type: event, State: wire.StateConnected, Path: path}.Append(c.output)
		e.endFrame(c, mark)
		e.account(c)
	}
}

// watcherModes is indexed by the Kind of checkWatches and removeWatches.
var watcherModes = [...]watch.Mode{
	wire.WatcherChildren: watch.Children, wire.WatcherData: watch.Data, wire.WatcherAny: watch.Any,
	wire.WatcherPersistent: watch.Persistent, wire.WatcherRecursive: watch.Recursive,
}

func (e *Engine) manageWatch(c *conn, r *wire.Request) wire.Code {
	if r.Op == wire.OpAddWatch {
		switch r.Kind {
		case wire.AddWatchPersistent:
			e.addWatch(c, r.Path, watch.Persistent)
		case wire.AddWatchRecursive:
			e.addWatch(c, r.Path, watch.Recursive)
		default:
			return wire.MarshallingError
		}
		c.output = wire.AppendInt32(c.output, int32(wire.OK))
		return wire.OK
	}
	if r.Kind < wire.WatcherChildren || r.Kind > wire.WatcherRecursive {
		return wire.MarshallingError
	}
	if r.Path == nil || !e.watches.Has(&c.watcher, r.Path, watcherModes[r.Kind]) {
		return wire.NoWatcher
	}
	if r.Op == wire.OpRemoveWatches {
		e.watches.Remove(&c.watcher, r.Path, watcherModes[r.Kind])
	}
	return wire.OK
}

// setWatches sets again the watches that a client had on its last connection.
// A one-shot watch whose node has changed since then fires instead.
func (e *Engine) setWatches(c *conn, op wire.Op, d *wire.Decoder) wire.Code {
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
			switch n, exists := e.state.Tree.Lookup(path); {
			case !exists:
				missed = group.ifAbsent
			case group.ifChanged == wire.NodeCreated,
				group.ifChanged == wire.NodeDataChanged && n.Meta().Mzxid > r.RelativeZxid,
				group.ifChanged == wire.NodeChildrenChanged && n.Meta().Pzxid > r.RelativeZxid:
				missed = group.ifChanged
			}
			if missed == none {
				e.addWatch(c, path, group.mode)
			} else {
				e.sendEvent(c, missed, path, catchUpZxid)
			}
		}
	}
	return wire.OK
}
