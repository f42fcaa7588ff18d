package core

import (
	"log/slog"

	"github.com/paddock-zk/paddock/core/clock"
	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/prepare"
	"github.com/paddock-zk/paddock/core/wire"
)

// A tracer logs the requests that an operator has asked to see.
type tracer struct {
	monitor.Trace
	clock  *clock.Clock
	logger *slog.Logger
}

// A tracedWrite keeps a write's path until its answer, since a refused write's transaction has none.
type tracedWrite struct {
	request
	path string
}

// tracedPath returns the first path that the trace covers, and whether the request is to be logged.
// Of a request, only that path ever reaches the log: never data, an ACL or credentials.
func (tr *tracer) tracedPath(c *conn, steps []wire.Request) (path string, traced bool) {
	if tr.SessionID != 0 && tr.SessionID != c.SessionID {
		return "", false
	}
	for i := range steps {
		if path := string(steps[i].Path); tr.Path == "" || (path != "" && tr.Covers(path)) {
			return monitor.Abbreviate(path), true
		}
	}
	return "", tr.Path == ""
}

func (tr *tracer) traceRead(c *conn, r reply, body []byte, code wire.Code) {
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
	if path, traced := tr.tracedPath(c, steps); traced {
		tr.logRequest(c, r, path, code)
	}
}

func (tr *tracer) traceWrite(c *conn, r request, w *prepare.Write) {
	if path, traced := tr.tracedPath(c, w.Steps); traced {
		c.traced = append(c.traced, tracedWrite{r, path})
	}
}

// traceAnswer relies on a connection's writes being answered in order.
func (tr *tracer) traceAnswer(c *conn, r reply, code wire.Code) {
	oldest := c.traced[0]
	if oldest.request != r.request {
		return
	}
	c.traced = c.traced[1:]
	tr.logRequest(c, r, oldest.path, code)
}

func (tr *tracer) logRequest(c *conn, r reply, path string, code wire.Code) {
	tr.logger.Info("trace", append(c.logFields(), "xid", r.xid, "op", r.op.String(), "path", path,
		"result", code.String(), "zxid", monitor.Hex(r.zxid), "ms", tr.clock.ElapsedMs()-r.arrivedMs)...)
}
