// Package slab numbers the slots of equal-sized slabs, and releases a slab once it is empty.
//
// The slot that Alloc returns depends only on the calls before it, so equal histories give equal numbers.
package slab

import (
	"math/bits"
	"slices"
)

// released stands for the count of a slab that the pool does not hold.
const released = -1

// A Pool hands out the lowest free slot of the slabs that it holds. S is a slab's storage.
type Pool[S any] struct {
	slabs   []S
	newSlab func() S
	shift   uint // a slab has 1<<shift slots

	counts  []int32 // the slots in use, by slab
	inUse   bitset  // by slot
	hasRoom bitset  // by slab
	lowest  int     // no slab that is held has a free slot below this one
	live    int     // slots in use
	held    int     // slabs

	evacuateFrom int // the first slab that PlanEvacuation chose to empty
}

// NewPool returns a pool whose slabs have 1<<shift slots, which must be 64 or more.
func NewPool[S any](shift uint, newSlab func() S) Pool[S] {
	return Pool[S]{shift: shift, newSlab: newSlab}
}

// Slab returns the storage of the ith slab, which must have a slot in use.
func (p *Pool[S]) Slab(i uint32) S { return p.slabs[i] }

// Len returns the number of slots in use.
func (p *Pool[S]) Len() int { return p.live }

// Cap returns the number of slots in the slabs that are held.
func (p *Pool[S]) Cap() int { return p.held << p.shift }

// End returns a number above every slot in use.
func (p *Pool[S]) End() uint32 { return uint32(len(p.slabs) << p.shift) }

// Next returns the first slot in use, from this one on.
func (p *Pool[S]) Next(from uint32) (slot uint32, ok bool) {
	i := p.inUse.next(int(from))
	return uint32(i), i >= 0
}

// Alloc takes a slot. It holds what its last user left there.
func (p *Pool[S]) Alloc() uint32 {
	if p.live == p.Cap() {
		p.addSlab()
	}
	slot := p.firstFree()
	i := slot >> p.shift
	p.inUse.set(slot)
	p.live++
	p.counts[i]++
	if p.counts[i] == 1<<p.shift {
		p.hasRoom.clear(i)
	}
	return uint32(slot)
}

// Free gives a slot back. It moves no other.
func (p *Pool[S]) Free(slot uint32) {
	i := int(slot >> p.shift)
	p.inUse.clear(int(slot))
	p.hasRoom.set(i)
	p.lowest = min(p.lowest, int(slot))
	p.live--
	p.counts[i]--
	p.releaseIfUnneeded(i)
}

// Excess returns the number of slots that an evacuation would release.
func (p *Pool[S]) Excess() int { return max(p.held-p.needed(), 0) << p.shift }

// PlanEvacuation chooses the highest slabs to be emptied, as many as the others have room for.
func (p *Pool[S]) PlanEvacuation() {
	p.evacuateFrom = len(p.slabs)
	for excess := p.held - p.needed(); excess > 0; {
		p.evacuateFrom--
		if i := p.evacuateFrom; i < len(p.slabs) && p.counts[i] != released {
			excess--
			p.releaseIfUnneeded(i)
		}
	}
}

// ShouldMove reports whether the slot is in a slab to be emptied, and Alloc would give one that is not.
func (p *Pool[S]) ShouldMove(slot uint32) bool {
	return int(slot>>p.shift) >= p.evacuateFrom && p.live < p.Cap() && p.firstFree()>>p.shift < p.evacuateFrom
}

// needed includes half a slab of room, so that use that goes up and down a little allocates nothing.
func (p *Pool[S]) needed() int {
	size := 1 << p.shift
	return (p.live + size/2 + size - 1) >> p.shift
}

// firstFree needs a slab that has room.
func (p *Pool[S]) firstFree() int {
	i := p.hasRoom.next(p.lowest >> p.shift)
	word := max(p.lowest, i<<p.shift) / 64
	for ^p.inUse[word] == 0 {
		word++
	}
	p.lowest = word*64 + bits.TrailingZeros64(^p.inUse[word])
	return p.lowest
}

func (p *Pool[S]) addSlab() {
	i := len(p.slabs)
	if p.held < i {
		i = slices.Index(p.counts, released)
		p.slabs[i], p.counts[i] = p.newSlab(), 0
	} else {
		p.slabs, p.counts = append(p.slabs, p.newSlab()), append(p.counts, 0)
		p.inUse.grow(int(p.End()))
		p.hasRoom.grow(len(p.slabs))
	}
	p.hasRoom.set(i)
	p.lowest = i << p.shift
	p.held++
}

func (p *Pool[S]) releaseIfUnneeded(i int) {
	if p.counts[i] != 0 || p.held <= p.needed() {
		return
	}
	var none S
	p.slabs[i], p.counts[i] = none, released
	p.hasRoom.clear(i)
	p.held--

	end := len(p.slabs)
	for p.counts[end-1] == released { // one slab is always needed
		end--
	}
	p.slabs, p.counts, p.inUse = p.slabs[:end], p.counts[:end], p.inUse[:end<<p.shift/64]
	if end < cap(p.slabs)/4 {
		p.slabs, p.counts, p.inUse = slices.Clone(p.slabs), slices.Clone(p.counts), slices.Clone(p.inUse)
	}
}

type bitset []uint64

func (b bitset) set(i int)   { b[i>>6] |= 1 << (i & 63) }
func (b bitset) clear(i int) { b[i>>6] &^= 1 << (i & 63) }

func (b *bitset) grow(size int) {
	for len(*b)*64 < size {
		*b = append(*b, 0)
	}
}

// next returns the first bit that is set, from this one on, or -1.
func (b bitset) next(from int) int {
	mask := ^uint64(0) << (from & 63)
	for word := from >> 6; word < len(b); word++ {
		if found := b[word] & mask; found != 0 {
			return word*64 + bits.TrailingZeros64(found)
		}
		mask = ^uint64(0)
	}
	return -1
}
