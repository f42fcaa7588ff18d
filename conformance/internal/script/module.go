package script

import (
	"bytes"
	"errors"
	"maps"
	"path"
	"path/filepath"
	"slices"

	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/fixture"
	"github.com/paddock-zk/paddock/hosts/server"
	"github.com/paddock-zk/paddock/wasm/abi"
)

// A moduleEngine keeps its files inside paddock.wasm. The script's own filesystem is a
// copy of them, which is brought up to date when the engine ends, and when a script lists it.
type moduleEngine struct {
	*abi.Engine
	files *moduleFiles
}

// moduleFiles is an abi.Transport that copies the files out before it discards the instance.
type moduleFiles struct {
	abi.Transport
	copy    afero.Fs
	crashed bool
}

// OpenInModule opens an engine on the module's memory files, which start as a copy of all of options.Fs.
func OpenInModule(transport abi.Transport, options core.Options) (server.Engine, error) {
	files := &moduleFiles{Transport: transport, copy: options.Fs}
	if err := files.copyIn(); err != nil {
		return nil, errors.Join(err, transport.Close())
	}
	engine, err := abi.OpenEngineInMemory(files, options)
	if err != nil {
		return nil, err
	}
	return moduleEngine{engine, files}, nil
}

// run returns the files that the commands give.
func (f *moduleFiles) run(commands abi.Batch) (Files, error) {
	outputs, err := f.Transport.Call(commands)
	files := Files{}
	for kind, d := range outputs.Records() {
		switch kind {
		case abi.File:
			name := d.Text()
			files[name] = d.Buffer()
		case abi.Refusal:
			err = errors.New(d.Text())
		}
	}
	return files, err
}

func (f *moduleFiles) copyIn() error {
	files, err := (&Dir{f.copy, "/"}).read()
	if err != nil {
		return err
	}
	var commands abi.Batch
	for _, name := range slices.Sorted(maps.Keys(files)) {
		commands.Add(abi.PutFile, path.Join("/", name), files[name])
	}
	_, err = f.run(commands)
	return err
}

func (f *moduleFiles) copyOut() error {
	var commands abi.Batch
	commands.Add(abi.GetFiles, "/")
	files, err := f.run(commands)
	if err != nil {
		return err
	}
	entries, err := afero.ReadDir(f.copy, "/")
	for _, entry := range entries {
		err = errors.Join(err, f.copy.RemoveAll(filepath.Join("/", entry.Name())))
	}
	for name, data := range files {
		err = errors.Join(err, fixture.PutFile(f.copy, name, bytes.NewReader(data)))
	}
	return err
}

// cutPower leaves only what the module had synced.
func (f *moduleFiles) cutPower() error {
	var commands abi.Batch
	commands.Add(abi.Crash, int64(0))
	if _, err := f.run(commands); err != nil {
		return err
	}
	f.crashed = true
	return f.copyOut()
}

// Call lets nothing reach an engine that has crashed.
func (f *moduleFiles) Call(commands abi.Batch) (abi.Batch, error) {
	if f.crashed {
		return nil, nil
	}
	return f.Transport.Call(commands)
}

func (f *moduleFiles) Close() error {
	if f.crashed {
		return f.Transport.Close()
	}
	return errors.Join(f.copyOut(), f.Transport.Close())
}
