package store

import (
	"slices"
	"unicode/utf8"

	"github.com/paddock-zk/paddock/core/tree"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/zpath"
)

// narrowCharsets are ASCII and Latin-1, by their highest character. Java writes "?" for what they lack.
var narrowCharsets = [...]rune{0x7f, 0xff}

// A skew is what each of narrowCharsets adds to a digest.
type skew [len(narrowCharsets)]uint64

// A charsetSkew follows the digest as ZooKeeper computes it under LANG=C and the
// like, since it hashes paths in the JVM's charset. It costs nothing until a digest differs.
type charsetSkew struct {
	tree   *tree.Tree
	byPath map[string]skew // for the paths that are not ASCII
	total  skew
}

// explains reports whether some charset gives a digest that is offBy above the tree's.
func (s *charsetSkew) explains(offBy uint64) bool {
	if offBy != 0 && s.byPath == nil {
		s.byPath = map[string]skew{}
		for n := range s.tree.Root().Subtree() {
			s.refresh(n.Path())
		}
	}
	return offBy == 0 || slices.Contains(s.total[:], offBy)
}

// update follows a transaction that has been applied.
func (s *charsetSkew) update(t *txn.Txn) {
	if s.byPath == nil {
		return
	}
	refreshWithParent := func(path []byte) {
		parent, _, _ := zpath.Split(path)
		s.refresh(path)
		s.refresh(parent)
	}
	for i := range t.Changes {
		refreshWithParent(t.Changes[i].Path)
	}
	for _, path := range t.Ephemerals {
		refreshWithParent(path)
	}
	if t.Unlisted {
		for path := range s.byPath {
			s.refresh([]byte(path))
		}
	}
}

func (s *charsetSkew) refresh(path []byte) {
	if utf8.RuneCount(path) == len(path) {
		return
	}
	var now skew
	before := s.byPath[string(path)]
	if n, exists := s.tree.Lookup(path); exists {
		for i, highest := range narrowCharsets {
			narrowed := func(path []byte, owner tree.Owner) ([]byte, tree.Owner) { return narrow(path, highest), owner }
			now[i] = s.tree.DigestIf(slices.Values([]tree.Node{n}), narrowed) - s.tree.Digest()
		}
		s.byPath[string(path)] = now
	} else {
		delete(s.byPath, string(path))
	}
	for i := range s.total {
		s.total[i] += now[i] - before[i]
	}
}

func narrow(path []byte, highest rune) (encoded []byte) {
	for _, r := range string(path) {
		if r > highest {
			r = '?'
		}
		encoded = append(encoded, byte(r))
	}
	return encoded
}
