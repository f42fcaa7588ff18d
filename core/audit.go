package core

import (
	"strings"

	"github.com/paddock-zk/paddock/core/acl"
	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/core/zpath"
)

// A write is audited by the member that has its connection, once its transaction is applied.
// The record travels with the waiter, so a client that hangs up does not escape it.

// An auditRecord is what the log needs of a write that its transaction may not tell.
type auditRecord struct {
	session  int64
	user, ip string
	steps    []auditStep // one for each step of a multi, else just the one
	isMulti  bool
}

type auditStep struct{ operation, znode, znodeType, acl string }

// An auditName is a connection's users, as of an identity of that size. Its records share the text, which can be long.
type auditName struct {
	text string
	size int
}

var znodeTypes = [...]string{
	"persistent", "ephemeral", "persistent_sequential", "ephemeral_sequential",
	"container", "persistent_with_ttl", "persistent_sequential_with_ttl",
}

// newAuditRecord returns nil for a write that changes no node itself.
func (c *conn) newAuditRecord(w *write) *auditRecord {
	if w.op == wire.OpSync || w.op == wire.OpCloseSession {
		return nil
	}
	record := &auditRecord{session: c.sessionID, user: c.auditUser(), ip: acl.FormatAddress(c.peer.Addr()), isMulti: w.op == wire.OpMulti}
	if w.op == wire.OpReconfig {
		record.steps = []auditStep{{operation: "reconfig", znode: zpath.Config}}
	}
	for i := range w.steps {
		record.steps = append(record.steps, newAuditStep(&w.steps[i]))
	}
	return record
}

func newAuditStep(r *wire.Request) auditStep {
	step := auditStep{znode: string(r.Path)}
	switch {
	case r.Op == wire.OpDelete:
		step.operation = "delete"
	case r.Op == wire.OpSetData:
		step.operation = "setData"
	case r.Op == wire.OpSetACL:
		step.operation, step.acl = "setAcl", acl.Describe(r.ACL)
	case r.Op.IsCreate():
		if step.operation = "create"; r.Mode.Valid() {
			step.znodeType = znodeTypes[r.Mode]
		}
	}
	return step
}

func (c *conn) auditUser() string {
	if name := &c.auditName; name.text == "" || name.size != c.identity.Size() {
		var users []string
		for _, user := range c.identity.Users() {
			if user.ID != "" {
				users = append(users, user.ID)
			}
		}
		*name = auditName{strings.Join(users, ","), c.identity.Size()}
	}
	return c.auditName.text
}

func (e *Engine) auditApplied(record *auditRecord, t *txn.Txn) {
	switch {
	case t.Failure() == wire.OK:
		for i := range min(len(record.steps), len(t.Changes)) {
			if step := &record.steps[i]; step.operation == "create" {
				step.znode = string(t.Changes[i].Path) // with its sequence number
			}
		}
		e.audit(record, "success")
	case record.isMulti:
		record.steps = []auditStep{{operation: "multiOperation"}}
		fallthrough
	default:
		e.audit(record, "failure")
	}
}

// auditAbandoned logs a write whose outcome this member will not learn.
func (e *Engine) auditAbandoned(w waiter) {
	if w.audit != nil {
		e.audit(w.audit, "invoked")
	}
}

func (e *Engine) auditAllAbandoned() {
	for _, w := range e.waiters.Items() {
		e.auditAbandoned(w)
	}
	for _, f := range e.forwarder.unanswered.Items() {
		e.auditAbandoned(f.waiter)
	}
}

// auditSessionEnd must come before the session's nodes are deleted.
func (e *Engine) auditSessionEnd(session int64) {
	record := auditRecord{session: session, user: e.settings.Security.ServerUser}
	for _, path := range e.state.Tree.Ephemerals(session) {
		record.steps = append(record.steps, auditStep{operation: "ephemeralZNodeDeletionOnSessionCloseOrExpire", znode: string(path)})
	}
	e.audit(&record, "success")
}

// audit logs each step but for checks, which have no operation. Steps are logged once.
func (e *Engine) audit(record *auditRecord, result string) {
	for _, step := range record.steps {
		if step.operation == "" {
			continue
		}
		fields := []any{"session", hex(record.session)}
		for _, field := range [...][2]string{
			{"user", record.user}, {"ip", record.ip}, {"operation", step.operation},
			{"znode", step.znode}, {"znode_type", step.znodeType}, {"acl", step.acl}, {"result", result},
		} {
			if field[1] != "" {
				fields = append(fields, field[0], monitor.Printable(field[1]))
			}
		}
		e.logger.Info("audit", fields...)
	}
	record.steps = nil
}
