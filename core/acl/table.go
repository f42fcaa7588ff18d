package acl

import (
	"iter"

	"github.com/paddock-zk/paddock/core/internal/shrink"
	"github.com/paddock-zk/paddock/core/internal/slab"
)

// A Ref names a List in a Table.
type Ref uint32

const (
	// OpenRef is the Open list, which every Table always holds.
	OpenRef Ref = iota
	// UnknownRef stands for a list that a snapshot refers to but lacks. It grants nothing.
	UnknownRef
	firstStoredRef
)

// A Table holds each distinct list once, for as long as some node uses it.
type Table struct {
	slots      slab.Pool[*[slabSlots]slot]
	byEncoding shrink.Map[string, Ref]
}

// A list never moves, since nodes hold its Ref. Slabs are small, so that one list keeps little memory in use.
const (
	slabShift = 6
	slabSlots = 1 << slabShift
)

type slot struct {
	list  *List
	users int
}

// NewTable returns a table that holds only the Open list.
func NewTable() *Table {
	t := &Table{slots: slab.NewPool(slabShift, func() *[slabSlots]slot { return new([slabSlots]slot) })}
	t.store(parse([]byte(Open))) // OpenRef
	t.store(&List{})             // UnknownRef
	return t
}

func (t *Table) slot(ref Ref) *slot { return &t.slots.Slab(uint32(ref / slabSlots))[ref%slabSlots] }

func (t *Table) store(list *List) Ref {
	ref := Ref(t.slots.Alloc())
	t.slot(ref).list = list
	return ref
}

// nullVector is how very old logs ask for the Open list.
const nullVector = "\xff\xff\xff\xff"

func (t *Table) find(encoded []byte) (Ref, bool) {
	if string(encoded) == Open || string(encoded) == nullVector {
		return OpenRef, true
	}
	return shrink.GetBytes(&t.byEncoding, encoded)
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
		list := parse(encoded)
		ref = t.store(list)
		t.byEncoding.Set(list.encoded, ref)
	}
	t.Retain(ref)
	return ref
}

// Retain adds a user of a stored list.
func (t *Table) Retain(ref Ref) { t.slot(ref).users++ }

// Release removes a user, and with the last one the list.
func (t *Table) Release(ref Ref) {
	s := t.slot(ref)
	s.users--
	if s.users == 0 && ref >= firstStoredRef {
		t.byEncoding.Delete(s.list.encoded)
		s.list = nil
		t.slots.Free(uint32(ref))
	}
}

// Get returns a stored list.
func (t *Table) Get(ref Ref) *List { return t.slot(ref).list }

// Users returns the number of nodes that use a list.
func (t *Table) Users(ref Ref) int { return t.slot(ref).users }

// Len returns the number of lists that All yields.
func (t *Table) Len() int { return t.byEncoding.Len() }

// All yields the stored lists other than Open, in the order of their refs.
func (t *Table) All() iter.Seq2[Ref, *List] {
	return func(yield func(Ref, *List) bool) {
		for ref, ok := t.slots.Next(uint32(firstStoredRef)); ok; ref, ok = t.slots.Next(ref + 1) {
			if !yield(Ref(ref), t.Get(Ref(ref))) {
				return
			}
		}
	}
}
