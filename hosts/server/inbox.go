package server

import "sync"

// An inbox lets one connection's goroutine take the engine's lock for all that arrive while it waits.
// If each waited for the lock itself, every commit would queue behind hundreds of them.
type inbox struct {
	mu   sync.Mutex
	open *inputGroup // nil if nobody is waiting
}

type inputGroup struct {
	inputs []input
	taken  sync.WaitGroup // until the engine is done with their bytes
}

// add reports whether the caller has begun a group, and so must give it to the engine.
func (b *inbox) add(in input) (group *inputGroup, isFirst bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	isFirst = b.open == nil
	if isFirst {
		b.open = &inputGroup{}
		b.open.taken.Add(1)
	}
	b.open.inputs = append(b.open.inputs, in)
	return b.open, isFirst
}

// close lets nothing more join a group.
func (b *inbox) close(group *inputGroup) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.open == group {
		b.open = nil
	}
}
