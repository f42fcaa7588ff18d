package store

import (
	"fmt"
	"io"
	"io/fs"
	"path/filepath"

	"github.com/pkg/errors"
)

// A locker is a filesystem that can keep a second server out. A held lock gives fs.ErrExist.
type locker interface {
	Lock(name string) (io.Closer, error)
}

// A writerFinder is a filesystem that can tell who has a file open for writing.
type writerFinder interface {
	FindWriter(name string) (writer string, found bool)
}

// LockPath names the file that a server locks in each of its folders.
func LockPath(folder string) string { return filepath.Join(folder, lockName) }

// Lock keeps other servers and repairs out of the directory, if the filesystem has locks.
// It also refuses a directory that a ZooKeeper, which takes no lock, is seen to be writing.
func (d Dir) Lock() (unlock func(), err error) {
	var held []io.Closer
	unlock = func() {
		for _, lock := range held {
			_ = lock.Close() // nothing was written through it
		}
	}
	lockable, ok := d.Fs.(locker)
	if !ok {
		return unlock, d.checkNoWriter()
	}
	for _, folder := range d.folders() {
		lock, err := lockable.Lock(LockPath(folder))
		if err != nil {
			unlock()
			if errors.Is(err, fs.ErrExist) {
				return nil, fmt.Errorf("%q is in use by another Paddock: stop that one, or choose another data directory", folder)
			}
			return nil, errors.Wrap(err, "cannot lock the data directory")
		}
		held = append(held, lock)
	}
	if err := d.checkNoWriter(); err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}

func (d Dir) checkNoWriter() error {
	finder, ok := d.Fs.(writerFinder)
	if !ok {
		return nil
	}
	files, err := d.List()
	if err != nil || len(files.Logs) == 0 {
		return err
	}
	newest := files.Logs[len(files.Logs)-1].Path
	if writer, found := finder.FindWriter(newest); found {
		return fmt.Errorf("%q is open for writing in %s, and two servers would log the same zxids: "+
			"stop the ZooKeeper that uses this directory, or choose another data directory", newest, writer)
	}
	return nil
}
