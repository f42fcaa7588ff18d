package wazerohost

import (
	"testing"

	"github.com/spf13/afero"
	wasi "github.com/tetratelabs/wazero/experimental/sys"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/fsbackend/mem"
)

func TestGuestReachesOnlyItsFolders(t *testing.T) {
	files := mem.New()
	m, err := mountDataDirs(files, &core.Settings{DataDir: "/data", CreateDirs: true})
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"/other", "/data/myid", "/data/version-2/log.1"} {
		if err := afero.WriteFile(files, name, nil, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	for _, name := range []string{"other", "data/myid", "data/version-2/../myid"} {
		_, openErrno := m.OpenFile(name, wasi.O_RDONLY, 0)
		_, statErrno := m.Stat(name)
		got := [...]wasi.Errno{openErrno, statErrno, m.Rename(name, "data/version-2/x"), m.Rename("data/version-2/log.1", name), m.Unlink(name)}
		if got != [...]wasi.Errno{wasi.EPERM, wasi.EPERM, wasi.EPERM, wasi.EPERM, wasi.EPERM} {
			t.Errorf("%s: got %v, want every call refused", name, got)
		}
	}
	parent, errno := m.OpenFile("data", wasi.O_RDONLY, 0)
	if errno != 0 || parent.Sync() != 0 {
		t.Fatalf("cannot sync the data directory: %v", errno)
	}
	if _, errno := parent.Readdir(-1); errno != wasi.EPERM {
		t.Errorf("listing the data directory gave %v, want EPERM", errno)
	}
}
