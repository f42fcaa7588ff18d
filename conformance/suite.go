package conformance

import (
	"embed"
	"errors"
	"io/fs"
	"path"
	"reflect"
	"strings"
	"testing"

	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/conformance/internal/launch"
	"github.com/paddock-zk/paddock/conformance/internal/script"
	"github.com/paddock-zk/paddock/conformance/internal/treedump"
	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/fsbackend/disk"
	"github.com/paddock-zk/paddock/fsbackend/mem"
	"github.com/paddock-zk/paddock/hosts/server"
)

//go:embed scripts/*.txt
var scriptFiles embed.FS

// interchangeFile has the one script that is played with each compression, and whose directory each host opens.
const interchangeFile = "scripts/interchange.txt"

// A Host is a way to open an engine on a filesystem. The zero Host is the native engine in memory.
type Host struct {
	// Name labels its subtests.
	Name string
	// NewFs returns a filesystem and an empty directory in it. Nil is Memory.
	NewFs func(t *testing.T) (filesystem afero.Fs, dir string)
	// Open opens an engine. Nil is server.OpenNative. A host that cannot use
	// options.Fs sets NewFs to Disk, and finds real paths in options.Settings.
	Open func(options core.Options) (server.Engine, error)
}

// Memory is a Host's NewFs for package mem, the one filesystem on which a crash loses what is not synced.
func Memory(*testing.T) (filesystem afero.Fs, dir string) { return mem.New(), "/" }

// Disk is a Host's NewFs for a temporary directory on the real disk.
func Disk(t *testing.T) (filesystem afero.Fs, dir string) { return disk.New(), t.TempDir() }

func (h Host) in(t *testing.T) script.Host {
	if h.NewFs == nil {
		h.NewFs = Memory
	}
	if h.Open == nil {
		h.Open = server.OpenNative
	}
	return script.Host{Open: h.Open, NewDir: func() *script.Dir {
		filesystem, dir := h.NewFs(t)
		return &script.Dir{Fs: filesystem, Path: dir}
	}}
}

// Run tests each host with the whole suite. It must pass every script, with the same
// replies and files, to the byte, as the native engine in memory. With each snapshot
// compression it must also serve the directories that the other hosts wrote.
//
// Hosts run in parallel with each other, and each has one engine open at a time.
func Run(t *testing.T, host Host, others ...Host) {
	hosts := append([]Host{host}, others...)
	t.Run("scripts", func(t *testing.T) {
		for _, host := range hosts {
			t.Run(host.Name, func(t *testing.T) {
				t.Parallel()
				eachScript(t, func(*script.Script) bool { return true }, func(t *testing.T, s *script.Script) {
					_, err := s.Play(host.in(t))
					check(t, err)
				})
			})
		}
	})
	for name, method := range map[string]string{"plain": "", "gzip": "gz", "snappy": "snappy"} {
		t.Run("interchange/"+name, func(t *testing.T) {
			interchange(t, parseScripts(t, interchangeFile)[0].With(func(s *core.Settings) { s.SnapshotCompression = method }), hosts)
		})
	}
}

func interchange(t *testing.T, s *script.Script, hosts []Host) {
	for _, writer := range hosts {
		t.Run(writer.Name, func(t *testing.T) {
			files, err := s.Play(writer.in(t))
			check(t, err)
			want, err := script.Reference().Tree(files)
			check(t, err)
			for _, reader := range hosts {
				t.Run("opened by "+reader.Name, func(t *testing.T) {
					t.Parallel()
					got, err := reader.in(t).Tree(files)
					check(t, err)
					if !reflect.DeepEqual(want, got) { // Diff is slow on large nodes
						t.Error(treedump.Diff(want, got))
					}
				})
			}
		})
	}
}

// RunWire plays the scripts that need no control of the settings, clock or disk against the
// server at addr, a host:port. Each works under a new child of the root, and then deletes it.
func RunWire(t *testing.T, addr string) {
	eachScript(t, func(s *script.Script) bool { return !s.NeedsEngine }, func(t *testing.T, s *script.Script) {
		failure, cleanup := s.PlayOverTCP(addr)
		if errors.Is(failure, script.ErrNoTTL) && cleanup == nil {
			launch.Missing(t, script.ErrNoTTL.Error())
		}
		check(t, errors.Join(failure, cleanup))
	})
}

// eachScript makes a subtest named file/script for each script that is wanted.
func eachScript(t *testing.T, wanted func(*script.Script) bool, test func(*testing.T, *script.Script)) {
	files, err := fs.Glob(scriptFiles, "scripts/*.txt")
	check(t, err)
	for _, file := range files {
		for _, s := range parseScripts(t, file) {
			if file != interchangeFile && wanted(s) {
				t.Run(strings.TrimSuffix(path.Base(file), ".txt")+"/"+s.Name, func(t *testing.T) { test(t, s) })
			}
		}
	}
}

func parseScripts(t *testing.T, file string) []*script.Script {
	text, err := scriptFiles.ReadFile(file)
	check(t, err)
	scripts, err := script.Parse(file, string(text))
	check(t, err)
	return scripts
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
