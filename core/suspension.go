package core

import (
	"bytes"

	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/replication"
	"github.com/paddock-zk/paddock/core/state"
	"github.com/paddock-zk/paddock/core/tree"
	"github.com/paddock-zk/paddock/core/watch"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/core/zpath"
)

// A suspension keeps clients connected while the engine changes its Replicator, and its tree may be replaced.
// Pings are answered within their leases, and any other request waits, with all behind it. Once the server is in a quorum again, it resumes
// each session as the client would have. A connection is closed if that would hide anything from its client.
type suspension struct {
	// seen is the last state of which the clients have missed no event. It is nil if there is no suspension.
	seen       *state.State
	zxid       int64  // the last that was applied before it
	membership string // the text of /zookeeper/config then
	untilMs    int64
}

func (s *suspension) active() bool { return s.seen != nil }

// suspendClients closes those that have a write pending, whose outcome cannot be learnt.
func (e *Engine) suspendClients(forMs int64) {
	if !e.role.ServesEnsemble() {
		return
	}
	now := e.clock.ElapsedMs()
	e.role, e.suspension = replication.NotServing, suspension{seen: e.db.State, untilMs: now + forMs, zxid: e.db.State.LastZxid}
	if config, exists := e.db.State.Tree.Lookup([]byte(zpath.Config)); exists {
		e.suspension.membership = string(config.Data())
	}
	e.timers.refuseFromMs = now + electionWaitMs
	e.stats.events.Elections++
	e.abandonPending()
	for _, c := range e.conns.sorted() {
		// Loading a tree holds up the ticks, so no client may by now believe in its session for longer than the leader does.
		if c.phase == serving && !c.surveying && now-e.conns.confirmedBeforeMs <= c.lease.timeoutMs/3 {
			c.suspended = true
		} else if c.phase != connecting {
			e.conns.close(c)
		}
	}
}

func (e *Engine) suspendedConns() (conns []*conn) {
	for _, c := range e.conns.sorted() {
		if c.suspended && c.phase != closed {
			conns = append(conns, c)
		}
	}
	return conns
}

func (e *Engine) endSuspensionIfDue() {
	if e.suspension.active() && e.clock.ElapsedMs() >= e.suspension.untilMs {
		e.suspension = suspension{}
		for _, c := range e.suspendedConns() {
			e.conns.refuse(c, "this member has found no leader within syncLimit; the client can try another")
		}
	}
}

// resumeSuspended submits a handshake for each connection. Its client sees no answer.
func (e *Engine) resumeSuspended() {
	if config, exists := e.db.State.Tree.Lookup([]byte(zpath.Config)); exists && string(config.Data()) != e.suspension.membership {
		e.reader.notifyWatchers(wire.NodeDataChanged, config.Path(), config.ACL())
	}
	now := e.clock.ElapsedMs()
	for _, c := range e.suspendedConns() {
		// A client that has had no reply for this long has gone to another server, and must not lose its session there.
		if now-c.lease.heardMs >= replication.ClientReadTimeoutMs(int64(c.timeoutMs)) || e.suspension.seen != e.db.State {
			e.conns.close(c)
			continue
		}
		h := &replication.Handshake{WasSuspended: true}
		h.SessionID, h.TimeoutMs, h.LastZxidSeen, h.Password = c.SessionID, c.timeoutMs, e.suspension.zxid, e.db.Password(c.SessionID)
		delete(e.conns.bySession, c.SessionID)
		c.phase, c.Session = handshaking, nil
		c.lease.hear(now)
		e.replicator.Submit(e.pending.Add(replication.Request{Client: c.Client, Handshake: h, Bytes: pendingHandshakeBytes}))
	}
}

// closeOutdatedWatchers is for a tree that has replaced another with no events. A client that reconnects knows to catch up.
func (e *Engine) closeOutdatedWatchers() {
	old := e.suspension.seen
	if old == nil || e.db.State.LastZxid < old.LastZxid { // a Replicator may load an earlier state on its way to the latest
		return
	}
	e.suspension.seen = e.db.State
	changes := treeChanges{old: old.Tree, next: e.db.State.Tree, afterZxid: old.LastZxid, subtrees: map[string]bool{}}
	for _, c := range e.suspendedConns() {
		outdated := false
		for path, modes := range c.watcher.All() {
			outdated = outdated || changes.wouldFire(path, modes)
		}
		if outdated {
			e.logger.Info("closing a connection: a node that it watches has changed in the tree that was loaded",
				append(c.logFields(), "sinceZxid", monitor.Hex(old.LastZxid))...)
			e.conns.close(c)
		}
	}
}

// treeChanges are those from one tree to a later one.
type treeChanges struct {
	old, next *tree.Tree
	afterZxid int64
	subtrees  map[string]bool // whether each has changed, for those that have been searched
}

func (t *treeChanges) wouldFire(path string, modes watch.Mode) bool {
	if path == zpath.Config { // which the Replicator sets afresh: see resumeSuspended
		return false
	}
	before, existed := t.old.Lookup([]byte(path))
	n, exists := t.next.Lookup([]byte(path))
	if !existed || !exists {
		// One that has come and gone has left a mark only on an ancestor.
		return existed != exists || t.nearestAncestor([]byte(path)).Meta().Pzxid > t.afterZxid
	}
	was, is := before.Meta(), n.Meta()
	return was.Czxid != is.Czxid || (modes.SeesData() && was.Mzxid != is.Mzxid) ||
		(modes&(watch.Children|watch.Persistent) != 0 && was.Pzxid != is.Pzxid) || (modes&watch.Recursive != 0 && t.inSubtree(path, n))
}

func (t *treeChanges) nearestAncestor(path []byte) tree.Node {
	for {
		path = path[:max(bytes.LastIndexByte(path, '/'), 0)]
		if n, exists := t.next.Lookup(path); exists {
			return n
		}
	}
}

func (t *treeChanges) inSubtree(path string, top tree.Node) bool {
	changed, searched := t.subtrees[path]
	if searched {
		return changed
	}
	for n := range top.Subtree() {
		if m := n.Meta(); max(m.Mzxid, m.Pzxid) > t.afterZxid && string(n.Path()) != zpath.Config {
			changed = true
			break
		}
	}
	t.subtrees[path] = changed
	return changed
}
