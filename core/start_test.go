package core_test

import (
	"strings"
	"testing"

	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/fsbackend/mem"
)

func TestEmptyDirectoryNeedsTheInitializeFile(t *testing.T) {
	const initialize = "/data/initialize"
	disk, settings := mem.New(), core.DefaultSettings()
	settings.DataDir, settings.CreateDatabase = "/data", false
	start := func(withFile bool) (fileStays bool, err error) {
		if withFile {
			if err := afero.WriteFile(disk, initialize, nil, 0o600); err != nil {
				t.Fatal(err)
			}
		}
		engine, err := core.Open(core.Options{Settings: settings, Fs: disk})
		if err == nil {
			err = engine.Close(core.Time{})
		}
		fileStays, _ = afero.Exists(disk, initialize)
		return fileStays, err
	}
	for range 2 {
		if _, err := start(false); err == nil || !strings.Contains(err.Error(), initialize) {
			t.Fatalf("an empty directory gave %v", err)
		}
	}
	for i, withFile := range []bool{true, false, true} {
		if stays, err := start(withFile); stays || err != nil {
			t.Errorf("start %d: the file stays: %v, error: %v", i, stays, err)
		}
	}
}
