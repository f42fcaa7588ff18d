package recovery

import (
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/conformance/internal/treedump"
	"github.com/paddock-zk/paddock/core/store"
)

// TestDamageToAnyByte requires the whole tree or a refusal. The one exception is the
// last byte of a crashed server's last record, zeroed, which is just what a torn write leaves.
func TestDamageToAnyByte(t *testing.T) {
	t.Parallel()
	settings := defaultSettings()
	settings.SnapCount, settings.PreAllocKB = 14, 1
	killed := writeDirectory(t, settings, 4, func(files store.Listing, inLog int) bool { return len(files.Snapshots) < 2 || inLog < 1 })
	stopped := killed.clone()
	host := stopped.open(t)
	must(t, host.Engine.Close(host.Now))

	t.Run("killed", func(t *testing.T) { killed.sweep(t, true) })
	t.Run("stopped", func(t *testing.T) { stopped.sweep(t, false) })
	t.Run("as ZooKeeper writes", func(t *testing.T) {
		// Without syncing there are no batch marks. ZooKeeper has no side file either.
		settings.ForceSync = false
		d := writeDirectory(t, settings, 4, func(files store.Listing, inLog int) bool { return len(files.Snapshots) < 2 || inLog < 1 })
		must(t, d.fs.Remove(filepath.Join(d.dir().SnapshotDir, "paddock.state")))
		d.needingAllLogs(t).sweep(t, true)
	})
}

func (d directory) sweep(t *testing.T, crashed bool) {
	t.Parallel()
	const paddingTried = 64
	paths, err := afero.Glob(d.fs, filepath.Join(d.dir().LogDir, "*"))
	must(t, err)
	log := d.newestLog(t)
	final := last(d.records(t, log))
	var whole, refused int
	var losses []string
	for _, path := range paths {
		contents := d.read(t, path)
		if path == log.Path {
			contents = contents[:min(len(contents), final.end()+paddingTried)]
		}
		for offset, b := range contents {
			for _, damaged := range slices.Compact([]byte{b ^ 1<<(offset%8), 0}) {
				if damaged == b {
					continue
				}
				trial := d.patched(t, path, offset, damaged)
				switch tree, said, err := trial.start(); {
				case err != nil:
					expectText(t, err.Error(), path)
					refused++
				case reflect.DeepEqual(tree, d.want):
					whole++
				case strings.Contains(said, "dropping an interrupted write"):
					losses = append(losses, fmt.Sprint(path, offset, damaged))
				default:
					t.Fatalf("%s, offset %d set to %#x: %s", path, offset, damaged, treedump.Diff(d.want, tree))
				}
			}
		}
	}
	t.Logf("%d starts with the whole tree, %d refusals, %d losses", whole, refused, len(losses))
	var exception []string
	if crashed {
		exception = append(exception, fmt.Sprint(log.Path, final.end()-1, 0))
	}
	if !slices.Equal(losses, exception) || whole == 0 || refused == 0 {
		t.Errorf("lost writes at %q, want %q", losses, exception)
	}
}
