package config

import (
	"slices"
	"strings"
	"testing"

	"github.com/spf13/afero"
)

func TestObserverNeedsOnlyAddresses(t *testing.T) {
	fs := afero.NewMemMapFs()
	text := "dataDir=/data\nclientPort=2181\npaddock.observeZooKeeper=true\nserver.1=zk1:2888:3888\nserver.2=0.0.0.0:2888:3888\nserver.3=zk3:2888:3888:observer\nserver.4=zk4:2888:3888\n"
	for name, content := range map[string]string{"/zoo.cfg": text, "/data/myid": "9\n"} {
		if err := afero.WriteFile(fs, name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	want := []string{"zk1:2888", "zk4:2888"}
	for id, options := range map[int]Options{9: {File: "/zoo.cfg"}, defaultObserverID: {Observe: []string{"zk1:2888", " zk4:2888"}}} {
		cfg, err := Load(fs, options)
		if err != nil || cfg.Ensemble != nil || int(cfg.Observed.ID) != id || !slices.Equal(cfg.Observed.Addresses, want) {
			t.Errorf("%+v gave %+v, %v", options, cfg.Observed, err)
		}
	}
	for problem, options := range map[string]Options{
		"host and quorum port":    {Observe: []string{"zk1"}},
		"no ZooKeeper to observe": {Properties: []string{"paddock.observeZooKeeper=true"}},
		"needs a JAAS file":       {Observe: want, Properties: []string{"quorum.auth.enableSasl=true", "quorum.auth.learnerRequireSasl=true"}},
	} {
		if _, err := Load(fs, options); err == nil || !strings.Contains(err.Error(), problem) {
			t.Errorf("got %v, want %q", err, problem)
		}
	}
}
