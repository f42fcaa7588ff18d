package mem

import (
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
)

// ErrCrashed is the cause of every failure on a filesystem that has crashed or
// been killed, and on the files that were open on it.
var ErrCrashed = errors.New("the filesystem has crashed")

// Crash cuts the power, and returns the filesystem as found afterwards, with no
// locks held and everything in it durable. The same calls and the same seed
// give the same result.
//
// Each unsynced write of a 512-byte sector, change of size and change to a
// directory is lost or kept, so a longer write may be torn. A rename is lost or
// kept whole, and changes to one name are kept in order.
//
// From then on every call on m fails with [ErrCrashed], except Crash,
// CrashLosingAll, Kill and Clone, which panic.
func (m *Fs) Crash(seed uint64) *Fs {
	return m.Kill().cutPower(seededPolicy(seed))
}

// CrashLosingAll is the [Fs.Crash] in which nothing unsynced survives. (Only
// the last 4,096 unsynced changes to directories can be lost.)
func (m *Fs) CrashLosingAll() *Fs {
	return m.Kill().cutPower(func(int) func() bool { return func() bool { return false } })
}

// Kill ends m as [Fs.Crash] does, but as if only the process had died: nothing
// is lost, and what was unsynced stays so, for a later crash to lose.
func (m *Fs) Kill() *Fs {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.mustNotHaveCrashed()
	next := mount(m.root, m.journal)
	m.root, m.journal, m.locked = nil, nil, nil
	return next
}

// Clone returns an independent copy with no locks held. What is unsynced in m
// is unsynced in the copy, so m.Clone().Crash(seed) tries a crash and leaves m unchanged.
func (m *Fs) Clone() *Fs {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.mustNotHaveCrashed()
	copies, unsynced := nodeCopies{}, slices.Clone(m.journal)
	for i := range unsynced {
		c := &unsynced[i]
		c.from.dir, c.to.dir, c.node = copies.of(c.from.dir), copies.of(c.to.dir), copies.of(c.node)
	}
	return mount(copies.of(m.root), unsynced)
}

func (m *Fs) mustNotHaveCrashed() {
	if m.root == nil {
		panic("mem: this filesystem has already crashed; use the one that Crash or Kill returned")
	}
}

// cutPower changes m in place, so nobody else may have seen m yet.
func (m *Fs) cutPower(policy crashPolicy) *Fs {
	m.journal.crash(policy)
	m.journal = nil
	m.root.crash(policy)
	return m
}

func (n *node) crash(policy crashPolicy) {
	n.content.crash(policy)
	n.entries = maps.Clone(n.durableEntries)
	for _, name := range slices.Sorted(maps.Keys(n.entries)) {
		n.entries[name].crash(policy)
	}
}

// A crashPolicy is given the number of unsynced steps in a file or in the journal. Its
// result says of each step in turn whether it survives.
type crashPolicy func(steps int) (survives func() bool)

// seededPolicy picks a pattern before it picks steps: coin flips alone would
// almost never lose, keep or cleanly cut a long write.
func seededPolicy(seed uint64) crashPolicy {
	random := rand.New(rand.NewPCG(seed, 0))
	return func(steps int) func() bool {
		var kept int
		switch random.IntN(6) {
		case 0:
			kept = 0
		case 1:
			kept = steps
		case 2, 3:
			kept = random.IntN(steps + 1)
		case 4:
			return func() bool { return random.IntN(2) == 0 }
		default: // a hole or two
			return func() bool { return random.IntN(steps/2+2) != 0 }
		}
		return func() bool {
			kept--
			return kept >= 0
		}
	}
}

// nodeCopies maps nodes to their deep copies.
type nodeCopies map[*node]*node

func (copies nodeCopies) of(n *node) *node {
	if n == nil || copies[n] != nil {
		return copies[n]
	}
	c := &node{mode: n.mode, modTime: n.modTime, content: n.content.clone()}
	copies[n] = c
	c.entries, c.durableEntries = copies.ofEntries(n.entries), copies.ofEntries(n.durableEntries)
	return c
}

func (copies nodeCopies) ofEntries(entries map[string]*node) map[string]*node {
	entries = maps.Clone(entries)
	for name, n := range entries {
		entries[name] = copies.of(n)
	}
	return entries
}
