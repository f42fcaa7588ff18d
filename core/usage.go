package core

import (
	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/wire"
)

// usage counts what clients do to the tree: the bytes in each namespace, and the watches that fire.
type usage struct {
	namespaces monitor.NamespaceTable
	fired      [wire.NodeChildrenChanged + 1]monitor.Summary // by event
}

// readSize is ZooKeeper's measure of a read: the path, the data or the children's names, and a Stat.
// It is given the body of a successful reply, and reports false for a read that ZooKeeper does not count.
func readSize(r *wire.Request, body []byte) (size int, counts bool) {
	const lengthBytes = 4
	size = len(r.Path) + len(body)
	switch r.Op {
	case wire.OpExists:
		return size, true
	case wire.OpGetData:
		return size - lengthBytes, true
	case wire.OpGetChildren:
		size += wire.StatSize
	case wire.OpGetChildren2:
	default:
		return 0, false
	}
	d := wire.NewDecoder(body)
	return size - lengthBytes*(1+int(d.Int32())), true
}

func (u *usage) countRead(r *wire.Request, body []byte) {
	if size, counts := readSize(r, body); counts {
		u.namespaces.AddRead(r.Path, size)
	}
}

// countWrites leaves deletes to countEvent, which also sees those of a session's end.
func (u *usage) countWrites(t *txn.Txn) {
	if t.Failure() != wire.OK {
		return
	}
	for i := range t.Changes {
		if c := &t.Changes[i]; c.Type == wire.OpSetData || c.Type.IsCreate() {
			u.namespaces.AddWrite(c.Path, len(c.Data))
		}
	}
}

func (u *usage) countEvent(event wire.EventType, path []byte, watchers int64) {
	if event == wire.NodeDeleted {
		u.namespaces.AddDelete(path)
	}
	if watchers > 0 {
		u.fired[event].Add(watchers)
	}
}

func (u *usage) describe(r *monitor.Report, parts monitor.Parts) {
	if parts&monitor.Timings != 0 {
		r.Series = append(r.Series,
			monitor.Series{Name: "node_created_watch_count", Summary: u.fired[wire.NodeCreated]},
			monitor.Series{Name: "node_deleted_watch_count", Summary: u.fired[wire.NodeDeleted]},
			monitor.Series{Name: "node_changed_watch_count", Summary: u.fired[wire.NodeDataChanged]},
			monitor.Series{Name: "node_children_watch_count", Summary: u.fired[wire.NodeChildrenChanged]})
	}
	if parts&monitor.Namespaces != 0 {
		r.Namespaces = u.namespaces.All()
	}
}
