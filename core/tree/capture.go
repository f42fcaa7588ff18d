package tree

import "slices"

// A capture visits every node as it was when the capture began, while the tree
// goes on changing. A cursor sweeps the records; a node that is about to change
// ahead of the cursor is visited on the spot instead. So no node is ever copied.
type capture struct {
	visit       func(Node)
	cursor, end nodeID
	done        []uint64 // a bit for each id below end: visited, or created since the beginning
	movedBehind []nodeID // pending records that compaction has put behind the cursor
	ancestry    []Node   // scratch
}

// BeginCapture starts to show visit each present node, in its present state,
// once, parents first. The visits happen during StepCapture and during changes.
// A visited node's NumChildren and children are not part of that state.
func (t *Tree) BeginCapture(visit func(Node)) {
	end := t.records.End()
	t.capture = &capture{visit: visit, cursor: rootID, end: end, done: make([]uint64, end/64)}
}

// StepCapture visits about budget bytes of nodes, and reports whether the capture is over.
func (t *Tree) StepCapture(budget int) (finished bool) {
	c := t.capture
	for {
		id, more := t.records.Next(c.cursor)
		switch last := len(c.movedBehind) - 1; {
		case last < 0 && (!more || id >= c.end):
			t.capture = nil
			return true
		case budget <= 0:
			return false
		case last >= 0:
			id, c.movedBehind = c.movedBehind[last], c.movedBehind[:last]
		default:
			c.cursor = id + 1
		}
		budget -= recordBytes
		if c.isPending(id) {
			n := t.node(id)
			budget -= n.rec.blobSize()
			c.preserve(n)
		}
	}
}

// AbandonCapture ends a capture early.
func (t *Tree) AbandonCapture() { t.capture = nil }

func (c *capture) isPending(id nodeID) bool {
	return c != nil && id < c.end && c.done[id/64]&(1<<(id%64)) == 0
}

// exclude keeps the capture from visiting a record. There need not be a capture.
func (c *capture) exclude(id nodeID) {
	if c.isPending(id) {
		c.done[id/64] |= 1 << (id % 64)
	}
}

// moved follows a record to a lower id. There need not be a capture.
func (c *capture) moved(from, to nodeID) {
	if !c.isPending(from) {
		c.exclude(to)
		return
	}
	c.exclude(from)
	c.done[to/64] &^= 1 << (to % 64)
	if to < c.cursor {
		c.movedBehind = append(c.movedBehind, to)
	}
}

// preserve visits n, if it is still pending. There need not be a capture.
func (c *capture) preserve(n Node) {
	if !c.isPending(n.id) {
		return
	}
	// A pending node is unchanged, and so are its pending ancestors.
	c.ancestry = append(c.ancestry[:0], n)
	// If a sibling is done then so is the parent, which saves looking for it.
	for n.id != rootID && c.isPending(n.rec.prev) {
		n = n.parent()
		if !c.isPending(n.id) {
			break
		}
		c.ancestry = append(c.ancestry, n)
	}
	for _, ancestor := range slices.Backward(c.ancestry) {
		c.exclude(ancestor.id)
		c.visit(ancestor)
	}
}
