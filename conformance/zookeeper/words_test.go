//go:build compare

package zookeeper

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/paddock-zk/paddock/conformance/internal/client"
	"github.com/paddock-zk/paddock/conformance/internal/launch"
	"github.com/paddock-zk/paddock/conformance/internal/proto"
	"github.com/paddock-zk/paddock/core/wire"
)

func TestFourLetterWords(t *testing.T) {
	t.Parallel()
	reference, paddock := startBoth(t, baseConfig())
	populate(t, reference.Addr)
	populate(t, paddock.Addr)

	for _, c := range []struct {
		word  string
		forms []func(string) string // each must be the same for both answers
	}{
		{"ruok", forms(verbatim)},
		{"isro", forms(verbatim)},
		{"wchs", forms(verbatim)},
		{"crst", forms(verbatim)},
		{"gtmk", forms(verbatim)},
		{"stmk\x00\x00\x00\x00\x00\x00\x00\x02", forms(verbatim)},
		{"gtmk", forms(verbatim)},
		{"srvr", forms(shape, lines("Zxid:", "Mode:", "Node count:"))},
		{"stat", forms(shape, lines("Zxid:", "Mode:", "Node count:"))},
		{"conf", forms(shape, lines("tickTime=", "maxClientCnxns=", "minSessionTimeout=", "maxSessionTimeout=", "serverId="))},
		{"dirs", forms(shape)},
		{"hash", forms(shape)},
		{"cons", forms(lineShapes)},
		{"dump", forms(lineShapes)},
		{"wchc", forms(lineShapes)},
		{"wchp", forms(lineShapes)},
		{"mntr", forms(lines("zk_server_state\t", "zk_znode_count\t", "zk_watch_count\t", "zk_ephemerals_count\t",
			"zk_approximate_data_size\t", "zk_global_sessions\t", "zk_sum_one_read_per_namespace\t", "zk_sum_one_write_per_namespace\t",
			"zk_sum_node_children_watch_count\t", "zk_watch_bytes\t"))},
		{"srst", forms(verbatim)},
	} {
		t.Run(c.word[:4], func(t *testing.T) {
			want, got := client.Ask(t, reference.Addr, c.word), client.Ask(t, paddock.Addr, c.word)
			for _, form := range c.forms {
				if form(want) == "" {
					t.Errorf("nothing to compare in ZooKeeper's answer:\n%s", want)
				}
				if diff := cmp.Diff(form(want), form(got)); diff != "" {
					t.Errorf("-ZooKeeper +Paddock:\n%s", diff)
				}
			}
		})
	}

	t.Run("mntr keys", func(t *testing.T) {
		want := pairs(t, client.Ask(t, reference.Addr, "mntr"), "\t")
		for key, value := range pairs(t, client.Ask(t, paddock.Addr, "mntr"), "\t") {
			if key == "zk_version" || strings.HasPrefix(key, "zk_paddock_") || strings.Contains(key, "_2Fother_") {
				continue
			}
			if wanted, known := want[key]; !known || shape(wanted) != shape(value) {
				t.Errorf("%s is %q, and in ZooKeeper %q", key, value, wanted)
			}
		}
	})

	t.Run("envi", func(t *testing.T) {
		want, got := environment(t, reference), environment(t, paddock)
		for key := range got {
			if _, known := want[key]; !known && !strings.HasPrefix(key, "paddock.") {
				t.Errorf("ZooKeeper has no key %q", key)
			}
		}
		if version := got["zookeeper.version"]; !strings.HasPrefix(version, "3.9.4-") {
			t.Errorf("zookeeper.version is %q", version)
		}
	})
}

func TestFourLetterWordWhitelist(t *testing.T) {
	t.Parallel()
	reference, paddock := startBoth(t, baseConfig().With("4lw.commands.whitelist=ruok , wchs"))
	for _, word := range []string{"ruok", "wchs", "srvr", "mntr", "isro", "dump"} {
		if diff := cmp.Diff(shape(client.Ask(t, reference.Addr, word)), shape(client.Ask(t, paddock.Addr, word))); diff != "" {
			t.Errorf("%s (-ZooKeeper +Paddock):\n%s", word, diff)
		}
	}
}

// populate gives every word something to report, including a zxid at which ZooKeeper keeps a digest.
func populate(t *testing.T, addr string) {
	t.Helper()
	for _, path := range []string{"/one", "/two"} {
		c := client.Open(t, addr)
		c.Must(t, proto.Create(path, []byte("data"), wire.ModeEphemeral))
		c.Must(t, proto.Request{Op: wire.OpGetData, Path: "/one", Watch: true})
		c.Must(t, proto.Request{Op: wire.OpGetChildren, Path: "/", Watch: true})
		c.Must(t, proto.Request{Op: wire.OpAddWatch, Path: path + "/below", Kind: wire.AddWatchPersistent})
		for range 70 {
			c.Must(t, proto.Create("/item-", []byte("data"), wire.ModePersistentSequential))
		}
	}
}

func forms(list ...func(string) string) []func(string) string { return list }

func verbatim(answer string) string { return answer }

// variable matches what may differ between two servers. The first match at a place wins.
var variable = regexp.MustCompile(strings.Join([]string{
	`3\.9\.4-\S+, built on .*`,
	`\w{3} \w{3} \d\d \d\d:\d\d:\d\d \S+ \d{4}`,
	`=/\S*`, // a directory
	`0x[0-9a-f]+`,
	`-?\d+(\.\d+)?`,
}, "|"))

// shape blanks out numbers, dates and directories.
func shape(answer string) string { return variable.ReplaceAllString(answer, "#") }

// lineShapes is for answers whose lines come in no set order or number.
func lineShapes(answer string) string {
	return strings.Join(slices.Compact(slices.Sorted(strings.Lines(shape(answer)))), "")
}

// lines keeps the lines with these beginnings, in this order.
func lines(prefixes ...string) func(string) string {
	return func(answer string) string {
		var kept string
		for _, prefix := range prefixes {
			kept += regexp.MustCompile(`(?m)^` + prefix + `.*\n`).FindString(answer)
		}
		return kept
	}
}

func pairs(t *testing.T, answer, separator string) map[string]string {
	t.Helper()
	values := map[string]string{}
	for line := range strings.Lines(answer) {
		key, value, found := strings.Cut(strings.TrimSuffix(line, "\n"), separator)
		if !found {
			t.Errorf("the line %q has no %q", line, separator)
		}
		values[key] = value
	}
	return values
}

func environment(t *testing.T, server *launch.Server) map[string]string {
	t.Helper()
	answer, found := strings.CutPrefix(client.Ask(t, server.Addr, "envi"), "Environment:\n")
	if !found {
		t.Errorf("no heading in %q", answer)
	}
	return pairs(t, answer, "=")
}
