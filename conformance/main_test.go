package conformance

import (
	"testing"

	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/conformance/internal/launch"
	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/hosts/server"
)

const dataDir = "/data"

func TestMain(m *testing.M) { launch.Main(m) }

func defaultSettings() core.Settings {
	settings := core.DefaultSettings()
	settings.DataDir = dataDir
	return settings
}

// serve runs Paddock in this process until the test ends, and returns its address.
func serve(t *testing.T, fs afero.Fs, settings core.Settings) string {
	t.Helper()
	s, err := server.Start(server.Options{Fs: fs, Listen: "127.0.0.1:0", Settings: settings})
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s.Addr()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
