//go:build compare

package zookeeper

import (
	"testing"

	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/conformance/internal/archive"
	"github.com/paddock-zk/paddock/conformance/internal/launch"
	"github.com/paddock-zk/paddock/conformance/internal/treedump"
)

// TestArchivesOnWasm does not go back to ZooKeeper: the matrix shows that both engines write the same files.
func TestArchivesOnWasm(t *testing.T) {
	t.Parallel()
	for _, a := range archive.List(t, launch.Shared(t, "zk-data")) {
		t.Run(a.Name(), func(t *testing.T) {
			config := baseConfig()
			config.DataDir = t.TempDir()
			want := a.Unpack(t, afero.NewOsFs(), config.DataDir)
			for _, start := range []string{"the wasm engine", "the wasm engine, started again"} {
				paddock := launch.Wasm(t).Start(t, config)
				expectTree(t, start, want, treedump.Fetch(t, paddock.Addr, archive.Login))
				paddock.Stop(t)
			}
		})
	}
}
