package monitor

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
)

const (
	// Clients choose the names, so both their number and their length are bounded.
	maxNamespaces     = 100
	maxNamespaceBytes = 128
	// OtherNamespaces stands for all that have no figures of their own. No real name has a slash.
	OtherNamespaces = "/other"
)

// A Namespace is a child of the root and all below it, with the sizes in bytes of the reads and writes there.
type Namespace struct {
	Name          string
	Reads, Writes Summary
}

// A NamespaceTable counts by namespace. Counting in one that it knows allocates nothing.
type NamespaceTable struct {
	byName map[string]*Namespace
	other  Namespace
	last   *Namespace // saves the look-up, since one namespace is usually the busy one
}

// namespaceOf returns nothing for the root.
func namespaceOf(path []byte) []byte {
	if len(path) == 0 {
		return nil
	}
	if end := bytes.IndexByte(path[1:], '/'); end >= 0 {
		return path[1 : 1+end]
	}
	return path[1:]
}

// isSequential spots the counter that ends a sequential node's name. Each such node would be a new series.
func isSequential(name []byte) bool {
	const digits = 10
	return len(name)-len(bytes.TrimRight(name, "0123456789")) >= digits && name[len(name)-digits] == '0'
}

func (t *NamespaceTable) find(name []byte) *Namespace {
	if t.last != nil && t.last.Name == string(name) {
		return t.last
	}
	found := t.byName[string(name)]
	if found == nil {
		if len(t.byName) >= maxNamespaces || len(name) > maxNamespaceBytes || isSequential(name) || Printable(string(name)) != string(name) {
			return &t.other
		}
		if t.byName == nil {
			t.byName = map[string]*Namespace{}
		}
		found = &Namespace{Name: string(name)}
		t.byName[found.Name] = found
	}
	t.last = found
	return found
}

// AddRead counts a read of a node that exists.
func (t *NamespaceTable) AddRead(path []byte, size int) {
	if name := namespaceOf(path); len(name) > 0 {
		t.find(name).Reads.Add(int64(size))
	}
}

// AddWrite counts a create or a setData.
func (t *NamespaceTable) AddWrite(path []byte, dataSize int) {
	if name := namespaceOf(path); len(name) > 0 {
		t.find(name).Writes.Add(int64(len(path) + dataSize))
	}
}

// AddDelete counts a delete. That of a whole namespace frees its place, so that short-lived ones do not fill the table.
func (t *NamespaceTable) AddDelete(path []byte) {
	if name := namespaceOf(path); len(name) == len(path)-1 {
		delete(t.byName, string(name))
		t.last = nil
	} else {
		t.AddWrite(path, 0)
	}
}

// All returns a copy of the figures, in order of name.
func (t *NamespaceTable) All() (all []Namespace) {
	for _, namespace := range t.byName {
		all = append(all, *namespace)
	}
	slices.SortFunc(all, func(a, b Namespace) int { return cmp.Compare(a.Name, b.Name) })
	if t.other != (Namespace{}) {
		all = append(all, Namespace{OtherNamespaces, t.other.Reads, t.other.Writes})
	}
	return all
}

// A ReadBatch sums up reads apart from the table, for a caller that must take a lock to reach that. It keeps the paths.
type ReadBatch struct {
	count   int
	entries [4]struct {
		name  []byte
		sizes Summary
	}
}

// Add is NamespaceTable.AddRead. If it reports that the batch is full, Flush must come next.
func (b *ReadBatch) Add(path []byte, size int) (full bool) {
	name := namespaceOf(path)
	if len(name) == 0 {
		return false
	}
	for i := range b.count {
		if bytes.Equal(b.entries[i].name, name) {
			b.entries[i].sizes.Add(int64(size))
			return false
		}
	}
	b.entries[b.count].name = name
	b.entries[b.count].sizes.Add(int64(size))
	b.count++
	return b.count == len(b.entries)
}

// Flush moves the batch's reads to a table.
func (b *ReadBatch) Flush(t *NamespaceTable) {
	for i := range b.count {
		t.find(b.entries[i].name).Reads.Merge(b.entries[i].sizes)
		b.entries[i].sizes = Summary{}
	}
	b.count = 0
}

// inMetricName escapes what would end a name in mntr. Telegraf gives up on the whole answer at one line that it cannot read.
func inMetricName(key string) string {
	var name []byte
	for _, b := range []byte(key) {
		if lower := b | 0x20; 'a' <= lower && lower <= 'z' || '0' <= b && b <= '9' || b == '_' || b == '-' || b == '.' {
			name = append(name, b)
		} else {
			name = fmt.Appendf(name, "_%02X", b)
		}
	}
	return string(name)
}
