package tree

// WarmBatch is how many paths Warm takes.
const WarmBatch = 32

// Warm brings the nodes of some paths into the cache, ahead of their lookups. A lookup is three
// misses in a row: index, record, blob. Here each of the three is done for all paths at once, so
// that the misses overlap. It changes nothing; the result only keeps the loads from being dropped.
//
//go:noinline
func (t *Tree) Warm(paths [][]byte) (sum uint32) {
	var hashes [WarmBatch]uint64
	for i, path := range paths {
		hashes[i] = t.hash(path)
	}
	sum = t.index.warm(hashes[:len(paths)])

	var records [WarmBatch]*record
	found := records[:0]
	for _, hash := range hashes[:len(paths)] {
		for id := range t.index.candidates(hash) {
			found = append(found, t.record(id))
			break
		}
	}
	for _, r := range found {
		sum += r.blob
	}
	for _, r := range found {
		if blob := t.arena.bytes(r.blob, r.blobSize()); len(blob) > 0 {
			sum += uint32(blob[0]) + uint32(blob[len(blob)/2]) + uint32(blob[len(blob)-1])
		}
	}
	return sum
}

// warm loads the slots where these hashes start.
//
//go:noinline
func (x *index) warm(hashes []uint64) (sum uint32) {
	for _, hash := range hashes {
		if s := x.shardOf(hash); len(s.slots) > 0 {
			sum += s.slots[s.home(uint32(hash))].id
		}
	}
	return sum
}
