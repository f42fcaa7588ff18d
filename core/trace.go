package core

import (
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/wire"
)

// A tracedWrite keeps a write's path until its answer, since a refused write's transaction has none.
type tracedWrite struct {
	request
	path string
}

// tracedPath returns the first path that the trace covers, and whether the request is to be logged.
// Of a request, only that path ever reaches the log: never data, an ACL or credentials.
func (e *Engine) tracedPath(c *conn, steps []wire.Request) (path string, traced bool) {
	trace := &e.stats.trace
	if trace.SessionID != 0 && trace.SessionID != c.sessionID {
		return "", false
	}
	for i := range steps {
		if path := string(steps[i].Path); trace.Path == "" || (path != "" && trace.Covers(path)) {
			return abbreviate(path), true
		}
	}
	return "", trace.Path == ""
}

func (e *Engine) traceRead(c *conn, r request, body []byte, code wire.Code) {
	var steps []wire.Request
	switch d := wire.NewDecoder(body); r.op {
	case wire.OpPing:
		return
	case wire.OpWhoAmI, wire.OpSetWatches, wire.OpSetWatches2:
	case wire.OpMultiRead:
		steps = d.Multi(r.op, nil)
	default:
		steps = []wire.Request{{Path: d.Buffer()}}
	}
	if path, traced := e.tracedPath(c, steps); traced {
		e.logRequest(c, r, path, code)
	}
}

func (e *Engine) traceWrite(c *conn, w *write) {
	if path, traced := e.tracedPath(c, w.steps); traced {
		c.traced = append(c.traced, tracedWrite{w.request, path})
	}
}

// traceAnswer relies on a connection's writes being answered in order.
func (e *Engine) traceAnswer(c *conn, r request, t *txn.Txn, code wire.Code) {
	oldest := c.traced[0]
	if oldest.request != r {
		return
	}
	if c.traced = c.traced[1:]; t.Type == wire.OpMulti {
		code = t.Failure()
	}
	e.logRequest(c, r, oldest.path, code)
}

func (e *Engine) logRequest(c *conn, r request, path string, code wire.Code) {
	e.logger.Info("trace", append(c.logFields(), "xid", r.xid, "op", r.op.String(), "path", path,
		"result", code.String(), "zxid", hex(e.state.LastZxid), "ms", e.now.ElapsedMs-r.arrivedMs)...)
}
