package fifo

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestQueueMatchesASliceInBoundedSpace(t *testing.T) {
	const most = 100
	random := rand.New(rand.NewPCG(1, 2))
	var q Queue[int]
	var want []int
	for i := range 20_000 {
		switch roll := random.IntN(8); {
		case len(want) == 0 || (roll < 4 && len(want) < most):
			q.Push(i, -i)
			want = append(want, i, -i)
		case roll == 7:
			n := random.IntN(min(len(want), 8) + 1)
			q.Drop(n)
			want = want[n:]
		default:
			front, back := *q.Front(), *q.Back()
			if popped := q.Pop(); front != want[0] || popped != want[0] || back != want[len(want)-1] {
				t.Fatalf("front %d, back %d and popped %d of %v", front, back, popped, want)
			}
			want = want[1:]
		}
		q.Shrink(4)
		if !slices.Equal(q.Items(), want) || q.Len() != len(want) || cap(q.items) > 5*most || (len(want) == 0 && cap(q.items) > 4) {
			t.Fatalf("step %d: %v in room for %d, want %v", i, q.Items(), cap(q.items), want)
		}
	}
}
