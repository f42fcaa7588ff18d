package disk

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/paddock-zk/paddock/fsbackend"
)

func TestEvictLosesNothing(t *testing.T) {
	path, want := filepath.Join(t.TempDir(), "log"), bytes.Repeat([]byte("record"), 100_000)
	file, err := New().Create(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if _, err := file.Write(want); err != nil {
		t.Fatal(err)
	}
	file.(fsbackend.Evicter).Evict(int64(len(want)))
	if got, err := os.ReadFile(path); err != nil || !bytes.Equal(got, want) {
		t.Errorf("read %d of %d bytes: %v", len(got), len(want), err)
	}
}
