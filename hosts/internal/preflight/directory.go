package preflight

import (
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/core/ensemble"
	"github.com/paddock-zk/paddock/core/inspect"
	"github.com/paddock-zk/paddock/core/observer"
	"github.com/paddock-zk/paddock/core/store"
	"github.com/paddock-zk/paddock/hosts/internal/config"
	"github.com/paddock-zk/paddock/hosts/internal/machine"
)

func (r *Report) checkDirectory(disk afero.Fs, cfg *config.Config) {
	dir := store.NewDir(disk, cfg.Engine.DataDir, cfg.Engine.DataLogDir)
	needed := []string{dir.SnapshotDir, dir.LogDir}
	if files, err := dir.List(); err == nil && len(files.Logs) > 0 {
		needed = append(needed, files.Logs[len(files.Logs)-1].Path)
	}
	if exists(disk, dir.InitializePath()) { // which the server deletes
		needed = append(needed, cfg.Engine.DataDir)
	}
	for _, folder := range needed[:2] {
		if lock := store.LockPath(folder); exists(disk, lock) {
			needed = append(needed, lock)
		}
	}
	for i, path := range needed {
		needed[i] = nearestExisting(disk, path)
	}
	slices.Sort(needed)
	for _, path := range slices.Compact(needed) {
		if err := machine.CheckWritable(path); err != nil {
			r.refuse("cannot write to %q (%v): run this as the user that the server will run as, or change who may write there", path, err)
		}
	}

	// The folders that a server would create go into memory.
	dir.Fs = afero.NewCopyOnWriteFs(afero.NewReadOnlyFs(disk), afero.NewMemMapFs())
	if err := r.restore(dir, cfg); err != nil {
		r.refuse("%v", err)
	}
}

// restore reads the directory as a start does.
func (r *Report) restore(dir store.Dir, cfg *config.Config) error {
	s := &cfg.Engine
	if err := dir.Create(s.CreateDirs); err != nil {
		return err
	}
	files, err := dir.List()
	if err != nil {
		return err
	}
	if cfg.Ensemble != nil {
		err = cmp.Or(ensemble.CheckSideFiles(dir), observer.CheckSwap(dir, cfg.Ensemble.Roster.Voters()))
	} else if cfg.Observed != nil {
		err = observer.CheckDirectory(dir, nil)
	} else if !s.CreateDatabase {
		err = dir.RequireData(files)
	}
	if err != nil {
		return err
	}
	if len(files.Snapshots)+len(files.Logs) == 0 && !exists(dir.Fs, dir.StatePath()) {
		r.warn("%q holds no data. If ZooKeeper has run here, check dataDir, and that a relative path starts where ZooKeeper's does", dir.SnapshotDir)
		return nil
	}
	view, err := inspect.Open(dir, inspect.Options{TrustEmptySnapshot: s.TrustEmptySnapshot, SkipDigests: !s.WriteDigests})
	if err != nil {
		return err
	}
	defer view.Close()
	_, err = view.Start()
	return err
}

func exists(disk afero.Fs, path string) bool {
	_, err := disk.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

func nearestExisting(disk afero.Fs, path string) string {
	for !exists(disk, path) && filepath.Dir(path) != path {
		path = filepath.Dir(path)
	}
	return path
}
