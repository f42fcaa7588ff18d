// Package inspector answers the view commands of package abi. It reduces what package
// inspect finds to what a page shows at one time.
package inspector

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/core/inspect"
	"github.com/paddock-zk/paddock/core/state"
	"github.com/paddock-zk/paddock/core/store"
)

// previewBytes is how much of each change's data a History keeps.
const previewBytes = 256

// An Inspector reads one folder, whose files must not change.
type Inspector struct {
	view *inspect.View
	// start is what a server would serve, or nil if it would refuse.
	start *inspect.Summary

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

// Open reads all the logs and snapshots of a folder.
func Open(files afero.Fs, folder string) (*Inspector, *Overview, error) {
	view, err := inspect.Open(store.Dir{Fs: files, SnapshotDir: folder, LogDir: folder}, inspect.Options{})
	if err != nil {
		return nil, nil, err
	}
	report, err := view.Verify()
	if err != nil {
		return nil, nil, err
	}
	runs, err := findRuns(view, report)
	if err != nil {
		return nil, nil, err
	}
	return &Inspector{view: view, start: report.Start}, &Overview{report, runs, view.MayLackLogs()}, nil
}

func findRuns(view *inspect.View, report *inspect.Report) ([]store.Span, error) {
	var found []store.Span
	err := view.History(inspect.Filter{}, func(e *inspect.Entry) error {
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

// History returns the last limit transactions between two zxids, inclusive. A path keeps only the changes to that node.
func (i *Inspector) History(from, to int64, path string, limit int) (*History, error) {
	h := &History{Entries: []inspect.Entry{}}
	filter := inspect.Filter{Path: path, Exact: true, From: inspect.AtZxid(from), To: inspect.AtZxid(to)}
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
