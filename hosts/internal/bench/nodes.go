package bench

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync/atomic"

	"github.com/pkg/errors"

	"github.com/paddock-zk/paddock/core/wire"
)

const (
	// parentNode stands for the parent where a child's number would.
	parentNode = -1
	// setupDepth keeps a server's group commit busy while nodes are created and removed.
	setupDepth = 256
)

// A nodeSet is a run's parent node and its numbered children.
type nodeSet struct {
	parent  string
	count   int
	value   []byte
	openACL []byte

	parentMayExist bool
	claimed        atomic.Int64 // no child from this number on has been created
}

func newNodeSet(o Options) *nodeSet {
	n := &nodeSet{
		parent:  fmt.Sprintf("/paddock-bench-%012x", rand.Uint64()>>16),
		count:   o.Nodes,
		value:   make([]byte, o.ValueSize),
		openACL: wire.AppendACLs(nil, []wire.ACL{{Perms: wire.PermAll, Scheme: "world", ID: "anyone"}}),
	}
	_, _ = rand.NewChaCha8([32]byte{}).Read(n.value) // cannot fail; zeros would favour a server that compresses
	return n
}

func (n *nodeSet) appendPath(dst []byte, node int32) []byte {
	dst = append(dst, n.parent...)
	if node == parentNode {
		return dst
	}
	return strconv.AppendInt(append(dst, '/'), int64(node), 10)
}

func (n *nodeSet) path(node int32) string { return string(n.appendPath(nil, node)) }

func (n *nodeSet) appendBody(dst []byte, s step) []byte {
	if s.op == wire.OpCloseSession {
		return dst
	}
	var path [64]byte
	request := wire.Request{Op: s.op, Path: n.appendPath(path[:0], s.node), ACL: n.openACL, Version: wire.AnyVersion}
	if s.node != parentNode {
		request.Data = n.value
	}
	if int(s.node) >= n.count {
		request.Mode = wire.ModeEphemeral
	}
	return request.Append(dst)
}

// check accepts success, and the delete of a node whose create never took effect.
func (n *nodeSet) check(s step, code wire.Code, _ []byte) error {
	if code == wire.OK || s.op == wire.OpCloseSession || s.op == wire.OpDelete && code == wire.NoNode {
		return nil
	}
	return errors.Errorf("%v %s: the server answered %v", s.op, n.path(s.node), code)
}

func (n *nodeSet) create(ctx context.Context, sessions []*session) error {
	// Once sent, the create must be waited for, to know whether there is a parent to remove.
	err := sessions[0].do(context.WithoutCancel(ctx), n, step{wire.OpCreate, parentNode})
	n.parentMayExist = err == nil || sessions[0].broken
	if err != nil {
		return err
	}
	creates := unmeasured{n, func() (step, bool) {
		node := n.claimed.Add(1) - 1
		return step{wire.OpCreate, int32(node)}, node < int64(n.count)
	}}
	err = inParallel(ctx, len(sessions), func(ctx context.Context, i int) error {
		s := sessions[i]
		err := s.run(ctx, creates, min(s.options.Depth, setupDepth), nil)
		if s.broken {
			return errors.Wrapf(err, "creating nodes of %d bytes (the server's jute.maxbuffer must be above that)", len(n.value))
		}
		return err
	})
	if err != nil || sessions[0].conn.Server() == sessions[min(1, len(sessions)-1)].conn.Server() {
		return err
	}
	// A member of an ensemble may not yet have the nodes that were made through another.
	return inParallel(ctx, len(sessions), func(ctx context.Context, i int) error {
		return sessions[i].do(ctx, n, step{wire.OpSync, parentNode})
	})
}

// remove deletes all that create may have made, through a new session if s is broken.
func (n *nodeSet) remove(ctx context.Context, s *session) (err error) {
	if !n.parentMayExist {
		return nil
	}
	defer func() {
		err = errors.Wrapf(err, "%s may be left on the server (zkCli's deleteall removes it)", n.parent)
	}()
	if s.broken {
		s, err = dial(ctx, s.options, s.conn.Server())
		if err != nil {
			return err
		}
		defer s.close()
	}
	// Counting down ends at parentNode.
	node := int32(min(n.claimed.Load(), int64(n.count)))
	return s.run(ctx, unmeasured{n, func() (step, bool) {
		node--
		return step{wire.OpDelete, node}, node >= parentNode
	}}, setupDepth, nil)
}
