package mem

import "slices"

// maxJournal bounds the journal of a program that never syncs its directories.
// Beyond it the oldest change becomes durable, as it would on a real disk.
const maxJournal = 4096

// An entryChange is one atomic change to directories: it clears from and puts
// node at to. A creation has the zero from, and a removal the zero to.
type entryChange struct {
	from, to entry
	node     *node
}

func (c entryChange) apply(entriesOf func(dir *node) map[string]*node) {
	if c.from.dir != nil {
		delete(entriesOf(c.from.dir), c.from.name)
	}
	if c.to.dir != nil {
		entriesOf(c.to.dir)[c.to.name] = c.node
	}
}

func (c entryChange) makeVisible() { c.apply(func(d *node) map[string]*node { return d.entries }) }
func (c entryChange) makeDurable() {
	c.apply(func(d *node) map[string]*node { return d.durableEntries })
}

// keys lists what a change depends on. Changes that share a key become durable
// in order; otherwise a crash could leave a renamed file with two names or none.
// Moves of directories all share the zero key, so that they cannot form a loop.
func (c entryChange) keys() []entry {
	switch {
	case c.from.dir == nil:
		return []entry{c.to}
	case c.to.dir == nil:
		return []entry{c.from}
	case c.node.isDir() && c.from.dir != c.to.dir:
		return []entry{c.from, c.to, {}}
	}
	return []entry{c.from, c.to}
}

type keySet map[entry]bool

func (s keySet) add(c entryChange) {
	for _, key := range c.keys() {
		s[key] = true
	}
}

func (s keySet) overlaps(c entryChange) bool {
	return slices.ContainsFunc(c.keys(), func(key entry) bool { return s[key] })
}

// A journal holds the entry changes that are not yet durable, oldest first.
type journal []entryChange

func (j *journal) record(c entryChange) {
	c.makeVisible()
	if len(*j) == maxJournal {
		(*j)[0].makeDurable()
		(*j)[0] = entryChange{} // or it would keep a removed file in memory
		*j = (*j)[1:]
	}
	*j = append(*j, c)
}

// sync makes dir's changes durable, along with those that they depend on.
func (j *journal) sync(dir *node) {
	due, keys := make([]bool, len(*j)), keySet{}
	for i, c := range slices.Backward(*j) {
		if c.from.dir == dir || c.to.dir == dir || keys.overlaps(c) {
			due[i] = true
			keys.add(c)
		}
	}
	var rest journal
	for i, c := range *j {
		if due[i] {
			c.makeDurable()
		} else {
			rest = append(rest, c)
		}
	}
	*j = rest
}

// crash makes durable the changes that survive a power cut.
func (j journal) crash(policy crashPolicy) {
	survives, lost := policy(len(j)), keySet{}
	for _, c := range j {
		if survives() && !lost.overlaps(c) {
			c.makeDurable()
		} else {
			lost.add(c)
		}
	}
}
