package core

import (
	"bytes"

	"github.com/paddock-zk/paddock/core/tree"
	"github.com/paddock-zk/paddock/core/watch"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/core/zpath"
)

func (e *Engine) answerRead(c *conn, r request, body []byte) {
	mark := e.beginReply(c, r)
	d := wire.NewDecoder(body)
	code := wire.OK
	switch r.op {
	case wire.OpPing:
	case wire.OpWhoAmI:
		e.whoAmI(c)
	case wire.OpMultiRead:
		code = e.multiRead(c, &d)
	case wire.OpSetWatches, wire.OpSetWatches2:
		c.output = c.output[:mark] // its events go first
		code = e.setWatches(c, r.op, &d)
		mark = e.beginReply(c, r)
	default:
		var read wire.Request
		if d.Request(r.op, &read); d.Failed() {
			code = wire.MarshallingError
		} else {
			code = e.read(c, &read)
		}
	}
	if c.phase == closed {
		c.output = c.output[:min(mark, len(c.output))] // it passed a limit, so it must not seem to have succeeded
		return
	}
	e.endReply(c, r, mark, code)
	if e.stats.reads.Add(e.since(r.arrivedMs)); e.stats.trace.On {
		e.traceRead(c, r, body, code)
	}
}

// read appends the body of the reply to a request that names one path.
// Paths are not validated: a malformed one is simply not there.
func (e *Engine) read(c *conn, r *wire.Request) wire.Code {
	switch {
	case r.Op == wire.OpSync:
		c.output = wire.AppendBuffer(c.output, r.Path) // all that is committed is already applied
		return wire.OK
	case r.Op == wire.OpGetEphemerals:
		e.getEphemerals(c, r.Path)
		return wire.OK
	case r.Op == wire.OpAddWatch || r.Op == wire.OpCheckWatches || r.Op == wire.OpRemoveWatches:
		return e.manageWatch(c, r)
	case r.Path == nil:
		return wire.MarshallingError
	case r.Op == wire.OpExists && bytes.IndexByte(r.Path, 0) >= 0:
		return wire.BadArguments
	}
	n, exists := e.state.Tree.Lookup(r.Path)
	if !exists {
		if r.Watch && r.Op == wire.OpExists {
			e.addWatch(c, r.Path, watch.Data)
		}
		return wire.NoNode
	}
	needs := wire.PermRead
	if r.Op == wire.OpGetACL {
		needs |= wire.PermAdmin
	}
	if !e.policy.Allows(n.ACL(), &c.identity, needs) {
		return wire.NoAuth
	}
	e.readNode(c, r, n)
	return wire.OK
}

func (e *Engine) readNode(c *conn, r *wire.Request, n tree.Node) {
	mode := watch.Data
	switch r.Op {
	case wire.OpGetData:
		c.output = wire.AppendBuffer(c.output, n.Data())
	case wire.OpGetChildren, wire.OpGetChildren2:
		mode = watch.Children
		c.output = wire.AppendInt32(c.output, n.Meta().NumChildren)
		for name := range n.Children() {
			c.output = wire.AppendBuffer(c.output, name)
		}
	case wire.OpGetACL:
		entries := n.ACL().Entries()
		if !e.policy.Allows(n.ACL(), &c.identity, wire.PermAdmin) {
			entries = n.ACL().Redacted()
		}
		c.output = wire.AppendACLs(c.output, entries)
	case wire.OpGetAllChildrenNumber:
		c.output = wire.AppendInt32(c.output, int32(e.countDescendants(r.Path, n)))
		return
	}
	if r.Op != wire.OpGetChildren {
		stat := n.Stat()
		c.output = stat.Append(c.output)
	}
	if r.Watch {
		e.addWatch(c, r.Path, mode)
	}
}

func (e *Engine) countDescendants(path []byte, n tree.Node) int {
	switch string(path) {
	case zpath.Root:
		return e.state.Tree.Len() - 1
	case "":
		return e.state.Tree.Len() // ZooKeeper finds "/" below it
	}
	count := -1
	for range n.Subtree() {
		count++
	}
	return count
}

func (e *Engine) getEphemerals(c *conn, prefix []byte) {
	if trimmed := bytes.TrimFunc(prefix, func(r rune) bool { return r <= ' ' }); len(trimmed) == 0 || string(trimmed) == zpath.Root {
		prefix = nil
	}
	var matches [][]byte
	for _, path := range e.state.Tree.Ephemerals(c.session.ID) {
		if bytes.HasPrefix(path, prefix) {
			matches = append(matches, path)
		}
	}
	c.output = wire.AppendBuffers(c.output, matches)
}

func (e *Engine) whoAmI(c *conn) {
	users := c.identity.Users()
	c.output = wire.AppendInt32(c.output, int32(len(users)))
	for _, user := range users {
		c.output = wire.AppendText(wire.AppendText(c.output, user.Scheme), user.ID)
	}
}

// multiRead lets each item succeed or fail alone, and sets no watches.
func (e *Engine) multiRead(c *conn, d *wire.Decoder) wire.Code {
	if e.items = d.Multi(wire.OpMultiRead, e.items[:0]); d.Failed() {
		return wire.MarshallingError
	}
	c.identity.BeginMulti()
	defer c.identity.EndMulti()
	for i := 0; i < len(e.items) && e.canSend(c); i++ {
		item, start := &e.items[i], len(c.output)
		item.Watch = false
		c.output = wire.MultiHeader{Op: item.Op}.Append(c.output)
		if code := e.read(c, item); code == wire.MarshallingError {
			return code
		} else if code != wire.OK {
			c.output = wire.AppendMultiError(c.output[:start], code)
		}
	}
	c.output = wire.AppendMultiEnd(c.output)
	return wire.OK
}

// estimateReply returns about how large the reply to a read will be once pending writes are applied.
func (e *Engine) estimateReply(op wire.Op, body []byte) int {
	size, d := smallReplyCost, wire.NewDecoder(body)
	switch op {
	case wire.OpMultiRead, wire.OpGetEphemerals, wire.OpWhoAmI:
		return OutputWindow / 4 // too dear to work out
	case wire.OpGetData, wire.OpGetACL, wire.OpGetChildren, wire.OpGetChildren2:
	default:
		return size
	}
	path := d.Buffer()
	n, exists := e.state.Tree.Lookup(path)
	switch pending := e.draft.Peek(path); {
	case pending == nil || !pending.Exists:
	case op == wire.OpGetData:
		return size + pending.DataSize
	case op == wire.OpGetACL:
		return size + len(pending.ACL.Encoded())
	case !exists || pending.Meta.Pzxid != n.Meta().Pzxid:
		size += e.preparedBytes // which hold the names of any new children
	}
	switch {
	case !exists:
	case op == wire.OpGetData:
		size += len(n.Data())
	case op == wire.OpGetACL:
		size += len(n.ACL().Encoded())
	default:
		for name := range n.Children() {
			size += 4 + len(name)
		}
	}
	return size
}
