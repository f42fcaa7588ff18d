package core_test

import (
	"fmt"
	"math"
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

func TestSettingsAreHeldToTheirBounds(t *testing.T) {
	defaults := core.DefaultSettings()
	defaults.DataDir, defaults.MinSessionTimeoutMs = "/data", 1
	for i, setting := range defaults.All() {
		for _, tag := range []string{"min", "max", "raise"} {
			if text, given := setting.Tag.Lookup(tag); given && text != fmt.Sprint(setting.Number(tag, -1)) {
				t.Errorf("%s has a malformed %s", setting.Key, tag)
			}
		}
		if !setting.Value.CanInt() {
			continue
		}
		least, most := setting.Bounds()
		for value, allowed := range map[int64]bool{least - 1: least == math.MinInt64, most + 1: most == math.MaxInt64} {
			s := defaults
			s.All()[i].Value.SetInt(value)
			if err := s.Check(); !allowed && (err == nil || !strings.HasPrefix(err.Error(), setting.Key+" is ")) {
				t.Errorf("%s=%d gave %v", setting.Key, value, err)
			}
		}
	}
}
