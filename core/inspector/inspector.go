// Package inspector reduces what package inspect finds to what the explorer's page
// shows at one time, for the WebAssembly module and for paddock explore alike.
package inspector

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/paddock-zk/paddock/core/inspect"
	"github.com/paddock-zk/paddock/core/state"
	"github.com/paddock-zk/paddock/core/store"
)

// previewBytes is how much of each change's data a History keeps.
const previewBytes = 256

// An Inspector reads one directory, as it was when opened.
type Inspector struct {
	view *inspect.View
	// start is what a server would serve, or nil if it would refuse.
	start *inspect.Summary
	// firstDeleted has the zxid at which the logs first delete each path.
	firstDeleted map[string]int64
	lastZxid     int64

	// The last state asked for, since many queries in a row are about the same one.
	zxid    int64
	state   *state.State
	refusal error
}

// An Overview describes a folder.
type Overview struct {
	*inspect.Report
	// Runs holds the zxid of every readable transaction and every snapshot, in order.
	Runs        []store.Span `json:"runs"`
	MayLackLogs bool         `json:"mayLackLogs"`
}

// Open reads all the logs and snapshots of a directory.
func Open(dir store.Dir) (*Inspector, *Overview, error) {
	view, err := inspect.Open(dir, inspect.Options{})
	if err != nil {
		return nil, nil, err
	}
	i, overview := &Inspector{view: view, firstDeleted: map[string]int64{}}, &Overview{MayLackLogs: view.MayLackLogs()}
	overview.Report, err = view.Verify()
	if err == nil {
		overview.Runs, err = i.scanLogs(overview.Report)
	}
	if err != nil {
		view.Close()
		return nil, nil, err
	}
	i.start = overview.Start
	return i, overview, nil
}

// Close releases the files.
func (i *Inspector) Close() { i.view.Close() }

// ZxidAt returns the last transaction that is stamped no later than ms.
func (i *Inspector) ZxidAt(ms int64) (int64, error) {
	zxid, isLatest, err := i.view.ZxidAt(ms)
	if isLatest {
		zxid = i.lastZxid
	}
	return zxid, err
}

func (i *Inspector) noteDeletions(e *inspect.Entry) {
	for _, change := range e.Changes {
		if e.Error == "" && strings.HasPrefix(change.Type, "delete") && i.firstDeleted[change.Path] == 0 {
			i.firstDeleted[change.Path] = e.Zxid
		}
	}
}

// scanLogs notes the deletions, and returns the runs.
func (i *Inspector) scanLogs(report *inspect.Report) ([]store.Span, error) {
	var found []store.Span
	err := i.view.History(inspect.Filter{}, func(e *inspect.Entry) error {
		i.noteDeletions(e)
		i.lastZxid = e.Zxid
		found = extend(found, store.Span{From: e.Zxid, To: e.Zxid})
		return nil
	}, func(inspect.Gap) {})
	for _, file := range report.Files {
		if file.Kind == "snapshot" {
			found = append(found, store.Span{From: file.FirstZxid, To: file.FirstZxid})
		}
	}
	for _, span := range report.Restorable {
		found = append(found, store.Span{From: span.From, To: span.From})
	}
	slices.SortFunc(found, func(a, b store.Span) int { return cmp.Compare(a.From, b.From) })
	runs := []store.Span{}
	for _, span := range found {
		runs = extend(runs, span)
	}
	return runs, err
}

// extend joins next to the last run if it starts inside that, or just after it.
func extend(runs []store.Span, next store.Span) []store.Span {
	if len(runs) > 0 {
		if last := &runs[len(runs)-1]; last.From <= next.From && next.From-1 <= last.To {
			last.To = max(last.To, next.To)
			return runs
		}
	}
	return append(runs, next)
}

func (i *Inspector) stateAt(zxid int64) (*state.State, error) {
	if i.zxid == zxid && (i.state != nil || i.refusal != nil) {
		return i.state, i.refusal
	}
	moment := inspect.AtZxid(zxid)
	if i.start != nil && i.start.Zxid == zxid {
		moment = inspect.Moment{}
	}
	i.zxid, i.state = zxid, nil // two trees may not fit
	i.state, i.refusal = i.view.StateAt(moment)
	return i.state, i.refusal
}

// A Node is a znode, with its lifetime in its JSON.
type Node struct {
	inspect.Node
	inspect.Lifetime
}

// Node returns the node at path as of zxid, or nil if there is none.
func (i *Inspector) Node(zxid int64, path string) (*Node, error) {
	s, err := i.stateAt(zxid)
	if err != nil {
		return nil, err
	}
	found, exists := s.Tree.Lookup([]byte(path))
	if !exists {
		return nil, nil
	}
	node := inspect.NodeOf(found)
	return &Node{node, node.Lifetime}, nil
}

// A History is the newest of some transactions, oldest first.
type History struct {
	Entries []inspect.Entry `json:"entries"`
	// Earlier counts those left out.
	Earlier int `json:"earlier"`
	// Gaps counts the breaks in the logs, each of which may hide more.
	Gaps int `json:"gaps"`
}

// History returns the last limit transactions between two zxids, inclusive. A path keeps only
// the changes to that node and, if withChildren, the creation and deletion of its children.
func (i *Inspector) History(from, to int64, path string, withChildren bool, limit int) (*History, error) {
	h := &History{Entries: []inspect.Entry{}}
	filter := inspect.Filter{Path: path, Exact: true, WithChildren: withChildren, From: inspect.AtZxid(from), To: inspect.AtZxid(to)}
	err := i.view.History(filter, func(e *inspect.Entry) error {
		h.Entries = append(h.Entries, preview(*e))
		if len(h.Entries) > limit {
			h.Entries = h.Entries[1:]
			h.Earlier++
		}
		return nil
	}, func(inspect.Gap) { h.Gaps++ })
	return h, err
}

// preview detaches an entry from the buffers of the scan.
func preview(e inspect.Entry) inspect.Entry {
	for i := range e.Changes {
		c := &e.Changes[i]
		if c.Data != nil {
			c.Data = new(bytes.Clone((*c.Data)[:min(len(*c.Data), previewBytes)]))
		}
		if c.Version != nil {
			c.Version = new(*c.Version)
		}
	}
	return e
}
