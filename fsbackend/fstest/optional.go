package fstest

import (
	"io/fs"

	"github.com/paddock-zk/paddock/fsbackend"
)

func preallocate(x *fixture) {
	file := x.create("file")
	preallocator, ok := file.(fsbackend.Preallocator)
	if !ok {
		x.Skip("files have no Preallocate")
	}
	x.ok(preallocator.Preallocate(0))
	x.okCount(file.WriteString("head"))
	x.ok(preallocator.Preallocate(100_000))
	x.ok(preallocator.Preallocate(2))
	x.okCount(file.WriteString("er")) // Preallocate left the offset alone
	x.wantContent("file", "header"+zeros(100_000-6))
	x.ok(file.Close())
	x.fails("Preallocate after Close", preallocator.Preallocate(200_000))
}

func datasync(x *fixture) {
	file := x.create("file")
	datasyncer, ok := file.(fsbackend.Datasyncer)
	if !ok {
		x.Skip("files have no Datasync")
	}
	x.okCount(file.WriteString("data"))
	x.ok(datasyncer.Datasync())
	x.ok(file.Close())
	x.fails("Datasync after Close", datasyncer.Datasync())
	x.wantContent("file", "data")
}

func lock(x *fixture) {
	locker, ok := x.fs.(fsbackend.Locker)
	if !ok {
		x.Skip("the filesystem has no Lock")
	}
	tryLock := func(name string) error {
		held, err := locker.Lock(x.path(name))
		if err != nil {
			return err
		}
		return held.Close()
	}
	x.write("lock", "kept")
	first, err := locker.Lock(x.path("lock"))
	x.ok(err)
	x.failsWith(fs.ErrExist, "a second Lock", tryLock("lock"))
	x.wantContent("lock", "kept")
	x.failsWith(fs.ErrExist, "a Lock after the file was read and closed", tryLock("lock"))
	x.ok(tryLock("other"))
	x.failsWith(fs.ErrNotExist, "a Lock with no parent", tryLock("missing/lock"))
	x.ok(first.Close())

	second, err := locker.Lock(x.path("lock"))
	x.ok(err)
	_ = first.Close() // may fail, and must not release another's lock
	x.failsWith(fs.ErrExist, "a Lock after an old one was closed twice", tryLock("lock"))
	x.ok(second.Close())
	x.wantNames(".", "lock", "other")
}
