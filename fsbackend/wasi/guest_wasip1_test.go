package wasi_test

import (
	"testing"

	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/fsbackend"
	"github.com/paddock-zk/paddock/fsbackend/fstest"
	"github.com/paddock-zk/paddock/fsbackend/wasi"
)

func TestContract(t *testing.T) {
	fstest.Run(t, func(t *testing.T) (afero.Fs, string) { return wasi.New(), t.TempDir() })
}

// TestSyncs makes the calls that TestUnderWazero expects to see on the host.
func TestSyncs(t *testing.T) {
	filesystem := wasi.New()
	file, err := filesystem.Create("/synced/file")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	dir, err := filesystem.Open("/synced")
	if err != nil {
		t.Fatal(err)
	}
	defer dir.Close()
	for _, sync := range []func() error{file.(fsbackend.Datasyncer).Datasync, file.Sync, dir.Sync} {
		if err := sync(); err != nil {
			t.Fatal(err)
		}
	}
}
