package tree

import (
	"bytes"
	"slices"

	"github.com/paddock-zk/paddock/core/acl"
	"github.com/paddock-zk/paddock/core/internal/fifo"
)

// maxIdleEntries is the most entries that a draft keeps for reuse while nothing is pending.
const maxIdleEntries = 1 << 15

// A Draft is the tree as it will be once all prepared transactions are applied.
// Writes are checked against it, while reads see only the tree. It holds an
// Entry for each path that such a transaction has looked at.
type Draft struct {
	tree    *Tree
	entries []*Entry // by id; entries[0] is unused
	free    []*Entry
	index   index
	touched fifo.Queue[touch] // in zxid order

	at     Stamp // of the transaction being prepared
	digest digester
	undo   []undo
	before uint64 // the digest when that transaction began

	// ephemerals holds, by session, the drafted nodes that have that owner.
	ephemerals map[int64]map[*Entry]struct{}
}

// An Entry is the drafted state of one path. Callers only read it.
type Entry struct {
	State
	id       uint32
	path     []byte
	hash     uint64
	lastZxid int64 // of the last transaction to look at it
}

// State is what a write needs to know of a node.
type State struct {
	Exists   bool
	Meta     Meta
	DataSize int
	ACL      *acl.List
	checksum checksum
	drafted  bool // made by Create, rather than found in the tree
}

type touch struct {
	zxid int64
	id   uint32
}

type undo struct {
	entry *Entry
	state State
}

// NewDraft returns a draft of t with nothing pending.
func NewDraft(t *Tree) *Draft {
	return &Draft{tree: t, entries: []*Entry{nil}, ephemerals: map[int64]map[*Entry]struct{}{}}
}

// Begin starts on the next transaction.
func (d *Draft) Begin(at Stamp) {
	if d.touched.Len() == 0 {
		d.digest.sum = d.tree.Digest()
	}
	d.at, d.before, d.undo = at, d.digest.sum, d.undo[:0]
}

// Rollback undoes all changes since Begin.
func (d *Draft) Rollback() {
	for _, u := range d.undo {
		d.setState(u.entry, u.state)
	}
	d.digest.sum = d.before
}

// Retire forgets the transactions up to zxid, which the tree now holds.
func (d *Draft) Retire(zxid int64) {
	for d.touched.Len() > 0 && d.touched.Front().zxid <= zxid {
		t := d.touched.Pop()
		if e := d.entries[t.id]; e.lastZxid == t.zxid {
			d.index.remove(e.hash, e.id)
			d.setState(e, State{})
			if cap(e.path) > slabLimit {
				e.path = nil
			}
			d.free = append(d.free, e)
		}
	}
	if d.touched.Len() == 0 && len(d.entries) > maxIdleEntries {
		d.entries, d.free, d.undo = []*Entry{nil}, nil, nil
		d.touched, d.ephemerals = fifo.Queue[touch]{}, map[int64]map[*Entry]struct{}{}
	}
}

// Digest returns the digest that the tree will have.
func (d *Draft) Digest() uint64 { return d.digest.sum }

// Get returns the entry for a path, whether or not a node is there.
func (d *Draft) Get(path []byte) *Entry {
	path = storedPath(path)
	hash := d.tree.hash(path)
	e := d.find(path, hash)
	if e == nil {
		e = d.addEntry(path, hash)
	}
	if e.lastZxid != d.at.Zxid {
		e.lastZxid = d.at.Zxid
		d.touched.Push(touch{d.at.Zxid, e.id})
		d.undo = append(d.undo, undo{e, e.State})
	}
	return e
}

// Peek returns the entry for a path that a pending transaction has looked at, or nil.
func (d *Draft) Peek(path []byte) *Entry {
	path = storedPath(path)
	return d.find(path, d.tree.hash(path))
}

func (d *Draft) find(path []byte, hash uint64) *Entry {
	for id := range d.index.candidates(hash) {
		if e := d.entries[id]; bytes.Equal(e.path, path) {
			return e
		}
	}
	return nil
}

func (d *Draft) addEntry(path []byte, hash uint64) *Entry {
	var e *Entry
	if last := len(d.free) - 1; last >= 0 {
		e, d.free = d.free[last], d.free[:last]
	} else {
		e = &Entry{id: uint32(len(d.entries))}
		d.entries = append(d.entries, e)
	}
	e.path, e.hash, e.lastZxid = append(e.path[:0], path...), hash, 0
	if n, ok := d.tree.find(path, hash); ok {
		e.Exists, e.DataSize, e.ACL, e.checksum = true, n.rec.dataSize(), n.ACL(), n.rec.checksum
		n.readMeta(&e.Meta)
	}
	d.index.insert(hash, e.id)
	return e
}

// setState is the only place where a drafted entry's owner changes.
func (d *Draft) setState(e *Entry, state State) {
	if session := e.Meta.Owner.Session(); session != 0 && e.drafted {
		delete(d.ephemerals[session], e)
		if len(d.ephemerals[session]) == 0 {
			delete(d.ephemerals, session)
		}
	}
	e.State = state
	if session := e.Meta.Owner.Session(); session != 0 && e.drafted {
		if d.ephemerals[session] == nil {
			d.ephemerals[session] = map[*Entry]struct{}{}
		}
		d.ephemerals[session][e] = struct{}{}
	}
}

// Create drafts a new child of parent at e.
func (d *Draft) Create(parent, e *Entry, data, list []byte, owner Owner) {
	old := parent.Meta
	parent.Meta.NumChildren++
	parent.Meta.childCreated(old.Cversion+1, d.at.Zxid)
	d.digest.updateMeta(&parent.checksum, parent.path, &old, &parent.Meta)
	d.setState(e, State{true, newMeta(owner, d.at), len(data), d.tree.acls.Parse(list), 0, true})
	d.rehash(e, data)
}

// Delete drafts the removal of e from parent.
func (d *Draft) Delete(parent, e *Entry) {
	old := parent.Meta
	parent.Meta.NumChildren--
	parent.Meta.childDeleted(d.at.Zxid)
	d.digest.updateMeta(&parent.checksum, parent.path, &old, &parent.Meta)
	d.digest.set(&e.checksum, 0)
	d.setState(e, State{})
}

// SetData drafts new data, and the next version.
func (d *Draft) SetData(e *Entry, data []byte) {
	e.Meta.dataSet(NextVersion(e.Meta.Version), d.at)
	e.DataSize = len(data)
	d.rehash(e, data)
}

// SetACL drafts a new list, and the next aversion.
func (d *Draft) SetACL(e *Entry, list []byte) {
	old := e.Meta
	e.Meta.Aversion, e.ACL = NextVersion(old.Aversion), d.tree.acls.Parse(list)
	d.digest.updateMeta(&e.checksum, e.path, &old, &e.Meta)
}

// Ephemerals returns copies of the paths of the nodes that a session will have, sorted.
func (d *Draft) Ephemerals(session int64) [][]byte {
	paths := slices.DeleteFunc(d.tree.Ephemerals(session), func(path []byte) bool {
		e := d.Peek(path)
		return e != nil && (e.drafted || !e.Exists)
	})
	for e := range d.ephemerals[session] {
		paths = append(paths, bytes.Clone(e.path))
	}
	slices.SortFunc(paths, bytes.Compare)
	return paths
}

func (d *Draft) rehash(e *Entry, data []byte) {
	d.digest.update(&e.checksum, e.path, data, &e.Meta)
}
