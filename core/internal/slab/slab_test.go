package slab

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestPoolKeepsValuesAndEvacuationLeavesNoExcess(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	p := NewPool(7, func() *[128]int { return new([128]int) })
	at := func(slot uint32) *int { return &p.Slab(slot / 128)[slot%128] }
	var slots []uint32 // slots[i] holds values[i]
	var values []int
	for round := range 300 {
		for target := random.IntN(1 << random.IntN(13)); len(slots) != target; {
			if last := len(slots) - 1; last < target {
				slots, values = append(slots, p.Alloc()), append(values, random.Int())
				*at(slots[last+1]) = values[last+1]
			} else {
				i := []int{0, last, random.IntN(last + 1)}[round%3]
				p.Free(slots[i])
				slots, values = slices.Delete(slots, i, i+1), slices.Delete(values, i, i+1)
			}
		}
		if random.IntN(2) == 0 {
			p.PlanEvacuation()
			for i, old := range slots {
				if p.ShouldMove(old) {
					slots[i] = p.Alloc()
					*at(slots[i]) = *at(old)
					p.Free(old)
				}
			}
			if p.Excess() != 0 || p.Cap() >= len(slots)+192 {
				t.Fatalf("round %d: %d slots are held for %d", round, p.Cap(), len(slots))
			}
		}
		var listed []uint32
		for slot, ok := p.Next(0); ok; slot, ok = p.Next(slot + 1) {
			listed = append(listed, slot)
		}
		if !slices.Equal(listed, slices.Sorted(slices.Values(slots))) || p.Len() != len(slots) {
			t.Fatalf("round %d: %d slots are listed, want %d", round, len(listed), len(slots))
		}
		for i, slot := range slots {
			if *at(slot) != values[i] {
				t.Fatalf("round %d: slot %d was overwritten", round, slot)
			}
		}
	}
}

func TestUseThatCrossesTheEndOfASlabAllocatesItOnce(t *testing.T) {
	slabs := 0
	p := NewPool(6, func() int { slabs++; return slabs })
	for range 64 {
		p.Alloc()
	}
	for range 100 {
		p.Free(p.Alloc())
	}
	if slabs != 2 {
		t.Errorf("%d slabs were allocated", slabs)
	}
}
