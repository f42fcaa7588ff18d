package testserver

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/core/fixture"
	"github.com/paddock-zk/paddock/fsbackend/mem"
)

var errStarted = errors.New("the server has started: send the seed before the first Start")

// SeedFile adds a file to the version-2 folder that the server is to start from.
func (s *Server) SeedFile(name string, data []byte) error {
	switch {
	case s.hasStarted:
		return errStarted
	case s.memory == nil:
		return errSeedOnDisk
	case name == "" || name == "." || name == ".." || strings.ContainsAny(name, `/\`):
		return fmt.Errorf(`%q is a path: give each file by its name in version-2, such as "log.1"`, name)
	}
	return fixture.PutFile(s.memory, path.Join(fixture.Folder, name), bytes.NewReader(data))
}

// SeedNode adds a node to the tree that the server is to start with.
func (s *Server) SeedNode(path string, data []byte) error {
	if s.hasStarted {
		return errStarted
	}
	s.seedNodes[path] = string(data)
	return nil
}

// MemoryFiles completes the disk work that is pending, and returns the server's files.
func (s *Server) MemoryFiles() (afero.Fs, error) {
	if s.memory == nil {
		return nil, fmt.Errorf("only a server in memory can export its files: read %q", s.settings.DataDir)
	}
	s.Settle()
	return s.memory, nil
}

// CutPower returns the files as they are found after a power cut.
func CutPower(files *mem.Fs, seed int64) *mem.Fs {
	if seed == 0 {
		return files.CrashLosingAll()
	}
	return files.Crash(uint64(seed))
}
