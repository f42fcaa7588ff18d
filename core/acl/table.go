package acl

import "iter"

// A Ref names a List in a Table.
type Ref uint32

const (
	// OpenRef is the Open list, which every Table holds for good.
	OpenRef Ref = iota
	// UnknownRef stands for a list that a snapshot cites but lacks. It grants nothing.
	UnknownRef
	firstStoredRef
)

// A Table holds each distinct list once, for as long as some node uses it.
type Table struct {
	slots      []slot
	free       []Ref
	byEncoding map[string]Ref
}

type slot struct {
	list  *List
	users int
}

// NewTable returns a table that holds only the Open list.
func NewTable() *Table {
	return &Table{
		slots:      []slot{OpenRef: {list: parse([]byte(Open))}, UnknownRef: {list: &List{}}},
		byEncoding: map[string]Ref{},
	}
}

// nullVector is how very old logs ask for the Open list.
const nullVector = "\xff\xff\xff\xff"

func (t *Table) find(encoded []byte) (Ref, bool) {
	if string(encoded) == Open || string(encoded) == nullVector {
		return OpenRef, true
	}
	ref, ok := t.byEncoding[string(encoded)]
	return ref, ok
}

// Parse returns the list for an encoding, without storing it.
func (t *Table) Parse(encoded []byte) *List {
	if ref, ok := t.find(encoded); ok {
		return t.Get(ref)
	}
	return parse(encoded)
}

// Acquire adds a user of the encoded list, storing it if it is new.
func (t *Table) Acquire(encoded []byte) Ref {
	ref, ok := t.find(encoded)
	if !ok {
		if last := len(t.free) - 1; last >= 0 {
			ref, t.free = t.free[last], t.free[:last]
		} else {
			ref, t.slots = Ref(len(t.slots)), append(t.slots, slot{})
		}
		list := parse(encoded)
		t.slots[ref].list, t.byEncoding[list.encoded] = list, ref
	}
	t.Retain(ref)
	return ref
}

// Retain adds a user of a stored list.
func (t *Table) Retain(ref Ref) { t.slots[ref].users++ }

// Release removes a user, and with the last one the list.
func (t *Table) Release(ref Ref) {
	s := &t.slots[ref]
	if s.users--; s.users == 0 && ref >= firstStoredRef {
		delete(t.byEncoding, s.list.encoded)
		s.list, t.free = nil, append(t.free, ref)
	}
}

// Get returns a stored list.
func (t *Table) Get(ref Ref) *List { return t.slots[ref].list }

// Users returns the number of nodes that use a list.
func (t *Table) Users(ref Ref) int { return t.slots[ref].users }

// Len returns the number of lists that All yields.
func (t *Table) Len() int { return len(t.byEncoding) }

// All yields the stored lists other than Open, in the order of their refs.
func (t *Table) All() iter.Seq2[Ref, *List] {
	return func(yield func(Ref, *List) bool) {
		for ref := firstStoredRef; int(ref) < len(t.slots); ref++ {
			if list := t.Get(ref); list != nil && !yield(ref, list) {
				return
			}
		}
	}
}
