package mem_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"path"
	"slices"
	"testing"

	"github.com/spf13/afero"
)

// randomData is sometimes all zeros, which the filesystem does not store.
func randomData(random *rand.Rand, maxSize int) []byte {
	data := make([]byte, 1+random.IntN(maxSize))
	if random.IntN(5) > 0 {
		for i := range data {
			data[i] = byte(random.Uint32())
		}
	}
	return data
}

// fileModel knows, for each byte, every value it has had since the last sync.
type fileModel struct {
	live, synced []byte
	smallest     int
	largest      int
	held         [20_000][256]bool
}

func (f *fileModel) resize(size int) {
	for i := size; i < len(f.live); i++ {
		f.held[i][0] = true
	}
	f.live = append(f.live, make([]byte, max(size-len(f.live), 0))...)[:size]
	f.smallest, f.largest = min(f.smallest, size), max(f.largest, size)
}

func (f *fileModel) writeAt(data []byte, offset int) {
	f.resize(max(len(f.live), offset+len(data)))
	copy(f.live[offset:], data)
	for i, b := range data {
		f.held[offset+i][b] = true
	}
}

func (f *fileModel) sync() {
	*f = fileModel{live: f.live, synced: slices.Clone(f.live), smallest: len(f.live), largest: len(f.live)}
}

func (f *fileModel) allows(found []byte) bool {
	for i, b := range found {
		wasSynced := i < len(f.synced) && b == f.synced[i] || i >= len(f.synced) && b == 0
		if !wasSynced && !f.held[i][b] {
			return false
		}
	}
	return f.smallest <= len(found) && len(found) <= f.largest
}

func TestCrashKeepsSyncedBytesAndInventsNone(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		m, model := durableFs(map[string]string{"f": ""}), new(fileModel)
		file := edit(m, "f")
		for round := range 5 {
			steps, maxWrite := random.IntN(8), 6000
			if round == 2 {
				steps, maxWrite = 900+random.IntN(200), 100 // about where the history is merged
			}
			for range steps {
				offset := random.IntN(14_000)
				if random.IntN(steps/2+2) == 0 {
					check(file.Truncate(int64(offset)))
					model.resize(offset)
				} else {
					data := randomData(random, maxWrite)
					must(file.WriteAt(data, int64(offset)))
					model.writeAt(data, offset)
				}
			}
			for range 10 {
				if !model.allows(must(afero.ReadFile(m.Clone().Crash(random.Uint64()), "f"))) {
					t.Fatalf("seed %d, round %d: a crash left bytes that the file never held", seed, round)
				}
			}
			if !bytes.Equal(must(afero.ReadFile(m.Clone().CrashLosingAll(), "f")), model.synced) {
				t.Fatalf("seed %d, round %d: losing all did not give the synced bytes", seed, round)
			}
			check(file.Sync())
			model.sync()
		}
	}
}

func TestCrashKeepsSyncedNamesAndRenamesAtomically(t *testing.T) {
	dirs := []string{"d", "e"}
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		randomName := func() string { return fmt.Sprint(dirs[random.IntN(2)], "/", random.IntN(4)) }
		// Each file's content is unique, and so identifies it under any name.
		live := map[string]string{"d/0": "first", "e/0": "second"}
		m := durableFs(live)
		settled := map[string]bool{} // names unchanged since their directory was synced
		safe := map[string]bool{}    // files that have had a synced name, and still exist
		for step := range 30 {
			name, target := randomName(), randomName()
			switch id := live[name]; {
			case random.IntN(6) == 0:
				syncPath(m, path.Dir(name))
				for i := range 4 {
					sibling := fmt.Sprint(path.Dir(name), "/", i)
					settled[sibling], safe[live[sibling]] = true, live[sibling] != ""
				}
			case id == "":
				live[name], settled[name] = fmt.Sprint("file ", step), false
				writeSynced(m, name, live[name])
			case name == target || random.IntN(4) == 0:
				check(m.Remove(name))
				live[name], settled[name], safe[id] = "", false, false
			default:
				check(m.Rename(name, target))
				safe[live[target]], settled[name], settled[target] = false, false, false
				live[name], live[target] = "", id
			}

			found := tree(m.Clone().Crash(random.Uint64()), "/")
			names := map[string]int{}
			for _, id := range found {
				names[id]++
				if id != "" && names[id] > 1 {
					t.Fatalf("seed %d, step %d: %q has two names in %q", seed, step, id, found)
				}
			}
			for id, isSafe := range safe {
				if isSafe && names[id] == 0 {
					t.Fatalf("seed %d, step %d: %q is missing from %q", seed, step, id, found)
				}
			}
			for name, isSettled := range settled {
				if isSettled && found[name] != live[name] {
					t.Fatalf("seed %d, step %d: %s is %q, but was synced as %q", seed, step, name, found[name], live[name])
				}
			}
		}
	}
}
