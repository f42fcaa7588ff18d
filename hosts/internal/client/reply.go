package client

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/paddock-zk/paddock/core/activity"
	"github.com/paddock-zk/paddock/core/wire"
)

var errMalformed = errors.New("its answer is not ZooKeeper's protocol")

// authRequired is the code with which a server that enforces authentication ends a session.
const authRequired wire.Code = -124

// A Reply answers a request. Each opcode fills only some of the fields.
type Reply struct {
	// Err names the path. It is set if the server refused, and then so is Code, or if no answer came.
	Err      error
	Code     wire.Code
	Path     string // of the node that was created
	Data     []byte
	ACL      []wire.ACL
	Children []string
	Stat     wire.Stat
}

var codeTexts = map[wire.Code]string{
	wire.NoNode:                  "no such node",
	wire.NodeExists:              "the node already exists",
	wire.NotEmpty:                "the node has children",
	wire.NoAuth:                  "not permitted by the ACL; check --user and its password",
	wire.BadVersion:              "the node has another version by now; read it again",
	wire.NoChildrenForEphemerals: "its parent is ephemeral, and so cannot have children",
	wire.InvalidACL:              "the server rejects the ACL; check its schemes and ids, and that auth:: comes with --user",
	wire.QuotaExceeded:           "it would pass a hard quota",
	wire.Unimplemented:           "the server is too old for this, or has it turned off",
	wire.BadArguments:            "the server rejects the request's arguments",
	wire.SessionExpired:          "the session has expired",
	wire.AuthFailed:              "the server does not accept these credentials",
	authRequired:                 "the server requires authentication; give --sasl, or a client certificate",
}

func (c *call) decode(code wire.Code, d *wire.Decoder) (r Reply) {
	if code == wire.OK && c.op == wire.OpMulti {
		code = multiFailure(d)
	}
	if code != wire.OK {
		text := cmp.Or(codeTexts[code], "the server refused")
		if code == wire.NoNode && c.op.IsCreate() {
			text = "its parent does not exist"
		}
		if code == wire.NoNode && c.session.conn.options.Chroot != "" {
			text += " in the chroot " + c.session.conn.options.Chroot
		}
		return Reply{Code: code, Err: c.named(fmt.Errorf("%s (%s)", text, code))}
	}
	switch c.op {
	case wire.OpCreate, wire.OpCreateContainer, wire.OpCreateTTL:
		r.Path = c.session.clientPath(d.Buffer())
	case wire.OpSASL:
		r.Data = d.Buffer()
	case wire.OpGetData:
		r.Data, r.Stat = d.Buffer(), d.Stat()
	case activity.OpSurvey:
		r.Data = d.Buffer()
	case wire.OpGetACL:
		r.ACL, r.Stat = d.ACLs(), d.Stat()
	case wire.OpGetChildren2:
		r.Children = make([]string, d.Count(4))
		for i := range r.Children {
			r.Children[i] = d.Text()
		}
		r.Stat = d.Stat()
	case wire.OpExists, wire.OpSetData, wire.OpSetACL:
		r.Stat = d.Stat()
	}
	return r
}

// multiFailure returns the code of the item that failed, or OK. If one fails, every item is an error.
func multiFailure(d *wire.Decoder) wire.Code {
	for h := d.MultiHeader(); h.Op == wire.OpError && !h.Done && !d.Failed(); h = d.MultiHeader() {
		if code := wire.Code(d.Int32()); code != wire.OK {
			return code
		}
	}
	return wire.OK
}

// unanswered says what may have happened to a request that got no reply.
func (c *call) unanswered(cause error) error {
	if c.op.IsCreate() || c.op == wire.OpSetData || c.op == wire.OpSetACL || c.op == wire.OpDelete || c.op == wire.OpMulti {
		cause = fmt.Errorf("%w; the change may or may not have been made", cause)
	}
	if c.size > usualRequestLimit {
		cause = fmt.Errorf("%w; the request has %d bytes, and a server drops one above its jute.maxbuffer, %d by default", cause, c.size, usualRequestLimit)
	}
	return c.named(cause)
}

func (c *call) named(err error) error {
	if c.path == "" || c.op == wire.OpSync {
		return err
	}
	return fmt.Errorf("%s: %w", c.path, err)
}
