// Package fifo is a queue whose items stay contiguous, so that a queue of bytes can be parsed in place.
package fifo

// Queue is first in, first out. The zero value is empty.
type Queue[T any] struct {
	items []T
	head  int
}

// Len returns the number of items.
func (q *Queue[T]) Len() int { return len(q.items) - q.head }

// Items returns the items, oldest first. The slice is valid until the next Push or Drop.
func (q *Queue[T]) Items() []T { return q.items[q.head:] }

// Front returns the oldest item, which must exist.
func (q *Queue[T]) Front() *T { return &q.items[q.head] }

// Back returns the newest item, which must exist.
func (q *Queue[T]) Back() *T { return &q.items[len(q.items)-1] }

// Push adds items at the back.
func (q *Queue[T]) Push(items ...T) {
	// Sliding only when half is spent keeps the cost for each item constant.
	if len(q.items)+len(items) > cap(q.items) && q.head >= q.Len() {
		kept := copy(q.items, q.Items())
		clear(q.items[kept:])
		q.items, q.head = q.items[:kept], 0
	}
	q.items = append(q.items, items...)
}

// Pop removes and returns the oldest item, which must exist.
func (q *Queue[T]) Pop() T {
	item := q.items[q.head]
	clear(q.items[q.head : q.head+1])
	q.Drop(1)
	return item
}

// Drop removes the n oldest items. Unlike Pop it leaves them reachable, so it suits items without pointers.
func (q *Queue[T]) Drop(n int) {
	q.head += n
	if q.head == len(q.items) {
		q.items, q.head = q.items[:0], 0
	}
}

// Shrink frees the storage of an empty queue that has room for more than limit items.
func (q *Queue[T]) Shrink(limit int) {
	if len(q.items) == 0 && cap(q.items) > limit {
		q.items = nil
	}
}
