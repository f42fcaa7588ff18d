package watch

import (
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/core/wire"
)

// A plainWatcher is the model: the modes, by path.
type plainWatcher map[string]Mode

func (w plainWatcher) remove(path string, modes Mode) {
	w[path] &^= modes
	if w[path] == 0 {
		delete(w, path)
	}
}

func (w plainWatcher) trigger(event wire.EventType, path string) (hears bool) {
	once := map[wire.EventType]Mode{
		wire.NodeCreated: Data, wire.NodeDataChanged: Data, wire.NodeDeleted: Data | Children, wire.NodeChildrenChanged: Children,
	}[event]
	hears = w[path]&(once|Persistent) != 0
	for top, modes := range w {
		covers := top == "/" || strings.HasPrefix(path+"/", top+"/")
		hears = hears || (covers && modes&Recursive != 0 && event != wire.NodeChildrenChanged)
	}
	w.remove(path, once)
	return hears
}

func TestManagerMatchesTheModel(t *testing.T) {
	paths := []string{"/", "/a", "/b", "/ab", "/a/b", "/a/b/c"}
	random, m := rand.New(rand.NewPCG(1, 2)), NewManager[int]()
	watchers, plain := []Watcher[int]{{Owner: 0}, {Owner: 1}, {Owner: 2}}, []plainWatcher{{}, {}, {}}
	for step := range 30_000 {
		i, path, modes := random.IntN(len(watchers)), paths[random.IntN(len(paths))], Mode(random.IntN(int(Any)+1))
		w := &watchers[i]
		switch roll := random.IntN(20); {
		case roll < 8:
			mode := Data << random.IntN(4)
			m.Add(w, []byte(path), mode)
			plain[i][path] |= mode
		case roll < 11:
			m.Remove(w, []byte(path), modes)
			plain[i].remove(path, modes)
		case roll == 11:
			m.RemoveAll(w)
			clear(plain[i])
		default:
			var got, want []int
			event := wire.NodeCreated + wire.EventType(random.IntN(4))
			m.Trigger(event, []byte(path), func(owner int) { got = append(got, owner) })
			for owner := range plain {
				if plain[owner].trigger(event, path) {
					want = append(want, owner)
				}
			}
			slices.Sort(got)
			if !slices.Equal(got, want) {
				t.Fatalf("step %d: %v heard %v of %s, want %v", step, got, event, path, want)
			}
		}
		if got := maps.Collect(w.All()); !maps.Equal(got, plain[i]) || m.Has(w, []byte(path), modes) != (plain[i][path]&modes != 0) {
			t.Fatalf("step %d: the watches are %v, want %v", step, got, plain[i])
		}
		if want := len(strings.Join(slices.Collect(maps.Keys(plain[i])), "")); w.PathBytes() != want {
			t.Fatalf("step %d: %d bytes of paths, want %d", step, w.PathBytes(), want)
		}
	}
	for i := range watchers {
		m.RemoveAll(&watchers[i])
	}
	if m.Count() != 0 || m.paths.Len() != 0 || len(m.recursive) != 0 {
		t.Errorf("with no watcher left, the manager holds %+v", m)
	}
}

func TestMemoryFollowsTheWatches(t *testing.T) {
	heap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	m, watchers := NewManager[int](), make([]Watcher[int], 50_000)
	before := heap()
	for i := range watchers {
		m.Add(&watchers[0], []byte("/"+strconv.Itoa(i)), Data)
		m.Add(&watchers[i], []byte("/shared"), Data)
	}
	for i := 1; i < len(watchers); i++ {
		m.Trigger(wire.NodeDeleted, []byte("/"+strconv.Itoa(i)), func(int) {})
		m.RemoveAll(&watchers[i])
	}
	if kept := heap() - before; kept > 100_000 || m.Count() != 2 {
		t.Errorf("%d watches keep %d bytes", m.Count(), kept)
	}
	runtime.KeepAlive(watchers)
}
