package tree

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestIndexFindsWhatIsLeftAfterRemovals(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var x index
	var hashes [40]uint64 // by id; 0 for one that is absent
	for step := range 10_000 {
		if id := 1 + random.Uint32N(39); hashes[id] == 0 {
			// Few hashes, near a table's end, make long runs that wrap around.
			hashes[id] = 1<<32 - 8 + random.Uint64N(12)
			x.insert(hashes[id], id)
		} else {
			x.remove(hashes[id], id)
			hashes[id] = 0
		}
		for hash := uint64(1<<32 - 8); hash < 1<<32+4; hash++ {
			var want []uint32
			for id := range hashes {
				if hashes[id] == hash {
					want = append(want, uint32(id))
				}
			}
			if got := slices.Sorted(x.candidates(hash)); !slices.Equal(got, want) {
				t.Fatalf("step %d: found %v, want %v", step, got, want)
			}
		}
	}
}

func TestArenaKeepsBlobsApartAndReleasesSlabs(t *testing.T) {
	sizes := slices.Repeat([]int{8, slabLimit}, 1100) // more than a slab of each
	for size := range slabLimit + 10 {
		sizes = append(sizes, size)
	}
	var a arena
	a.init()
	for round := range 2 {
		var blobs []uint32
		content := func(i int) []byte { return bytes.Repeat([]byte{byte(i + round)}, sizes[i]) }
		for i, size := range sizes {
			blobs = append(blobs, a.alloc(size))
			copy(a.bytes(blobs[i], size), content(i))
		}
		for i, size := range sizes {
			if !bytes.Equal(a.bytes(blobs[i], size), content(i)) {
				t.Fatalf("blob %d, of %d bytes, was overwritten", i, size)
			}
			a.free(blobs[i], size)
		}
		if used, excess := a.usage(); used != 0 || excess != 0 {
			t.Errorf("with no blob left, %d bytes are in use and %d in excess", used, excess)
		}
	}
}

func TestChurnReusesRecords(t *testing.T) {
	tree, path := New(), []byte("/a")
	for zxid := range int64(2 * pageRecords) {
		tree.Create(path, nil, []byte(tree.Root().ACL().Encoded()), Container, int32(zxid+1), Stamp{Zxid: zxid})
		tree.Delete(path, zxid)
	}
	if tree.records.Cap() != pageRecords || tree.reapable.Len() != 0 {
		t.Errorf("%d records and %d reapable nodes are left", tree.records.Cap(), tree.reapable.Len())
	}
}
