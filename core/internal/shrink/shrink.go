// Package shrink has a map that gives memory back. Go's own keeps the largest size that it ever had.
package shrink

import "iter"

const (
	// A map that never had this many entries is not worth replacing.
	minPeak = 256
	// Entries move in batches, because starting to iterate over a sparse map is slow.
	deletesPerBatch = 64
	batchSize       = 4 * deletesPerBatch
)

// A Map moves its entries to a new Go map once three quarters are deleted. The deletes
// that follow share that work, so none pauses for all of it. The zero value is empty.
type Map[K comparable, V any] struct {
	current  map[K]V
	draining map[K]V // nil, or the entries that are still to move; no key is in both
	peak     int32   // the most entries that current has had
	deletes  int32   // since the last batch
}

// Len returns the number of entries.
func (m *Map[K, V]) Len() int { return len(m.current) + len(m.draining) }

// Get returns a key's value.
func (m *Map[K, V]) Get(key K) (V, bool) {
	value, ok := m.current[key]
	if !ok && m.draining != nil {
		value, ok = m.draining[key]
	}
	return value, ok
}

// GetBytes is Get without a copy of the key.
func GetBytes[V any](m *Map[string, V], key []byte) (V, bool) {
	value, ok := m.current[string(key)]
	if !ok && m.draining != nil {
		value, ok = m.draining[string(key)]
	}
	return value, ok
}

// Set adds or replaces an entry.
func (m *Map[K, V]) Set(key K, value V) {
	if m.current == nil {
		m.current = map[K]V{}
	}
	if m.draining != nil {
		delete(m.draining, key)
	}
	m.current[key] = value
	m.peak = max(m.peak, int32(len(m.current)))
}

// Delete removes a key, if it is there.
func (m *Map[K, V]) Delete(key K) {
	delete(m.current, key)
	if m.draining != nil {
		delete(m.draining, key)
		m.drain()
	} else if m.peak >= minPeak && len(m.current) < int(m.peak/4) {
		*m = Map[K, V]{draining: m.current}
	}
}

func (m *Map[K, V]) drain() {
	m.deletes++
	if m.deletes < deletesPerBatch && len(m.draining) > batchSize {
		return
	}
	m.deletes = 0
	moved := 0
	for key, value := range m.draining {
		if moved == batchSize {
			return
		}
		m.Set(key, value)
		moved++
	}
	m.draining = nil
}

// All yields the entries in no fixed order. The map must not change meanwhile.
func (m *Map[K, V]) All() iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		for _, part := range [...]map[K]V{m.current, m.draining} {
			for key, value := range part {
				if !yield(key, value) {
					return
				}
			}
		}
	}
}
