package core

import (
	"bytes"

	"github.com/paddock-zk/paddock/core/acl"
	"github.com/paddock-zk/paddock/core/replication"
	"github.com/paddock-zk/paddock/core/tree"
	"github.com/paddock-zk/paddock/core/watch"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/core/zpath"
)

// A reader answers the requests that need no commit, and owns the watches that they set.
type reader struct {
	settings *Settings
	policy   *acl.Policy
	db       *replication.Database
	conns    *connections
	stats    *stats
	watches  *watch.Manager[*conn]
	items    []wire.Request // scratch
}

func (rd *reader) answer(c *conn, r request, body []byte) {
	reply := c.beginReply(r, rd.db.State.LastZxid)
	d := wire.NewDecoder(body)
	code := wire.OK
	switch r.op {
	case wire.OpPing:
	case wire.OpWhoAmI:
		rd.whoAmI(c)
	case wire.OpMultiRead:
		code = rd.multiRead(c, &d)
	case wire.OpSetWatches, wire.OpSetWatches2:
		c.output = c.output[:reply.mark] // its events go first
		code = rd.setWatches(c, r.op, &d)
		reply = c.beginReply(r, rd.db.State.LastZxid)
	default:
		var read wire.Request
		d.Request(r.op, &read)
		if d.Failed() {
			code = wire.MarshallingError
		} else {
			code = rd.readAndCount(c, &read)
			rd.stats.sampleRead(c, read.Path, reply.mark+replyStartBytes)
		}
	}
	if c.phase == closed {
		c.output = c.output[:min(reply.mark, len(c.output))] // it passed a limit, so it must not seem to have succeeded
		return
	}
	rd.conns.endReply(c, reply, code)
	rd.stats.countRead(c, reply, body, code)
}

func (rd *reader) readAndCount(c *conn, r *wire.Request) wire.Code {
	start := len(c.output)
	code := rd.read(c, r)
	if code == wire.OK && c.phase != closed {
		rd.stats.usage.countRead(r, c.output[start:])
	}
	return code
}

// read appends the body of the reply to a request that names one path.
// Paths are not validated: a malformed one is simply not there.
func (rd *reader) read(c *conn, r *wire.Request) wire.Code {
	switch {
	case r.Op == wire.OpSync:
		c.output = wire.AppendBuffer(c.output, r.Path) // all that is committed is already applied
		return wire.OK
	case r.Op == wire.OpGetEphemerals:
		rd.getEphemerals(c, r.Path)
		return wire.OK
	case r.Op == wire.OpAddWatch || r.Op == wire.OpCheckWatches || r.Op == wire.OpRemoveWatches:
		return rd.manageWatch(c, r)
	case r.Path == nil:
		return wire.MarshallingError
	case r.Op == wire.OpExists && bytes.IndexByte(r.Path, 0) >= 0:
		return wire.BadArguments
	}
	n, exists := rd.db.State.Tree.Lookup(r.Path)
	if !exists {
		if r.Watch && r.Op == wire.OpExists {
			rd.addWatch(c, r.Path, watch.Data)
		}
		return wire.NoNode
	}
	needs := wire.PermRead
	if r.Op == wire.OpGetACL {
		needs |= wire.PermAdmin
	}
	if !rd.policy.Allows(n.ACL(), &c.Identity, needs) {
		return wire.NoAuth
	}
	rd.readNode(c, r, n)
	return wire.OK
}

func (rd *reader) readNode(c *conn, r *wire.Request, n tree.Node) {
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
		if !rd.policy.Allows(n.ACL(), &c.Identity, wire.PermAdmin) {
			entries = n.ACL().Redacted()
		}
		c.output = wire.AppendACLs(c.output, entries)
	case wire.OpGetAllChildrenNumber:
		c.output = wire.AppendInt32(c.output, int32(rd.countDescendants(r.Path, n)))
		return
	}
	if r.Op != wire.OpGetChildren {
		stat := n.Stat()
		c.output = stat.Append(c.output)
	}
	if r.Watch {
		rd.addWatch(c, r.Path, mode)
	}
}

func (rd *reader) countDescendants(path []byte, n tree.Node) int {
	switch string(path) {
	case zpath.Root:
		return rd.db.State.Tree.Len() - 1
	case "":
		return rd.db.State.Tree.Len() // ZooKeeper finds "/" below it
	}
	count := -1
	for range n.Subtree() {
		count++
	}
	return count
}

func (rd *reader) getEphemerals(c *conn, prefix []byte) {
	if trimmed := bytes.TrimFunc(prefix, func(r rune) bool { return r <= ' ' }); len(trimmed) == 0 || string(trimmed) == zpath.Root {
		prefix = nil
	}
	var matches [][]byte
	for _, path := range rd.db.State.Tree.Ephemerals(c.SessionID) {
		if bytes.HasPrefix(path, prefix) {
			matches = append(matches, path)
		}
	}
	c.output = wire.AppendBuffers(c.output, matches)
}

func (rd *reader) whoAmI(c *conn) {
	users := c.Identity.Users()
	c.output = wire.AppendInt32(c.output, int32(len(users)))
	for _, user := range users {
		c.output = wire.AppendText(wire.AppendText(c.output, user.Scheme), user.ID)
	}
}

// multiRead lets each item succeed or fail alone, and sets no watches.
func (rd *reader) multiRead(c *conn, d *wire.Decoder) wire.Code {
	rd.items = d.Multi(wire.OpMultiRead, rd.items[:0])
	if d.Failed() {
		return wire.MarshallingError
	}
	c.Identity.BeginMulti()
	defer c.Identity.EndMulti()
	for i := 0; i < len(rd.items) && rd.conns.canSend(c); i++ {
		item, start := &rd.items[i], len(c.output)
		item.Watch = false
		c.output = wire.MultiHeader{Op: item.Op}.Append(c.output)
		if code := rd.readAndCount(c, item); code == wire.MarshallingError {
			return code
		} else if code != wire.OK {
			c.output = wire.AppendMultiError(c.output[:start], code)
		}
		rd.stats.sampleRead(c, item.Path, start)
	}
	c.output = wire.AppendMultiEnd(c.output)
	return wire.OK
}

// estimateReply returns about how large the reply to a read will be once pending writes are applied. leader may be nil.
func (rd *reader) estimateReply(op wire.Op, body []byte, leader *replication.Leader) int {
	size, d := smallReplyCost, wire.NewDecoder(body)
	switch op {
	case wire.OpMultiRead, wire.OpGetEphemerals, wire.OpWhoAmI:
		return OutputWindow / 4 // too costly to work out
	case wire.OpGetData, wire.OpGetACL, wire.OpGetChildren, wire.OpGetChildren2:
	default:
		return size
	}
	path := d.Buffer()
	n, exists := rd.db.State.Tree.Lookup(path)
	var pending *tree.Entry
	if leader != nil {
		pending = leader.Peek(path)
	}
	switch {
	case pending == nil || !pending.Exists:
	case op == wire.OpGetData:
		return size + pending.DataSize
	case op == wire.OpGetACL:
		return size + len(pending.ACL.Encoded())
	case !exists || pending.Meta.Pzxid != n.Meta().Pzxid:
		size += leader.UnappliedBytes() // which hold the names of any new children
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
