package conformance

import (
	"testing"

	"github.com/paddock-zk/paddock/conformance/internal/archive"
	"github.com/paddock-zk/paddock/conformance/internal/treedump"
	"github.com/paddock-zk/paddock/fsbackend/mem"
)

func TestArchives(t *testing.T) {
	t.Parallel()
	for _, a := range archive.List(t, "testdata") {
		t.Run(a.Name(), func(t *testing.T) {
			fs := mem.New()
			want := a.Unpack(t, fs, dataDir)
			for _, start := range []string{"on ZooKeeper's files", "again"} {
				t.Run(start, func(t *testing.T) {
					got := treedump.Fetch(t, serve(t, fs, defaultSettings()), archive.Login)
					if diff := treedump.Diff(want, got); diff != "" {
						t.Error(diff)
					}
				})
			}
		})
	}
}
