package explorer

import (
	"context"
	"errors"
	"sync"

	"github.com/paddock-zk/paddock/core/inspect"
	"github.com/paddock-zk/paddock/core/inspector"
	"github.com/paddock-zk/paddock/core/store"
)

// A directory is read as it was when the page last loaded, so that a running server's writes do not look like damage.
// No file is sent: those beside the logs hold secrets.
type directory struct {
	dir store.Dir

	mu   sync.Mutex
	view *inspector.Inspector // nil until the page has loaded
}

// OpenDirectory checks that there are files, so that a wrong directory is reported at once, and not in the page.
func OpenDirectory(dir store.Dir) (Source, error) {
	view, err := inspect.Open(dir, inspect.Options{})
	if err != nil {
		return nil, err
	}
	view.Close()
	return &directory{dir: dir}, nil
}

func (d *directory) describe() description { return description{Directory: d.dir.SnapshotDir} }

func (d *directory) methods() map[string]method {
	return map[string]method{
		"open":    d.open,
		"tree":    d.onView(func(q *query) (any, error) { return d.view.Tree(q.Zxid, q.Search, q.Expanded) }),
		"node":    d.onView(func(q *query) (any, error) { return d.view.Node(q.Zxid, q.Path) }),
		"history": d.onView(func(q *query) (any, error) { return d.view.History(q.From, q.To, q.Path, true, max(q.Limit, 0)) }),
		"zxidAt":  d.onView(func(q *query) (any, error) { return d.view.ZxidAt(q.Ms) }),
	}
}

func (d *directory) open(context.Context, *query) (any, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.closeView() // first, since two trees may not fit
	view, overview, err := inspector.Open(d.dir)
	d.view = view
	return overview, err
}

func (d *directory) onView(read func(*query) (any, error)) method {
	return func(_ context.Context, q *query) (any, error) {
		d.mu.Lock()
		defer d.mu.Unlock()
		if d.view == nil {
			return nil, errors.New("the directory is not open: reload the page")
		}
		return read(q)
	}
}

func (d *directory) Close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.closeView()
}

func (d *directory) closeView() {
	if d.view != nil {
		d.view.Close()
	}
	d.view = nil
}
