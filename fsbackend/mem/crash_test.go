package mem_test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/fsbackend/mem"
)

// tree maps each file below root to its content, and each directory, with a
// final slash, to "".
func tree(filesystem afero.Fs, root string) map[string]string {
	found := map[string]string{}
	check(afero.Walk(filesystem, root, func(path string, info fs.FileInfo, err error) error {
		check(err)
		name := filepath.ToSlash(must(filepath.Rel(root, path)))
		if !info.IsDir() {
			found[name] = string(must(afero.ReadFile(filesystem, path)))
		} else if name != "." {
			found[name+"/"] = ""
		}
		return nil
	}))
	return found
}

const sector = 512

// sectors turns "ab" into a sector of a's and a sector of b's.
func sectors(letters string) (data []byte) {
	for _, letter := range []byte(letters) {
		data = append(data, bytes.Repeat([]byte{letter}, sector)...)
	}
	return data
}

// sketch draws a tree on one line. A sector of one letter is drawn as that
// letter in upper case, and a sector of zeros as a dot.
func sketch(m *mem.Fs) string {
	short := strings.NewReplacer(
		string(sectors("a")), "A", string(sectors("b")), "B", string(sectors("c")), "C",
		string(sectors("\x00")), ".", "\x00", "_")
	var parts []string
	found := tree(m, "/")
	for _, name := range slices.Sorted(maps.Keys(found)) {
		parts = append(parts, strings.Replace(name+"="+short.Replace(found[name]), "/=", "/", 1))
	}
	return strings.Join(parts, " ")
}

// Each story lists every state that a crash may leave: first the one with all
// that was unsynced lost, last the one with all of it kept.
var crashStories = map[string]struct {
	durable  map[string]string
	run      func(m *mem.Fs)
	outcomes []string
}{
	"an overwrite is torn at sectors": {
		map[string]string{"f": string(sectors("aaa"))},
		func(m *mem.Fs) { must(edit(m, "f").WriteAt(sectors("bc"), sector)) },
		[]string{"f=AAA", "f=ABA", "f=AAC", "f=ABC"},
	},
	"an append can leave a hole or a tail of zeros": {
		map[string]string{"f": string(sectors("a"))},
		func(m *mem.Fs) { must(edit(m, "f").WriteAt(sectors("bc"), sector)) },
		[]string{"f=A", "f=A.", "f=AB", "f=A..", "f=AB.", "f=A.C", "f=ABC"},
	},
	"a sector is found as of any write to it": {
		map[string]string{"f": "x---"},
		func(m *mem.Fs) {
			must(edit(m, "f").WriteAt([]byte("1"), 1))
			must(edit(m, "f").WriteAt([]byte("23"), 2))
		},
		[]string{"f=x---", "f=x1--", "f=x123"},
	},
	"a truncation is lost or kept whole": {
		map[string]string{"f": string(sectors("abc"))},
		func(m *mem.Fs) { check(edit(m, "f").Truncate(sector)) },
		[]string{"f=ABC", "f=A"},
	},
	"syncing a file does not sync its name": {
		nil,
		func(m *mem.Fs) { writeSynced(m, "f", "new") },
		[]string{"", "f=new"},
	},
	"syncing a directory does not sync its files": {
		nil,
		func(m *mem.Fs) {
			check(afero.WriteFile(m, "f", []byte("new"), 0o644))
			syncPath(m, "/")
		},
		[]string{"f=", "f=___", "f=new"},
	},
	"syncing a directory does not sync its own name": {
		nil,
		func(m *mem.Fs) {
			check(m.MkdirAll("d/e", 0o755))
			syncPath(m, "d")
		},
		[]string{"", "d/ d/e/"},
	},
	"unrelated names are reordered": {
		map[string]string{"a": "1"},
		func(m *mem.Fs) {
			writeSynced(m, "b", "2")
			check(m.Remove("a"))
		},
		[]string{"a=1", "a=1 b=2", "", "b=2"},
	},
	"a replacement is atomic": {
		map[string]string{"f": "old"},
		func(m *mem.Fs) {
			writeSynced(m, "tmp", "new")
			check(m.Rename("tmp", "f"))
		},
		[]string{"f=old", "f=old tmp=new", "f=new"},
	},
	"a move is atomic though one directory is synced": {
		map[string]string{"d/f": "1", "e/g": "2"},
		func(m *mem.Fs) {
			check(m.Rename("d/f", "d/h"), m.Rename("d/h", "e/h"), m.Rename("e/g", "e/f"))
			syncPath(m, "e")
		},
		[]string{"d/ e/ e/f=2 e/h=1"},
	},
	"directories that swap places are not lost in a loop": {
		map[string]string{"a/b/f": "1"},
		func(m *mem.Fs) { check(m.Rename("a/b", "b"), m.Rename("a", "b/a")) },
		[]string{"a/ a/b/ a/b/f=1", "a/ b/ b/f=1", "b/ b/a/ b/f=1"},
	},
}

func edit(m *mem.Fs, name string) afero.File { return must(m.OpenFile(name, os.O_RDWR, 0)) }

// durableFs returns a filesystem that holds the given files, fully synced.
func durableFs(files map[string]string) *mem.Fs {
	m := mem.New()
	for name, content := range files {
		check(m.MkdirAll(filepath.Dir(name), 0o755))
		writeSynced(m, name, content)
	}
	syncAll(m)
	return m
}

func syncAll(m *mem.Fs) {
	check(afero.Walk(m, "/", func(path string, _ fs.FileInfo, err error) error {
		syncPath(m, path)
		return err
	}))
}

func TestCrashOutcomes(t *testing.T) {
	for name, story := range crashStories {
		t.Run(name, func(t *testing.T) {
			m := durableFs(story.durable)
			story.run(m)
			seen := map[string]bool{}
			for seed := range uint64(300) {
				found := m.Clone().Crash(seed)
				outcome := sketch(found)
				seen[outcome] = true
				if again := sketch(m.Clone().Crash(seed)); again != outcome {
					t.Fatalf("seed %d gave %q and then %q", seed, outcome, again)
				}
				if again := sketch(found.CrashLosingAll()); again != outcome {
					t.Fatalf("seed %d gave %q, which a second crash changed to %q", seed, outcome, again)
				}
			}
			want := slices.Sorted(slices.Values(story.outcomes))
			if diff := cmp.Diff(want, slices.Sorted(maps.Keys(seen))); diff != "" {
				t.Errorf("outcomes (-want +got):\n%s", diff)
			}

			killed := m.Kill()
			if got, want := sketch(killed), story.outcomes[len(story.outcomes)-1]; got != want {
				t.Errorf("Kill left %q, want %q", got, want)
			}
			if got, want := sketch(killed.CrashLosingAll()), story.outcomes[0]; got != want {
				t.Errorf("Kill and then CrashLosingAll left %q, want %q", got, want)
			}
		})
	}
}

func TestSyncAfterALongUnsyncedHistory(t *testing.T) {
	m := durableFs(map[string]string{"f": string(sectors("abc"))})
	file := edit(m, "f")
	check(file.Truncate(sector), file.Truncate(100*sector))
	writeSynced(m, "early", "1")
	for range 5000 {
		must(file.WriteAt(sectors("c"), 99*sector))
		check(m.Mkdir("d", 0o755), m.Remove("d"))
	}
	check(file.Sync())
	syncPath(m, "/")
	if got, want := sketch(m.CrashLosingAll()), "early=1 f=A"+strings.Repeat(".", 98)+"C"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestBytesBeyondALostSizeStayLost(t *testing.T) {
	m := durableFs(map[string]string{"f": ""})
	must(edit(m, "f").Write(sectors("abc")))
	for seed := range uint64(100) {
		found := m.Clone().Crash(seed)
		size := must(found.Stat("f")).Size()
		check(edit(found, "f").Truncate(3 * sector))
		if grown := must(afero.ReadFile(found, "f"))[size:]; len(bytes.Trim(grown, "\x00")) > 0 {
			t.Fatalf("seed %d: growing the file from %d bytes brought data back", seed, size)
		}
	}
}

func TestCrashEndsTheOldFilesystem(t *testing.T) {
	for name, crash := range map[string]func(*mem.Fs) *mem.Fs{
		"Crash":          func(m *mem.Fs) *mem.Fs { return m.Crash(1) },
		"CrashLosingAll": (*mem.Fs).CrashLosingAll,
		"Kill":           (*mem.Fs).Kill,
	} {
		m := durableFs(map[string]string{"f": "kept"})
		file, dir, lock := edit(m, "f"), must(m.Open("/")), must(m.Lock("f"))
		found := crash(m)
		must(found.Lock("f"))
		for i, err := range []error{
			errOf(m.Create("f")), errOf(m.Stat("/")), errOf(m.Lock("g")), m.Mkdir("d", 0o755),
			m.MkdirAll("d", 0o755), m.Rename("f", "g"), m.Remove("f"), m.RemoveAll("/"),
			errOf(file.WriteString("lost")), errOf(file.Read(make([]byte, 1))), file.Truncate(0),
			file.Sync(), file.Close(), errOf(dir.Readdir(-1)), dir.Sync(), lock.Close(),
		} {
			if !errors.Is(err, mem.ErrCrashed) {
				t.Errorf("%s: call %d: got %v, want ErrCrashed", name, i, err)
			}
		}
		if got := sketch(found); got != "f=kept" {
			t.Errorf("%s left %q", name, got)
		}
	}
}

func TestCloneIsIndependent(t *testing.T) {
	m := durableFs(map[string]string{"d/f": "old"})
	must(edit(m, "d/f").WriteString("new"))
	check(m.Rename("d/f", "d/g"))
	must(m.Lock("d/g"))

	clone := m.Clone()
	must(clone.Lock("d/g"))
	must(edit(clone, "d/g").WriteString("N"))
	syncPath(clone, "d/g")
	syncPath(clone, "d")

	got := []string{sketch(m), sketch(m.CrashLosingAll()), sketch(clone.CrashLosingAll())}
	if want := []string{"d/ d/g=new", "d/ d/f=old", "d/ d/g=New"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func ExampleFs_CrashLosingAll() {
	filesystem := mem.New()
	dir, _ := filesystem.Open("/")
	log, _ := filesystem.Create("log.1")
	_ = dir.Sync()
	_, _ = log.WriteString("acknowledged")
	_ = log.Sync()
	_, _ = log.WriteString(", in flight")

	content, _ := afero.ReadFile(filesystem.CrashLosingAll(), "log.1")
	fmt.Println(string(content))
	// Output: acknowledged
}
