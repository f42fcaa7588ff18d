package mem

import (
	"io/fs"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// A node is a file or a directory, apart from its name.
type node struct {
	mode    fs.FileMode
	modTime time.Time

	content content // of a file

	// Of a directory. Replaying the journal on durableEntries gives entries.
	entries        map[string]*node
	durableEntries map[string]*node
}

// An entry is a name in a directory, whether or not a node has that name.
type entry struct {
	dir  *node
	name string
}

func newDir(perm fs.FileMode) *node {
	return &node{
		mode:           fs.ModeDir | perm.Perm(),
		entries:        map[string]*node{},
		durableEntries: map[string]*node{},
	}
}

func (n *node) isDir() bool { return n.mode.IsDir() }

// contains reports whether other is n or lies below it.
func (n *node) contains(other *node) bool {
	for _, child := range n.entries {
		if child.contains(other) {
			return true
		}
	}
	return n == other
}

// resolve returns a path's entry and its node, which is nil if only the parent
// exists. The root has the zero entry.
func (m *Fs) resolve(name string) (entry, *node, error) {
	if m.root == nil {
		return entry{}, nil, ErrCrashed
	}
	names, err := split(name)
	if err != nil {
		return entry{}, nil, err
	}
	at, n := entry{}, m.root
	for _, next := range names {
		if n == nil {
			return entry{}, nil, syscall.ENOENT
		}
		if !n.isDir() {
			return entry{}, nil, syscall.ENOTDIR
		}
		at, n = entry{n, next}, n.entries[next]
	}
	return at, n, nil
}

// split returns the names that lead from the root to a path.
func split(name string) ([]string, error) {
	if name == "" {
		return nil, syscall.ENOENT
	}
	clean := path.Clean("/" + filepath.ToSlash(name))
	if clean == "/" {
		return nil, nil
	}
	return strings.Split(clean[1:], "/"), nil
}

func (n *node) stat(name string) fs.FileInfo {
	return fileInfo{name: name, size: n.content.live.size, mode: n.mode, modTime: n.modTime}
}

type fileInfo struct {
	name    string
	size    int64
	mode    fs.FileMode
	modTime time.Time
}

func (i fileInfo) Name() string       { return i.name }
func (i fileInfo) Size() int64        { return i.size }
func (i fileInfo) Mode() fs.FileMode  { return i.mode }
func (i fileInfo) ModTime() time.Time { return i.modTime }
func (i fileInfo) IsDir() bool        { return i.mode.IsDir() }
func (fileInfo) Sys() any             { return nil }
