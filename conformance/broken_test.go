package conformance

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/fsbackend/fault"
	"github.com/paddock-zk/paddock/fsbackend/mem"
	"github.com/paddock-zk/paddock/hosts/server"
)

const brokenHostVariable = "PADDOCK_TEST_BROKEN_HOST"

// Each host has one fault, for which a part of the suite must fail with the given words.
var brokenHosts = map[string]struct {
	host       Host
	part, want string
}{
	"skips syncs": {withOptions(func(o *core.Options) { o.Fs = dropping(o.Fs, fault.SyncFile) }),
		"scripts//logs", "--- FAIL: TestBrokenHostsAreCaught/scripts/#00/logs/a_crash_loses_only"},
	"removes nothing": {Host{NewFs: func(*testing.T) (afero.Fs, string) { return dropping(mem.New(), fault.Remove), "/" }},
		"scripts//snapshots", "files => log.5"},
	"drops the entropy": {withOptions(func(o *core.Options) { o.Entropy = [32]byte{} }),
		"scripts//nodes", "the stream of replies differs"},
	"drops a setting": {withOptions(func(o *core.Options) { o.Settings.SnapshotCompression = "" }),
		"interchange/gzip", "the files are"},
	"writes other bytes": {withOptions(func(o *core.Options) { o.Settings.WriteSnapshotZxid = false }),
		"interchange/plain", "snapshot.0 differs"},
	"ticks late": {withEngine(func(e server.Engine) server.Engine { return lateTicker{e} }),
		"scripts//sessions", "b events => NodeDeleted /lock"},
	"forgets Sent": {withEngine(func(e server.Engine) server.Engine { return neverSent{e} }),
		"scripts//nodes", "outcomes, want 6"},
}

func withOptions(change func(*core.Options)) Host {
	return Host{Open: func(options core.Options) (server.Engine, error) {
		change(&options)
		return server.OpenNative(options)
	}}
}

func withEngine(wrap func(server.Engine) server.Engine) Host {
	return Host{Open: func(options core.Options) (server.Engine, error) {
		engine, err := server.OpenNative(options)
		return wrap(engine), err
	}}
}

func dropping(fs afero.Fs, kind fault.Kind) afero.Fs {
	var injector fault.Injector
	injector.FailFrom(1, fault.ErrDrop, kind)
	return injector.Wrap(fs)
}

type lateTicker struct{ server.Engine }

func (e lateTicker) Tick(now core.Time) int64 { return e.Engine.Tick(now) + 1 }

type neverSent struct{ server.Engine }

func (neverSent) Sent(core.ConnID, int, core.Time) {}

// Run reports to a testing.T, so its failures can be seen only from another process.
func TestBrokenHostsAreCaught(t *testing.T) {
	if name := os.Getenv(brokenHostVariable); name != "" {
		Run(t, brokenHosts[name].host)
		return
	}
	t.Parallel()
	for name, broken := range brokenHosts {
		command := exec.CommandContext(t.Context(), os.Args[0], "-test.run", "^"+t.Name()+"$/"+broken.part)
		command.Env = append(os.Environ(), brokenHostVariable+"="+name)
		if output, err := command.CombinedOutput(); err == nil || !strings.Contains(string(output), broken.want) {
			t.Errorf("a host that %s gave %v, want a failure with %q:\n%s", name, err, broken.want, output)
		}
	}
}
