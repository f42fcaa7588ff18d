package machine

import (
	"bytes"
	"testing"
)

// The advice runs on while the heap hands the same pages out.
func TestPrefaultHeapChangesNoMemory(t *testing.T) {
	const size, blockSize = 128 << 20, 1 << 20
	defer PrefaultHeap(size)()
	blocks := make([][]byte, size/blockSize)
	for i := range blocks {
		blocks[i] = bytes.Repeat([]byte{byte(i + 1)}, blockSize)
	}
	for i, block := range blocks {
		if kept := bytes.Count(block, []byte{byte(i + 1)}); kept != blockSize {
			t.Fatalf("block %d kept %d of its %d bytes", i, kept, blockSize)
		}
	}
}
