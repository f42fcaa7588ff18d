package monitor

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestNamespacesAreBoundedAndADeleteFreesAPlace(t *testing.T) {
	var table NamespaceTable
	table.AddWrite([]byte("/lock-0000000007"), 1)
	for i := range 1000 {
		table.AddWrite(fmt.Appendf(nil, "/n%d/child", i), 1)
	}
	table.AddDelete([]byte("/n0"))
	table.AddRead([]byte("/late"), 7)
	all := table.All()
	if first, other := all[0], all[len(all)-1]; len(all) != 101 || first.Name != "late" || other.Name != "/other" || other.Writes.Count != 901 {
		t.Errorf("got %d, from %+v to %+v", len(all), first, other)
	}
}

func TestCountingByNamespaceAllocatesNothing(t *testing.T) {
	var table NamespaceTable
	var paths [][]byte
	for i := range 2 * maxNamespaces {
		paths = append(paths, fmt.Appendf(nil, "/a-name-too-long-for-a-buffer-on-the-stack-%d/x", i))
	}
	allocations := testing.AllocsPerRun(3, func() {
		var batch ReadBatch
		for _, path := range paths {
			table.AddWrite(path, 1)
			if full := batch.Add(path, 1); full {
				batch.Flush(&table)
			}
		}
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

// Collectors take a line for a name of these characters, white space and a value.
var mntrLine = regexp.MustCompile(`^zk_\w[\w.-]*\t[\w.-][ -~]*\n$`)

func FuzzNamespaceStaysText(f *testing.F) {
	for _, name := range []string{"my-app.v2", "a b", `x{y="z"} 1`, "a\nzk_server_state\tleader", "é\u202e", "\xff", strings.Repeat("é", 100)} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		var table NamespaceTable
		table.AddWrite([]byte("/"+name), 1)
		report := &Report{Namespaces: table.All()}
		for _, series := range report.AllSeries() {
			if !utf8.ValidString(series.Key) || len(series.Key) > maxNamespaceBytes {
				t.Errorf("the key is %q", series.Key)
			}
		}
		for line := range strings.Lines(string(AppendAnswer(nil, "mntr", &Report{Mode: "standalone", Namespaces: report.Namespaces}))) {
			if !mntrLine.MatchString(line) {
				t.Errorf("mntr has the line %q", line)
			}
		}
	})
}
