// Package audit writes the audit log.
//
// A write is audited by the server that has its connection, once its transaction is applied.
// The Record travels with the pending write, so a client that disconnects does not escape it.
package audit

import (
	"log/slog"
	"net/netip"
	"strings"

	"github.com/paddock-zk/paddock/core/acl"
	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/prepare"
	"github.com/paddock-zk/paddock/core/tree"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/core/zpath"
)

// A Log is where records go.
type Log struct {
	Logger *slog.Logger
	// ServerUser is the name for what the server itself does.
	ServerUser string
}

// A Record is what the log needs of a write that its transaction may not tell.
type Record struct {
	session  int64
	user, ip string
	steps    []step // one for each step of a multi, else just the one
	isMulti  bool
}

type step struct{ operation, znode, znodeType, acl string }

// A User names one connection. Its records share the text, which can be long.
type User struct {
	text         string
	identitySize int
}

func (u *User) name(identity *acl.Identity) string {
	if u.text == "" || u.identitySize != identity.Size() {
		var users []string
		for _, user := range identity.Users() {
			if user.ID != "" {
				users = append(users, user.ID)
			}
		}
		*u = User{strings.Join(users, ","), identity.Size()}
	}
	return u.text
}

// NewRecord returns nil for a write that changes no node itself.
func (u *User) NewRecord(who prepare.Client, ip netip.Addr, w *prepare.Write) *Record {
	if w.Op == wire.OpSync || w.Op == wire.OpCloseSession {
		return nil
	}
	record := &Record{session: who.SessionID, user: u.name(who.Identity), ip: acl.FormatAddress(ip), isMulti: w.Op == wire.OpMulti}
	if w.Op == wire.OpReconfig {
		record.steps = []step{{operation: "reconfig", znode: zpath.Config}}
	}
	for i := range w.Steps {
		record.steps = append(record.steps, newStep(&w.Steps[i]))
	}
	return record
}

var znodeTypes = [...]string{
	"persistent", "ephemeral", "persistent_sequential", "ephemeral_sequential",
	"container", "persistent_with_ttl", "persistent_sequential_with_ttl",
}

func newStep(r *wire.Request) step {
	s := step{znode: string(r.Path)}
	switch {
	case r.Op == wire.OpDelete:
		s.operation = "delete"
	case r.Op == wire.OpSetData:
		s.operation = "setData"
	case r.Op == wire.OpSetACL:
		s.operation, s.acl = "setAcl", acl.Describe(r.ACL)
	case r.Op.IsCreate():
		s.operation = "create"
		if r.Mode.Valid() {
			s.znodeType = znodeTypes[r.Mode]
		}
	}
	return s
}

// Applied logs a write with the outcome of its transaction.
func (l *Log) Applied(record *Record, t *txn.Txn) {
	if t.Failure() != wire.OK {
		if record.isMulti {
			record.steps = []step{{operation: "multiOperation"}}
		}
		l.write(record, "failure")
		return
	}
	for i := range min(len(record.steps), len(t.Changes)) {
		if s := &record.steps[i]; s.operation == "create" {
			s.znode = string(t.Changes[i].Path) // with its sequence number
		}
	}
	l.write(record, "success")
}

// Abandoned logs a write whose outcome this server will not learn.
func (l *Log) Abandoned(record *Record) { l.write(record, "invoked") }

// SessionEnds must come before the session's nodes are deleted.
func (l *Log) SessionEnds(session int64, nodes *tree.Tree) {
	record := Record{session: session, user: l.ServerUser}
	for _, path := range nodes.Ephemerals(session) {
		record.steps = append(record.steps, step{operation: "ephemeralZNodeDeletionOnSessionCloseOrExpire", znode: string(path)})
	}
	l.write(&record, "success")
}

// write logs each step but for checks, which have no operation.
func (l *Log) write(record *Record, result string) {
	for _, s := range record.steps {
		if s.operation == "" {
			continue
		}
		fields := []any{"session", monitor.Hex(record.session)}
		for _, field := range [...][2]string{
			{"user", record.user}, {"ip", record.ip}, {"operation", s.operation},
			{"znode", s.znode}, {"znode_type", s.znodeType}, {"acl", s.acl}, {"result", result},
		} {
			if field[1] != "" {
				fields = append(fields, field[0], monitor.Printable(field[1]))
			}
		}
		l.Logger.Info("audit", fields...)
	}
}
