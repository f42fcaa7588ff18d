package reactor

import (
	"bytes"
	"io/fs"

	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/core/fixture"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/wasm/abi"
	"github.com/paddock-zk/paddock/wasm/internal/testserver"
)

func (r *Reactor) doOnMemoryFiles(kind abi.Kind, d *wire.Decoder) error {
	switch kind {
	case abi.Crash:
		seed := d.Int64()
		return ifComplete(d, func() {
			r.engine, r.jobs = nil, [laneCount]job{}
			r.memoryFiles = testserver.CutPower(r.memoryFiles, seed)
		})
	case abi.GetFiles:
		dir := d.Text()
		return tryIfComplete(d, func() error { return r.addFiles(r.memoryFiles, dir, 0) })
	default:
		name, data := d.Text(), d.Buffer()
		if r.isOpen() {
			return errOpen
		}
		return tryIfComplete(d, func() error { return fixture.PutFile(r.memoryFiles, name, bytes.NewReader(data)) })
	}
}

// addFiles gives a File for each one below dir, without the first prefixBytes of its path.
func (r *Reactor) addFiles(files afero.Fs, dir string, prefixBytes int) error {
	return afero.Walk(files, dir, func(name string, info fs.FileInfo, err error) error {
		if err != nil || info.IsDir() {
			return err
		}
		data, err := afero.ReadFile(files, name)
		if err == nil {
			r.outputs.Add(abi.File, name[prefixBytes:], data)
		}
		return err
	})
}
