package config

import (
	"slices"
	"strings"
	"testing"
)

func TestDifferencesNameWhatZooKeeperWouldIgnore(t *testing.T) {
	const prometheus = "metricsProvider.className=" + prometheusProvider + "\n"
	for _, test := range []struct {
		file    string
		options Options
		part    string
		listed  bool
	}{
		{"", flags("skipACL=yes"), "-D: skipACL takes effect", true},
		{"", flags("zookeeper.skipACL=yes"), "skipACL", false},
		{"skipACL=no", flags("skipACL=yes"), "skipACL", false},
		{"", flags("jute.maxbuffer=100", "paddock.purgeAfterSnapshot=true"), "takes effect", false},
		{"jute.maxbuffer=100", flags(), "zoo.cfg:3: jute.maxbuffer takes effect", true},
		{"metricsProvider.httpPort=7000", flags(), "metrics port opens at :7000", true},
		{prometheus + "metricsProvider.httpPort=7000", flags(), "metrics port opens", false},
	} {
		differences := mustLoad(t, minimal+test.file, test.options).Differences
		if slices.ContainsFunc(differences, func(line string) bool { return strings.Contains(line, test.part) }) != test.listed {
			t.Errorf("%+v: got %q", test, differences)
		}
	}
}
