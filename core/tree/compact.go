package tree

// A slab is released when its last slot is freed, so a few nodes that stay can hold many slabs.
// Compaction moves such nodes: a cursor sweeps the records, and takes each record and blob out
// of the slabs that are to be emptied.
//
// The changes that free memory pay for the sweep, and no clock drives it. So it keeps up with any
// load, an idle tree has no work left to do, and equal histories give equal snapshots.
const (
	// A sweep starts when it would release this much, and this fraction of the memory in use.
	minExcessBytes = 4 << 20
	excessDivisor  = 4
	// A step follows once this much has been freed.
	stepBytes = 32 << 10
	// sweepRate is the bytes that a sweep reads or moves for each byte freed.
	sweepRate = 8
)

type compaction struct {
	minExcess  int    // minExcessBytes, except in tests
	freedBytes int    // since the last step
	cursor     nodeID // zero between sweeps
}

// Compact does a share of compaction that is in proportion to the memory freed since the last call.
// Call it after each transaction. It may move any node, but changes nothing that a reader can see.
func (t *Tree) Compact() {
	c := &t.compaction
	if c.freedBytes < stepBytes {
		return
	}
	budget := c.freedBytes * sweepRate
	c.freedBytes = 0
	for budget > 0 && (c.cursor != 0 || t.beginSweep()) {
		id, ok := t.records.Next(c.cursor)
		if !ok {
			c.cursor = 0
			continue
		}
		c.cursor = id + 1
		budget -= t.evacuate(t.node(id))
	}
}

func (t *Tree) beginSweep() bool {
	used, excess := t.arena.usage()
	used += t.records.Len()*recordBytes + t.extensions.Len()*extensionBytes
	excess += t.records.Excess()*recordBytes + t.extensions.Excess()*extensionBytes
	if excess < max(t.compaction.minExcess, used/excessDivisor) {
		return false
	}
	t.records.PlanEvacuation()
	t.extensions.PlanEvacuation()
	t.arena.planEvacuation()
	t.compaction.cursor = rootID
	return true
}

// evacuate returns the bytes that it read or moved.
func (t *Tree) evacuate(n Node) (cost int) {
	n.rec.blob, cost = t.arena.evacuate(n.rec.blob, n.rec.blobSize())
	if old, ok := n.rec.extensionID(); ok && t.extensions.ShouldMove(old) {
		n.newExtension()
		t.extensions.Free(old)
		cost += extensionBytes
	}
	if t.records.ShouldMove(n.id) {
		cost += recordBytes + int(n.rec.pathLen)
		t.moveRecord(n)
	}
	return cost + recordBytes
}

// moveRecord gives a node another id. The root, which is in the first page, never moves.
func (t *Tree) moveRecord(old Node) {
	n := t.node(t.records.Alloc())
	*n.rec = *old.rec
	n.replaceLinksTo(old.id)
	t.index.replace(t.hash(n.Path()), old.id, n.id)
	t.addOwned(n)
	t.removeOwned(old)
	t.capture.moved(old.id, n.id)
	t.records.Free(old.id)
}
