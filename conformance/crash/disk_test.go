package crash

import (
	"io/fs"

	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/fsbackend/fault"
	"github.com/paddock-zk/paddock/fsbackend/mem"
)

// A reservingFs has files that can preallocate, so that the log zeroes ahead as it does on a disk.
type reservingFs struct{ *mem.Fs }

type reservingFile struct{ afero.File }

func (r reservingFs) OpenFile(name string, flag int, perm fs.FileMode) (afero.File, error) {
	file, err := r.Fs.OpenFile(name, flag, perm)
	if err != nil {
		return nil, err
	}
	return reservingFile{file}, nil
}

func (f reservingFile) Preallocate(size int64) error {
	info, err := f.Stat()
	if err != nil || info.Size() >= size {
		return err
	}
	return f.Truncate(size)
}

// A skipper stands for a server from whose source a call has been removed.
type skipper struct {
	skip   func(call, earlier fault.Call) bool
	recent [2]fault.Call
}

func (s *skipper) skips(call fault.Call) bool {
	earlier := s.recent[0]
	s.recent = [2]fault.Call{s.recent[1], call}
	return s.skip != nil && s.skip(call, earlier)
}

func withoutCalls(inner afero.Fs, skip func(call, earlier fault.Call) bool) afero.Fs {
	if skip == nil {
		return inner
	}
	var injector fault.Injector
	s := skipper{skip: skip}
	injector.SetHook(func(call fault.Call) error {
		if s.skips(call) {
			return fault.ErrDrop
		}
		return nil
	})
	return injector.Wrap(inner)
}
