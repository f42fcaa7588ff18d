// Package mem is a filesystem in memory that can crash.
//
// Files are sparse: zeros take no room, however they got there. Errors are
// those of package os on Linux, and an open file outlives its name. All methods
// are safe for concurrent use, and none reads a clock.
//
// Invariant: a file's bytes and length survive [Fs.Crash] once the file has
// been synced, and a directory's entries once that directory has. Neither
// implies the other.
//
// Relative paths start at the root, and paths are cleaned before use. There are
// no links or owners; permissions are recorded but not enforced.
package mem

import (
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/fsbackend"
)

// Fs is an afero.Fs and an fsbackend.Locker. Make one with [New].
type Fs struct {
	mu      sync.Mutex // guards every node and open file too
	root    *node      // nil after a crash
	journal journal
	locked  map[*node]bool
}

// New returns an empty filesystem.
func New() *Fs { return mount(newDir(0o755), nil) }

func mount(root *node, unsynced journal) *Fs {
	return &Fs{root: root, journal: unsynced, locked: map[*node]bool{}}
}

// Name implements afero.Fs.
func (*Fs) Name() string { return "mem" }

// Create implements afero.Fs.
func (m *Fs) Create(name string) (afero.File, error) {
	return m.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o666)
}

// Open implements afero.Fs.
func (m *Fs) Open(name string) (afero.File, error) { return m.OpenFile(name, os.O_RDONLY, 0) }

// OpenFile implements afero.Fs.
func (m *Fs) OpenFile(name string, flag int, perm fs.FileMode) (afero.File, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	n, err := m.open(name, flag, perm)
	if err != nil {
		return nil, pathError("open", name, err)
	}
	return &file{fs: m, node: n, name: name, flag: flag}, nil
}

func (m *Fs) open(name string, flag int, perm fs.FileMode) (*node, error) {
	at, n, err := m.resolve(name)
	switch {
	case err != nil:
		return nil, err
	case n == nil && flag&os.O_CREATE == 0:
		return nil, syscall.ENOENT
	case n == nil:
		n = &node{mode: perm.Perm()}
		m.journal.record(entryChange{to: at, node: n})
	case flag&os.O_CREATE != 0 && flag&os.O_EXCL != 0:
		return nil, syscall.EEXIST
	case n.isDir() && flag&(os.O_WRONLY|os.O_RDWR|os.O_CREATE|os.O_TRUNC) != 0:
		return nil, syscall.EISDIR
	case flag&os.O_TRUNC != 0:
		n.content.truncate(0)
	}
	return n, nil
}

// Mkdir implements afero.Fs.
func (m *Fs) Mkdir(name string, perm fs.FileMode) error {
	return m.do("mkdir", name, func() error {
		at, n, err := m.resolve(name)
		if err != nil {
			return err
		}
		if n != nil {
			return syscall.EEXIST
		}
		m.journal.record(entryChange{to: at, node: newDir(perm)})
		return nil
	})
}

// MkdirAll implements afero.Fs. As on a disk, each new directory needs a sync
// of its parent to be durable.
func (m *Fs) MkdirAll(name string, perm fs.FileMode) error {
	return m.do("mkdir", name, func() error {
		names, err := split(name)
		if err != nil {
			return err
		}
		dir := m.root
		for _, next := range names {
			if dir.entries[next] == nil {
				m.journal.record(entryChange{to: entry{dir, next}, node: newDir(perm)})
			}
			dir = dir.entries[next]
			if !dir.isDir() {
				return syscall.ENOTDIR
			}
		}
		return nil
	})
}

// Remove implements afero.Fs.
func (m *Fs) Remove(name string) error {
	return m.withNode("remove", name, func(at entry, n *node) error {
		if n == m.root {
			return syscall.EBUSY
		}
		if len(n.entries) > 0 {
			return syscall.ENOTEMPTY
		}
		m.journal.record(entryChange{from: at})
		return nil
	})
}

// RemoveAll implements afero.Fs. The root is emptied, and stays.
func (m *Fs) RemoveAll(name string) error {
	err := m.withNode("remove", name, func(at entry, n *node) error {
		m.removeTree(at, n)
		return nil
	})
	if os.IsNotExist(err) {
		return nil
	}
	return err
}

func (m *Fs) removeTree(at entry, n *node) {
	for _, name := range slices.Sorted(maps.Keys(n.entries)) {
		m.removeTree(entry{n, name}, n.entries[name])
	}
	if n != m.root {
		m.journal.record(entryChange{from: at})
	}
}

// Rename implements afero.Fs. Like os.Rename, it replaces a file but never a
// directory.
func (m *Fs) Rename(oldname, newname string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := m.rename(oldname, newname); err != nil {
		return &os.LinkError{Op: "rename", Old: oldname, New: newname, Err: err}
	}
	return nil
}

func (m *Fs) rename(oldname, newname string) error {
	from, moved, err := m.resolve(oldname)
	if err != nil {
		return err
	}
	to, replaced, err := m.resolve(newname)
	switch {
	case err != nil:
		return err
	case moved == nil:
		return syscall.ENOENT
	case replaced != nil && replaced.isDir():
		return syscall.EEXIST
	case moved.contains(to.dir):
		return syscall.EINVAL
	case replaced != nil && moved.isDir():
		return syscall.ENOTDIR
	case replaced != moved:
		m.journal.record(entryChange{from: from, to: to, node: moved})
	}
	return nil
}

// Stat implements afero.Fs.
func (m *Fs) Stat(name string) (info fs.FileInfo, err error) {
	err = m.withNode("stat", name, func(_ entry, n *node) error {
		info = n.stat(filepath.Base(name))
		return nil
	})
	return info, err
}

// Chmod implements afero.Fs.
func (m *Fs) Chmod(name string, mode fs.FileMode) error {
	return m.withNode("chmod", name, func(_ entry, n *node) error {
		n.mode = n.mode.Type() | mode.Perm()
		return nil
	})
}

// Chown implements afero.Fs. It only checks that the file exists.
func (m *Fs) Chown(name string, _, _ int) error {
	return m.withNode("chown", name, func(entry, *node) error { return nil })
}

// Chtimes implements afero.Fs. Nothing else changes a file's time.
func (m *Fs) Chtimes(name string, _, mtime time.Time) error {
	return m.withNode("chtimes", name, func(_ entry, n *node) error {
		if !mtime.IsZero() {
			n.modTime = mtime
		}
		return nil
	})
}

// Lock implements fsbackend.Locker.
func (m *Fs) Lock(name string) (io.Closer, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	n, err := m.open(name, os.O_RDWR|os.O_CREATE, 0o644)
	if err == nil && m.locked[n] {
		err = fsbackend.ErrLocked
	}
	if err != nil {
		return nil, pathError("lock", name, err)
	}
	m.locked[n] = true
	return &file{fs: m, node: n, name: name, holdsLock: true}, nil
}

// do runs one call under the mutex, unless the filesystem has crashed.
func (m *Fs) do(op, name string, call func() error) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.root == nil {
		return pathError(op, name, ErrCrashed)
	}
	return pathError(op, name, call())
}

// withNode is do for a call whose file must exist.
func (m *Fs) withNode(op, name string, call func(entry, *node) error) error {
	return m.do(op, name, func() error {
		at, n, err := m.resolve(name)
		if err != nil {
			return err
		}
		if n == nil {
			return syscall.ENOENT
		}
		return call(at, n)
	})
}

// pathError leaves nil and io.EOF bare, as package os does.
func pathError(op, name string, err error) error {
	if err == nil || err == io.EOF { //nolint:errorlint // only the bare value means end of file
		return err
	}
	return &fs.PathError{Op: op, Path: name, Err: err}
}
