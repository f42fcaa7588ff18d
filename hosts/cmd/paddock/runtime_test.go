package main

import (
	"os"
	"testing"
	"testing/fstest"

	"github.com/paddock-zk/paddock/core"
)

func TestPrefaultStaysWithinTheMemoryLimit(t *testing.T) {
	dataDir := t.TempDir()
	if err := os.CopyFS(dataDir, fstest.MapFS{"version-2/snapshot.1.gz": {Data: make([]byte, 8000)}}); err != nil {
		t.Fatal(err)
	}
	for limit, want := range map[int64]int64{1 << 30: 8250, 10_000: 5000} {
		if got := expectedTreeBytes(&core.Settings{DataDir: dataDir, MemoryLimitBytes: limit}); got != want {
			t.Errorf("with a limit of %d bytes: got %d, want %d", limit, got, want)
		}
	}
}
