package tree

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// parentsFirst returns the paths of a random tree, in order of creation.
func parentsFirst(random *rand.Rand, count int) []string {
	paths := []string{""}
	for i := range count {
		recent := paths[max(0, len(paths)-1<<random.IntN(14)):]
		paths = append(paths, fmt.Sprint(recent[random.IntN(len(recent))], "/", i))
	}
	return paths
}

func load(paths []string) (*Tree, error) {
	loader := NewLoader()
	for _, path := range paths {
		if err := loader.AddNode([]byte(path), []byte(path), OpenACLID, Meta{}); err != nil {
			return nil, err
		}
	}
	return loader.Finish()
}

func TestLoaderTakesAnyOrderWithParentsFirst(t *testing.T) {
	for seed := range uint64(8) {
		random := rand.New(rand.NewPCG(seed, 0))
		created := parentsFirst(random, 1<<(seed+6))
		// A slash sorts before a digit, so this is depth first.
		for _, paths := range [][]string{created, slices.Sorted(slices.Values(created))} {
			tree, err := load(paths)
			if err != nil {
				t.Fatal(err)
			}
			var walked []string
			for n := range tree.Root().Subtree() {
				walked = append(walked, string(n.Path()))
				if found, ok := tree.Lookup(n.Path()); !ok || !bytes.Equal(found.Data(), n.Path()) {
					t.Fatalf("seed %d: %q cannot be looked up", seed, n.Path())
				}
				for name, child := range n.Children() {
					if string(child.Path()) != string(n.Path())+"/"+string(name) || bytes.Contains(name, []byte("/")) {
						t.Fatalf("seed %d: %q is under %q", seed, child.Path(), n.Path())
					}
				}
			}
			if !slices.Equal(slices.Sorted(slices.Values(walked)), slices.Sorted(slices.Values(paths))) {
				t.Fatalf("seed %d: the tree has %d of %d nodes", seed, len(walked), len(paths))
			}

			twice := append(slices.Clone(paths), paths[1+random.IntN(len(paths)-1)])
			if _, err := load(twice); err == nil || !strings.Contains(err.Error(), "appears twice") {
				t.Errorf("seed %d: a repeated node gave %v", seed, err)
			}
			if _, err := load(append(slices.Clone(paths), "/none/child")); err == nil || !strings.Contains(err.Error(), "has no parent") {
				t.Errorf("seed %d: an orphan gave %v", seed, err)
			}
		}
	}
}

func TestShareIsThePlainCRCAtEverySize(t *testing.T) {
	var d digester
	source, meta := rand.NewChaCha8([32]byte{}), Meta{Czxid: 1, Mzxid: -2, Version: 3, Owner: 4}
	var encodedMeta [metaBytes]byte
	putMeta(&encodedMeta, &meta)
	for size := range 2 * len(d.scratch) {
		content := make([]byte, size)
		_, _ = source.Read(content)
		cut := rand.New(source).IntN(size + 1)
		if got, want := d.share(content[:cut], content[cut:], &meta), crc32.ChecksumIEEE(append(content, encodedMeta[:]...)); uint32(got) != want {
			t.Fatalf("%d bytes cut at %d: got %#x, want %#x", size, cut, got, want)
		}
	}
}
