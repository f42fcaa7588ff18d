// Package watch keeps the watches that connections set, and finds whom to notify of a change.
//
// Data and child watches share one table, as modes of a connection's registration on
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

// About how much memory a watchedPath takes besides its path, and a registration, with their entries in maps.
const (
	watchedPathBytes  = 96
	registrationBytes = 48
)

// A Watcher is one connection's watches. Owner is the caller's, to tell whom to notify.
type Watcher[T any] struct {
	Owner     T
	paths     shrink.Map[*watchedPath[T], int] // the watcher's position in each path's registrations
	pathBytes int
	lastEvent uint64
}

// Len returns the number of paths watched.
func (w *Watcher[T]) Len() int { return w.paths.Len() }

// PathBytes returns the total length of the paths watched.
func (w *Watcher[T]) PathBytes() int { return w.pathBytes }

// Bytes returns about how much memory the watches would take if no other watcher shared their paths.
func (w *Watcher[T]) Bytes() int64 {
	return int64(w.Len())*(watchedPathBytes+registrationBytes) + int64(w.pathBytes)
}

// All yields each watched path with its modes, in no fixed order.
func (w *Watcher[T]) All() iter.Seq2[string, Mode] {
	return func(yield func(string, Mode) bool) {
		for p, i := range w.paths.All() {
			if !yield(p.path, p.registrations[i].modes) {
				return
			}
		}
	}
}

// A watchedPath is a path that someone watches.
type watchedPath[T any] struct {
	path          string
	registrations []registration[T]
}

// minShrunkRegistrations is the room that a path may keep after its watchers have left.
const minShrunkRegistrations = 16

type registration[T any] struct {
	watcher *Watcher[T]
	modes   Mode
}

// A Manager holds the watches of all connections.
type Manager[T any] struct {
	paths     shrink.Map[string, *watchedPath[T]]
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
// registration on a path is one for data events and one for child events.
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
	p, _ := shrink.GetBytes(&m.paths, path)
	if p == nil {
		p = &watchedPath[T]{path: string(path)}
		m.bytes += watchedPathBytes + int64(len(path))
		m.paths.Set(p.path, p)
	}
	i, ok := w.paths.Get(p)
	if !ok {
		i, p.registrations = len(p.registrations), append(p.registrations, registration[T]{watcher: w})
		w.paths.Set(p, i)
		w.pathBytes += len(path)
		m.bytes += registrationBytes
	}
	m.setModes(p, i, p.registrations[i].modes|mode)
}

// Has reports whether w watches the path in any of the modes.
func (m *Manager[T]) Has(w *Watcher[T], path []byte, modes Mode) bool {
	p, _ := shrink.GetBytes(&m.paths, path)
	i, ok := w.paths.Get(p)
	return ok && p.registrations[i].modes&modes != 0
}

// Remove ends w's watches of those modes on the path.
func (m *Manager[T]) Remove(w *Watcher[T], path []byte, modes Mode) {
	p, _ := shrink.GetBytes(&m.paths, path)
	if i, ok := w.paths.Get(p); ok {
		m.setModes(p, i, p.registrations[i].modes&^modes)
	}
}

// RemoveAll ends all of w's watches.
func (m *Manager[T]) RemoveAll(w *Watcher[T]) {
	paths := w.paths
	w.paths = shrink.Map[*watchedPath[T], int]{}
	for p, i := range paths.All() {
		m.setModes(p, i, 0)
	}
}

// Trigger calls notify once for each watcher that the event matches, in no
// fixed order, and removes their one-shot watches. notify must not change m.
func (m *Manager[T]) Trigger(event wire.EventType, path []byte, notify func(T)) {
	if m.paths.Len() == 0 {
		return
	}
	m.events++
	matching := Persistent | Data | Recursive
	switch event {
	case wire.NodeChildrenChanged:
		matching = Persistent | Children
	case wire.NodeDeleted:
		matching = Any
	}
	m.fire(path, matching, notify)
	if matching&Recursive != 0 {
		for ancestor := range m.recursive.Lineage(path) {
			m.fire(ancestor, Recursive, notify)
		}
	}
}

func (m *Manager[T]) fire(path []byte, matching Mode, notify func(T)) {
	p, _ := shrink.GetBytes(&m.paths, path)
	if p == nil {
		return
	}
	// Backwards, because a removed registration is replaced by the last one.
	for i := len(p.registrations) - 1; i >= 0; i-- {
		w, modes := p.registrations[i].watcher, p.registrations[i].modes
		if modes&matching == 0 {
			continue
		}
		m.setModes(p, i, modes&^(matching&oneShot))
		if w.lastEvent != m.events {
			w.lastEvent = m.events
			notify(w.Owner)
		}
	}
}

// setModes updates the counts, and drops a registration or a path that is left empty.
func (m *Manager[T]) setModes(p *watchedPath[T], i int, modes Mode) {
	w, old := p.registrations[i].watcher, p.registrations[i].modes
	p.registrations[i].modes = modes
	m.count += modes.weight() - old.weight()
	if modes&^old&Recursive != 0 {
		m.recursive.Add(len(p.path))
	} else if old&^modes&Recursive != 0 {
		m.recursive.Remove(len(p.path))
	}
	if modes != 0 {
		return
	}
	w.paths.Delete(p)
	w.pathBytes -= len(p.path)
	m.bytes -= registrationBytes
	last := len(p.registrations) - 1
	if i != last {
		p.registrations[i] = p.registrations[last]
		p.registrations[i].watcher.paths.Set(p, i)
	}
	p.registrations[last] = registration[T]{}
	p.registrations = p.registrations[:last]
	if last == 0 {
		m.bytes -= watchedPathBytes + int64(len(p.path))
		m.paths.Delete(p.path)
	} else if cap(p.registrations) > minShrunkRegistrations && last < cap(p.registrations)/4 {
		p.registrations = slices.Clone(p.registrations)
	}
}
