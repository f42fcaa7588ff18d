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
	start := func(withFile bool, member *core.MemberOptions) (fileStays bool, err error) {
		if withFile {
			if err := afero.WriteFile(disk, initialize, nil, 0o600); err != nil {
				t.Fatal(err)
			}
		}
		engine, err := core.Open(core.Options{Settings: settings, Fs: disk, Member: member})
		if err == nil {
			err = engine.Close(core.Time{})
		}
		fileStays, _ = afero.Exists(disk, initialize)
		return fileStays, err
	}
	for range 2 {
		if _, err := start(false, nil); err == nil || !strings.Contains(err.Error(), initialize) {
			t.Fatalf("an empty directory gave %v", err)
		}
	}
	for i, withFile := range []bool{true, false, true} {
		if stays, err := start(withFile, nil); stays || err != nil {
			t.Errorf("start %d: the file stays: %v, error: %v", i, stays, err)
		}
	}
	disk = mem.New()
	for _, withFile := range []bool{false, true} {
		if stays, err := start(withFile, &core.MemberOptions{ServerID: 1}); stays != withFile || err != nil {
			t.Errorf("a member: the file stays: %v, error: %v", stays, err)
		}
	}
}
