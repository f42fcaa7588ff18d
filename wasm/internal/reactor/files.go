package reactor

import (
	"io/fs"
	"path"

	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/wasm/abi"
)

func (r *Reactor) doOnMemoryFiles(kind abi.Kind, d *wire.Decoder) error {
	if kind == abi.Crash {
		seed := d.Int64()
		return ifWhole(d, func() {
			if r.engine, r.jobs = nil, [laneCount]job{}; seed == 0 {
				r.memoryFiles = r.memoryFiles.CrashLosingAll()
			} else {
				r.memoryFiles = r.memoryFiles.Crash(uint64(seed))
			}
		})
	}
	name := d.Text()
	var data []byte
	if kind == abi.PutFile {
		data = d.Buffer()
	}
	switch {
	case d.Failed():
		return errMalformed
	case kind == abi.GetFiles:
		return r.getFiles(name)
	case r.isOpen():
		return errOpen
	}
	return r.putFile(name, data)
}

func (r *Reactor) putFile(name string, data []byte) error {
	if err := r.memoryFiles.MkdirAll(path.Dir(name), abi.DirMode); err != nil {
		return err
	}
	if err := afero.WriteFile(r.memoryFiles, name, data, abi.FileMode(name)); err != nil {
		return err
	}
	return r.syncUpwards(name)
}

// syncUpwards keeps a later Crash from taking what the host put there.
func (r *Reactor) syncUpwards(name string) error {
	file, err := r.memoryFiles.Open(name)
	if err != nil {
		return err
	}
	err = file.Sync()
	_ = file.Close() // nothing was written through it
	if parent := path.Dir(name); err == nil && parent != name {
		return r.syncUpwards(parent)
	}
	return err
}

func (r *Reactor) getFiles(dir string) error {
	return afero.Walk(r.memoryFiles, dir, func(name string, info fs.FileInfo, err error) error {
		if err != nil || info.IsDir() {
			return err
		}
		data, err := afero.ReadFile(r.memoryFiles, name)
		if err == nil {
			r.outputs.Add(abi.File, name, data)
		}
		return err
	})
}
