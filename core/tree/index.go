package tree

import "iter"

// An index maps hashes to non-zero ids by linear probing. It stores no keys:
// the caller confirms a candidate against the one copy of its path. It is split
// into shards that grow separately, so that no insert pauses for the whole table.
type index struct {
	shards [256]shard
}

type shard struct {
	slots []indexSlot // a power of two, at most three quarters full
	used  int
}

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
	if s.used++; s.used*4 > len(s.slots)*3 {
		old := s.slots
		s.slots = make([]indexSlot, max(2*len(old), 8))
		for _, slot := range old {
			if slot.id != 0 {
				s.place(slot)
			}
		}
	}
	s.place(indexSlot{uint32(hash), id})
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
	hole := uint32(hash) & mask
	for s.slots[hole].id != id {
		hole = (hole + 1) & mask
	}
	for i := (hole + 1) & mask; s.slots[i].id != 0; i = (i + 1) & mask {
		if displacement := (i - s.slots[i].hash) & mask; displacement >= (i-hole)&mask {
			s.slots[hole], hole = s.slots[i], i
		}
	}
	s.slots[hole] = indexSlot{}
	s.used--
}
