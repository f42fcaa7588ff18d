// Package fifo is a queue whose items stay contiguous, so that a queue of bytes can be parsed in place.
package fifo

// Queue is first in, first out. The zero value is empty.
type Queue[T any] struct {
	items []T
	head  int
}

// Len returns the number of items.
func (q *Queue[T]) Len() int { return len(q.items) - q.head }

// Cap returns the number of items for which storage is allocated.
func (q *Queue[T]) Cap() int { return cap(q.items) }

// Items returns the items, oldest first. The slice is valid until the next Push, Drop or Shrink.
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

// Shrink frees the spare storage of a queue that has room for more than limit items, and is at most a quarter full.
func (q *Queue[T]) Shrink(limit int) {
	if cap(q.items) > limit && q.Len() <= cap(q.items)/4 {
		q.items, q.head = append([]T(nil), q.Items()...), 0
	}
}
