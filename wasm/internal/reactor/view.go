package reactor

import (
	"encoding/json"
	"errors"

	"github.com/paddock-zk/paddock/core/inspector"
	"github.com/paddock-zk/paddock/core/store"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/fsbackend/mem"
	"github.com/paddock-zk/paddock/wasm/abi"
)

var errNoView = errors.New("no view is open: send OpenView first")

func (r *Reactor) doOnView(kind abi.Kind, d *wire.Decoder) error {
	query := r.readQuery(kind, d)
	switch {
	case d.Failed():
		return errMalformed
	case kind != abi.OpenView && r.view == nil:
		return errNoView
	}
	result, err := query()
	if err != nil {
		return err
	}
	text, err := json.Marshal(result)
	if err == nil {
		r.outputs.Add(abi.Result, text)
	}
	return err
}

func (r *Reactor) readQuery(kind abi.Kind, d *wire.Decoder) (query func() (any, error)) {
	switch kind {
	case abi.ViewTree:
		zxid, search, expanded := d.Int64(), d.Text(), []string{}
		for left := d.Int32(); left > 0 && !d.Failed(); left-- {
			expanded = append(expanded, d.Text())
		}
		return func() (any, error) { return r.view.Tree(zxid, search, expanded) }
	case abi.ViewNode:
		zxid, path := d.Int64(), d.Text()
		return func() (any, error) { return r.view.Node(zxid, path) }
	case abi.ViewHistory:
		from, to, path, limit := d.Int64(), d.Int64(), d.Text(), int(d.Int32())
		withChildren := len(d.Rest()) > 0 && d.Bool()
		return func() (any, error) { return r.view.History(from, to, path, withChildren, limit) }
	case abi.ViewTime:
		ms := d.Int64()
		return func() (any, error) { return r.view.ZxidAt(ms) }
	default:
		folder := d.Text()
		return func() (any, error) { return r.openView(folder) }
	}
}

// openView takes the memory files, so that nothing changes them and the next view starts from none.
func (r *Reactor) openView(folder string) (overview *inspector.Overview, err error) {
	if r.isOpen() {
		return nil, errOpen
	}
	files := r.memoryFiles
	r.memoryFiles, r.view = mem.New(), nil
	r.view, overview, err = inspector.Open(store.Dir{Fs: files, SnapshotDir: folder, LogDir: folder})
	return overview, err
}
