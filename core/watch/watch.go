// Package watch keeps the watches that connections set, and finds who hears of a change.
//
// Data and child watches share one table, as modes of a connection's interest in
// a path. So a path is stored once, and overlapping watches yield one event.
package watch

import (
	"iter"
	"math/bits"
	"slices"

	"github.com/paddock-zk/paddock/core/internal/shrink"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/core/zpath"
)

// Mode is a set of kinds of watch.
type Mode uint8

// The kinds of watch.
const (
	Data       Mode = 1 << iota // once: created, deleted or data changed
	Children                    // once: deleted or children changed
	Persistent                  // every event of the path
	Recursive                   // created, deleted and data changed, for the path and all below it

	Any     = Data | Children | Persistent | Recursive
	oneShot = Data | Children
)

// About how much memory a place takes besides its path, and an interest, with their entries in maps.
const (
	placeBytes    = 96
	interestBytes = 48
)

// A Watcher is one connection's watches. Owner is the caller's, to tell whom to notify.
type Watcher[T any] struct {
	Owner     T
	places    shrink.Map[*place[T], int] // the watcher's position in each place's interests
	pathBytes int
	lastEvent uint64
}

// Len returns the number of paths watched.
func (w *Watcher[T]) Len() int { return w.places.Len() }

// PathBytes returns the total length of the paths watched.
func (w *Watcher[T]) PathBytes() int { return w.pathBytes }

// Bytes returns about how much memory the watches would take if no other watcher shared their paths.
func (w *Watcher[T]) Bytes() int64 {
	return int64(w.Len())*(placeBytes+interestBytes) + int64(w.pathBytes)
}

// All yields each watched path with its modes, in no fixed order.
func (w *Watcher[T]) All() iter.Seq2[string, Mode] {
	return func(yield func(string, Mode) bool) {
		for p, i := range w.places.All() {
			if !yield(p.path, p.interests[i].modes) {
				return
			}
		}
	}
}

// A place is a path that someone watches.
type place[T any] struct {
	path      string
	interests []interest[T]
}

// minShrunkInterests is the room that a path may keep after its watchers have left.
const minShrunkInterests = 16

type interest[T any] struct {
	watcher *Watcher[T]
	modes   Mode
}

// A Manager holds the watches of all connections.
type Manager[T any] struct {
	places    shrink.Map[string, *place[T]]
	recursive zpath.Lengths
	count     int
	bytes     int64
	events    uint64
}

// NewManager returns a Manager with no watches.
func NewManager[T any]() *Manager[T] {
	return &Manager[T]{recursive: zpath.Lengths{}}
}

// Count returns the number of watches as ZooKeeper counts them: a connection's
// interest in a path is one for data events and one for child events.
func (m *Manager[T]) Count() int { return m.count }

// Bytes returns about how much memory all watches take.
func (m *Manager[T]) Bytes() int64 { return m.bytes }

// SeesData reports whether the modes get data events.
func (modes Mode) SeesData() bool { return modes&^Children != 0 }

func (modes Mode) weight() int {
	sides := modes & (Data | Children)
	if modes.SeesData() {
		sides |= Data
	}
	if modes&Persistent != 0 {
		sides |= Children
	}
	return bits.OnesCount8(uint8(sides))
}

// Add sets a watch, beside any that w has on the path.
func (m *Manager[T]) Add(w *Watcher[T], path []byte, mode Mode) {
	p, _ := shrink.GetBytes(&m.places, path)
	if p == nil {
		p = &place[T]{path: string(path)}
		m.bytes += placeBytes + int64(len(path))
		m.places.Set(p.path, p)
	}
	i, ok := w.places.Get(p)
	if !ok {
		i, p.interests = len(p.interests), append(p.interests, interest[T]{watcher: w})
		w.places.Set(p, i)
		w.pathBytes += len(path)
		m.bytes += interestBytes
	}
	m.setModes(p, i, p.interests[i].modes|mode)
}

// Has reports whether w watches the path in any of the modes.
func (m *Manager[T]) Has(w *Watcher[T], path []byte, modes Mode) bool {
	p, _ := shrink.GetBytes(&m.places, path)
	i, ok := w.places.Get(p)
	return ok && p.interests[i].modes&modes != 0
}

// Remove ends w's watches of those modes on the path.
func (m *Manager[T]) Remove(w *Watcher[T], path []byte, modes Mode) {
	p, _ := shrink.GetBytes(&m.places, path)
	if i, ok := w.places.Get(p); ok {
		m.setModes(p, i, p.interests[i].modes&^modes)
	}
}

// RemoveAll ends all of w's watches.
func (m *Manager[T]) RemoveAll(w *Watcher[T]) {
	places := w.places
	w.places = shrink.Map[*place[T], int]{}
	for p, i := range places.All() {
		m.setModes(p, i, 0)
	}
}

// Trigger calls notify once for each watcher that hears of the event, in no
// fixed order, and uses up their one-shot watches. notify must leave m alone.
func (m *Manager[T]) Trigger(event wire.EventType, path []byte, notify func(T)) {
	if m.places.Len() == 0 {
		return
	}
	m.events++
	listening := Persistent | Data | Recursive
	switch event {
	case wire.NodeChildrenChanged:
		listening = Persistent | Children
	case wire.NodeDeleted:
		listening = Any
	}
	m.fire(path, listening, notify)
	if listening&Recursive != 0 {
		for ancestor := range m.recursive.Lineage(path) {
			m.fire(ancestor, Recursive, notify)
		}
	}
}

func (m *Manager[T]) fire(path []byte, listening Mode, notify func(T)) {
	p, _ := shrink.GetBytes(&m.places, path)
	if p == nil {
		return
	}
	// Backwards, because a spent interest is replaced by the last one.
	for i := len(p.interests) - 1; i >= 0; i-- {
		w, modes := p.interests[i].watcher, p.interests[i].modes
		if modes&listening == 0 {
			continue
		}
		m.setModes(p, i, modes&^(listening&oneShot))
		if w.lastEvent != m.events {
			w.lastEvent = m.events
			notify(w.Owner)
		}
	}
}

// setModes keeps the counts in step, and drops an interest or a place that is left empty.
func (m *Manager[T]) setModes(p *place[T], i int, modes Mode) {
	w, old := p.interests[i].watcher, p.interests[i].modes
	p.interests[i].modes = modes
	m.count += modes.weight() - old.weight()
	if modes&^old&Recursive != 0 {
		m.recursive.Add(len(p.path))
	} else if old&^modes&Recursive != 0 {
		m.recursive.Remove(len(p.path))
	}
	if modes != 0 {
		return
	}
	w.places.Delete(p)
	w.pathBytes -= len(p.path)
	m.bytes -= interestBytes
	last := len(p.interests) - 1
	if i != last {
		p.interests[i] = p.interests[last]
		p.interests[i].watcher.places.Set(p, i)
	}
	p.interests[last] = interest[T]{}
	p.interests = p.interests[:last]
	if last == 0 {
		m.bytes -= placeBytes + int64(len(p.path))
		m.places.Delete(p.path)
	} else if cap(p.interests) > minShrunkInterests && last < cap(p.interests)/4 {
		p.interests = slices.Clone(p.interests)
	}
}
