package tree

import "iter"

// An index maps hashes to non-zero ids by linear probing. It stores no keys:
// the caller confirms a candidate against the one copy of its path. It is split
// into shards that grow and shrink separately, so that no change pauses for the whole table.
type index struct {
	shards [256]shard
}

type shard struct {
	slots []indexSlot // a power of two, at most three quarters full
	used  int
}

// minShrunkSlots keeps a small index, such as a draft's, from resizing as it fills and empties.
const minShrunkSlots = 256

type indexSlot struct{ hash, id uint32 }

func (x *index) shardOf(hash uint64) *shard { return &x.shards[hash>>56] }

// candidates yields the ids that were inserted with a hash like this one.
func (x *index) candidates(hash uint64) iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		slots := x.shardOf(hash).slots
		mask := uint32(len(slots) - 1)
		for i := uint32(hash) & mask; len(slots) > 0 && slots[i].id != 0; i = (i + 1) & mask {
			if slots[i].hash == uint32(hash) && !yield(slots[i].id) {
				return
			}
		}
	}
}

func (x *index) insert(hash uint64, id uint32) {
	s := x.shardOf(hash)
	s.used++
	if s.used*4 > len(s.slots)*3 {
		s.resize(max(2*len(s.slots), 8))
	}
	s.place(indexSlot{uint32(hash), id})
}

// replace changes an id that is present.
func (x *index) replace(hash uint64, oldID, newID uint32) {
	s := x.shardOf(hash)
	s.slots[s.position(hash, oldID)].id = newID
}

func (s *shard) position(hash uint64, id uint32) uint32 {
	mask := uint32(len(s.slots) - 1)
	i := uint32(hash) & mask
	for s.slots[i].id != id {
		i = (i + 1) & mask
	}
	return i
}

func (s *shard) resize(size int) {
	old := s.slots
	s.slots = make([]indexSlot, size)
	for _, slot := range old {
		if slot.id != 0 {
			s.place(slot)
		}
	}
}

func (s *shard) place(slot indexSlot) {
	mask := uint32(len(s.slots) - 1)
	i := slot.hash & mask
	for s.slots[i].id != 0 {
		i = (i + 1) & mask
	}
	s.slots[i] = slot
}

// remove deletes an id that is present. Later slots of the run move back into
// the hole where they may, so that churn leaves no tombstones.
func (x *index) remove(hash uint64, id uint32) {
	s := x.shardOf(hash)
	mask := uint32(len(s.slots) - 1)
	hole := s.position(hash, id)
	for i := (hole + 1) & mask; s.slots[i].id != 0; i = (i + 1) & mask {
		if displacement := (i - s.slots[i].hash) & mask; displacement >= (i-hole)&mask {
			s.slots[hole], hole = s.slots[i], i
		}
	}
	s.slots[hole] = indexSlot{}
	s.used--
	if len(s.slots) > minShrunkSlots && s.used*8 < len(s.slots) {
		s.resize(len(s.slots) / 2)
	}
}
