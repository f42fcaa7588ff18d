package inspect

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/paddock-zk/paddock/core/state"
	"github.com/paddock-zk/paddock/core/store"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/wire"
)

// An Entry is a decoded transaction.
type Entry struct {
	Zxid int64 `json:"zxid"`
	Time int64 `json:"time"` // milliseconds since 1970, by the server's clock; 0 for a new leader's marker
	// Session is 0 for the server's own work, such as reaping containers and TTL nodes.
	Session int64  `json:"session"`
	Cxid    int32  `json:"cxid"`
	Type    string `json:"type"`
	// Error is why the write was refused. Its Changes were then not made.
	Error     string `json:"error,omitempty"`
	TimeoutMs int32  `json:"timeoutMs,omitempty"`
	// Changes has the steps of a multi, the deletions of a closeSession, or the one change of any other write.
	Changes []Change `json:"changes"`
	// Incomplete marks a closeSession that lists no nodes, at a moment when the tree cannot be rebuilt to find them all.
	Incomplete bool   `json:"incomplete,omitempty"`
	File       string `json:"file"`
	Offset     int64  `json:"offset"`
}

// A Change is what a transaction did to one node.
type Change struct {
	Type string `json:"type"`
	Path string `json:"path"`
	// Data is set by a create or a setData, and points to nil for null data.
	Data *[]byte `json:"data,omitempty"`
	ACL  []ACL   `json:"acl,omitempty"`
	// Version is the node's new version after a setData, and its aversion after a setACL.
	Version *int32 `json:"version,omitempty"`
	Lifetime
}

// A Filter chooses transactions. Its zero value chooses all.
type Filter struct {
	// Path chooses changes to that node and, unless Exact, to those below it.
	Path  string
	Exact bool
	// WithChildren adds, to an Exact path, the creation and deletion of its children.
	WithChildren bool
	// Sessions and Types each choose any of their members. A type also chooses the changes
	// inside a multi or a closeSession; "create" and "delete" stand for all their kinds.
	Sessions []int64
	Types    []string
	// From and To are inclusive.
	From, To Moment
}

// Types returns the names that a Filter knows.
func Types() (names []string) {
	for _, op := range []wire.Op{
		wire.OpCreate, wire.OpCreate2, wire.OpCreateContainer, wire.OpCreateTTL, wire.OpDelete, wire.OpDeleteContainer,
		wire.OpSetData, wire.OpSetACL, wire.OpReconfig, wire.OpMulti, wire.OpCheck,
		wire.OpCreateSession, wire.OpCloseSession, wire.OpError,
	} {
		names = append(names, op.String())
	}
	return append(names, MarkerType)
}

// History shows visit the chosen transactions, oldest first, each with only its chosen changes.
// It continues past damage, and tells onGap. An Entry is valid only during the call.
func (v *View) History(filter Filter, visit func(*Entry) error, onGap func(Gap)) error {
	for _, name := range filter.Types {
		if !slices.Contains(Types(), name) {
			return fmt.Errorf("%q is not a type of transaction: choose from %s", name, strings.Join(Types(), ", "))
		}
	}
	logs, first, owners := v.files.Logs, int64(0), newOwners(v)
	if filter.From.kind == byZxid {
		first = filter.From.value
		logs = v.files.LogsFrom(first)
	}
	var previous, timeMs int64
	s := scanner{view: v}
	s.onGap = func(gap Gap) {
		owners.forget()
		if (gap.Before == 0 || gap.Before > first) && (filter.To.kind != byZxid || gap.After < filter.To.value) {
			onGap(gap)
		}
	}
	s.onTxn = func(t *txn.Txn, log store.File, offset int64) error {
		if filter.To.kind == byZxid && t.Zxid > filter.To.value {
			return errStop
		}
		defer func() { owners.apply(t); previous = t.Zxid }()
		if isTimed(t) {
			timeMs = t.Time
		}
		if !filter.matches(t, timeMs) {
			return nil
		}
		changes, complete := t.Changes, true
		if t.Type == wire.OpCloseSession {
			changes, complete = owners.deletions(t, previous)
		}
		entry, chosen := filter.entryOf(t, changes, complete)
		if !chosen {
			return nil
		}
		entry.File, entry.Offset = log.Path, offset
		return visit(&entry)
	}
	return s.scan(logs)
}

// matches is given the latest time in the log so far, since a marker may have none of its own.
func (f *Filter) matches(t *txn.Txn, timeMs int64) bool {
	if timeMs == 0 && !isTimed(t) && (f.From.kind == byTime || f.To.kind == byTime) {
		return false
	}
	return (f.From.kind == latest || f.From.of(t.Zxid, timeMs) >= f.From.value) &&
		(f.To.kind == latest || f.To.of(t.Zxid, timeMs) <= f.To.value) &&
		(len(f.Sessions) == 0 || slices.Contains(f.Sessions, t.Session))
}

func (f *Filter) hasType(op wire.Op) bool {
	has := func(op wire.Op) bool { return slices.Contains(f.Types, op.String()) }
	return len(f.Types) == 0 || has(op) || op.IsCreate() && has(wire.OpCreate) || op == wire.OpDeleteContainer && has(wire.OpDelete)
}

func (f *Filter) hasPath(path []byte) bool {
	if len(path) <= len(f.Path) || f.Exact {
		return f.Path == "" || string(path) == f.Path
	}
	return len(f.Path) <= 1 || string(path[:len(f.Path)]) == f.Path && path[len(f.Path)] == '/'
}

func (f *Filter) hasChild(c *txn.Change) bool {
	changesParent := c.Type.IsCreate() || c.Type == wire.OpDelete || c.Type == wire.OpDeleteContainer
	if !f.WithChildren || !changesParent {
		return false
	}
	slash := bytes.LastIndexByte(c.Path, '/')
	return slash >= 0 && string(c.Path[:max(slash, 1)]) == f.Path
}

func (f *Filter) entryOf(t *txn.Txn, changes []txn.Change, complete bool) (e Entry, chosen bool) {
	e = Entry{Zxid: t.Zxid, Time: t.Time, Session: t.Session, Cxid: t.Cxid, Type: t.Type.String(), Changes: []Change{}, Incomplete: !complete}
	if t.IsMarker() {
		e.Type = MarkerType
		if t.ChangesMembership() {
			e.Session = 0 // it holds a Raft id
		}
		return e, f.Path == "" && (len(f.Types) == 0 || slices.Contains(f.Types, MarkerType))
	}
	failed := t.Failure() != wire.OK
	if failed {
		e.Error = t.Failure().String()
	}
	whole := f.hasType(t.Type) || failed && f.hasType(wire.OpError)
	for i := range changes {
		switch c := &changes[i]; {
		case c.Type == wire.OpCreateSession:
			e.TimeoutMs = c.TimeoutMs
		case c.Type != wire.OpError && (f.hasPath(c.Path) || f.hasChild(c)) && (whole || !failed && f.hasType(c.Type)):
			e.Changes = append(e.Changes, changeOf(c, t.Session))
		}
	}
	// A close whose deletions are not known may be the one that is looked for.
	return e, len(e.Changes) > 0 || whole && f.Path == "" || !complete && (whole || f.hasType(wire.OpDelete))
}

func changeOf(c *txn.Change, session int64) Change {
	change := Change{Type: c.Type.String(), Path: string(c.Path)}
	if c.ACL != nil {
		d := wire.NewDecoder(c.ACL)
		change.ACL = aclOf(d.ACLs())
	}
	switch {
	case c.Type.IsCreate():
		change.Data, change.Lifetime = &c.Data, lifetimeOf(state.OwnerOf(c, session))
	case c.Type == wire.OpSetData || c.Type == wire.OpReconfig:
		change.Data, change.Version = &c.Data, &c.Version
	case c.Type == wire.OpSetACL:
		change.Version = &c.Version
	}
	return change
}
