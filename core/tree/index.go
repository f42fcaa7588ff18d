package tree

import "iter"

// An index maps hashes to non-zero ids by linear probing. It stores no keys:
// the caller confirms a candidate against the one copy of its path. It is split
// into shards that grow and shrink separately, so that no change pauses for the whole table.
type index struct {
	shards [256]shard
}

type shard struct {
	slots []indexSlot // at most three quarters full
	used  int
}

const (
	// A shard grows by a quarter, since doubling would leave most of it empty, or by minGrowth.
	minGrowth = 16
	// minShrunkSlots keeps a small index, such as a draft's, from resizing as it fills and empties.
	minShrunkSlots = 256
)

type indexSlot struct{ hash, id uint32 }

func (x *index) shardOf(hash uint64) *shard { return &x.shards[hash>>56] }

// home returns where the search for a hash starts.
func (s *shard) home(hash uint32) int { return int(uint64(hash) * uint64(len(s.slots)) >> 32) }

func (s *shard) after(i int) int {
	if i+1 == len(s.slots) {
		return 0
	}
	return i + 1
}

// distance returns the number of steps that lead from one slot to another.
func (s *shard) distance(from, to int) int {
	if to < from {
		to += len(s.slots)
	}
	return to - from
}

// candidates yields the ids that were inserted with a hash like this one.
func (x *index) candidates(hash uint64) iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		s := x.shardOf(hash)
		for i := s.home(uint32(hash)); len(s.slots) > 0 && s.slots[i].id != 0; i = s.after(i) {
			if s.slots[i].hash == uint32(hash) && !yield(s.slots[i].id) {
				return
			}
		}
	}
}

func (x *index) insert(hash uint64, id uint32) {
	s := x.shardOf(hash)
	s.used++
	if s.used*4 > len(s.slots)*3 {
		s.resize(len(s.slots) + max(len(s.slots)/4, minGrowth))
	}
	s.place(indexSlot{uint32(hash), id})
}

// reserve makes the room that count ids will need, and some more.
func (x *index) reserve(count int) {
	size := count / len(x.shards) * 8 / 5
	for i := range x.shards {
		if s := &x.shards[i]; size > len(s.slots) {
			s.resize(size)
		}
	}
}

// replace changes an id that is present.
func (x *index) replace(hash uint64, oldID, newID uint32) {
	s := x.shardOf(hash)
	s.slots[s.position(hash, oldID)].id = newID
}

func (s *shard) position(hash uint64, id uint32) int {
	i := s.home(uint32(hash))
	for s.slots[i].id != id {
		i = s.after(i)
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
	i := s.home(slot.hash)
	for s.slots[i].id != 0 {
		i = s.after(i)
	}
	s.slots[i] = slot
}

// remove deletes an id that is present. Later slots of the run move back into
// the hole where they may, so that churn leaves no tombstones.
func (x *index) remove(hash uint64, id uint32) {
	s := x.shardOf(hash)
	hole := s.position(hash, id)
	for i := s.after(hole); s.slots[i].id != 0; i = s.after(i) {
		if s.distance(s.home(s.slots[i].hash), i) >= s.distance(hole, i) {
			s.slots[hole], hole = s.slots[i], i
		}
	}
	s.slots[hole] = indexSlot{}
	s.used--
	if len(s.slots) > minShrunkSlots && s.used*8 < len(s.slots) {
		s.resize(len(s.slots) / 2)
	}
}
