package offline

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/adler32"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/core/inspect"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/hosts/server"
)

// A patient is a version-2 folder to damage. As Paddock wrote it, it has snapshot.0, then log.1
// and log.b with ten transactions each, and log.15 with ten more. Zxid n creates /n<n>.
type patient struct {
	*testing.T
	dataDir string
}

func writeHistory(t *testing.T) (dataDir string) {
	dataDir = t.TempDir()
	for first := 1; first < 30; first += 10 {
		running := serve(t, server.Options{Settings: settingsFor(dataDir)})
		conn := connect(t, running)
		for zxid := first + 1; zxid < first+10; zxid++ {
			create(t, conn, fmt.Sprintf("/n%02d", zxid), "data", 0)
		}
		must(t, running.Close())
		conn.Close()
	}
	return dataDir
}

func (p patient) path(name string) string { return filepath.Join(p.dataDir, "version-2", name) }

func (p patient) become(archive string) {
	must(p, os.RemoveAll(p.path("")))
	unpack(p, archive, p.dataDir)
}

func (p patient) remove(names ...string) {
	for _, name := range names {
		must(p, os.Remove(p.path(name)))
	}
}

func (p patient) truncate(name string, size int64) { must(p, os.Truncate(p.path(name), size)) }

// record changes the bytes of one record: checksum, length, payload and end marker.
func (p patient) record(zxid int, change func(record []byte)) {
	var e inspect.Entry
	must(p, json.Unmarshal([]byte(paddock(p, 0, "log", p.dataDir, "--json", "--from", fmt.Sprint(zxid), "--to", fmt.Sprint(zxid))), &e))
	editFile(p, e.File, func(b []byte) []byte {
		change(b[e.Offset:][:13+binary.BigEndian.Uint32(b[e.Offset+8:])])
		return b
	})
}

// forge changes a payload, and mends its checksum.
func (p patient) forge(zxid int, old, replacement string) {
	p.record(zxid, func(r []byte) {
		payload := r[12 : len(r)-1]
		copy(payload[bytes.LastIndex(payload, []byte(old)):], replacement)
		binary.BigEndian.PutUint64(r, uint64(adler32.Checksum(payload)))
	})
}

// ailments holds, for each heading of the page, ways to be refused. Each returns the zxid that a repair should keep.
var ailments = map[string][]func(p patient) int64{
	"A log is damaged": {
		func(p patient) int64 { p.record(15, func(r []byte) { r[50] ^= 1 }); return 14 },
		func(p patient) int64 { p.record(25, func(r []byte) { clear(r) }); return 24 },
		func(p patient) int64 { p.record(15, func(r []byte) { clear(r[8:12]) }); return 14 },
		func(p patient) int64 { p.record(15, func(r []byte) { r[9] = 0x7f }); return 14 },
		func(p patient) int64 { p.record(15, func(r []byte) { r[len(r)-1] = 1 }); return 14 },
		func(p patient) int64 {
			editFile(p, p.path("log.b"), func(b []byte) []byte { clear(b[:100]); return b })
			return 10
		},
		func(p patient) int64 { p.record(30, func(r []byte) { clear(r[20:]) }); return 29 },
		func(p patient) int64 { p.forge(15, "\x00\x00\x00\x04/n15", "\x00\x00\x7f"); return 14 },
		func(p patient) int64 { p.forge(15, "/n15", "/n14"); return 14 },
	},
	"A log is missing": {
		func(p patient) int64 { p.remove("log.b"); return 10 },
		func(p patient) int64 { p.remove("log.15"); return 20 },
		func(p patient) int64 { p.become("fuzzy"); p.remove("log.526"); return 0x525 },
		func(p patient) int64 {
			p.become("ensemble")
			p.remove("snapshot.10000007c", "snapshot.200000066", "snapshot.300000074", "log.200000068", "log.300000076")
			var e inspect.Entry
			must(p, json.Unmarshal([]byte(paddock(p, 0, "log", p.dataDir, "--json", "--from", "0x200000001", "--to", "0x200000001")), &e))
			contents, err := os.ReadFile(e.File)
			must(p, err)
			must(p, os.WriteFile(p.path("log.200000001"), slices.Concat(contents[:16], contents[e.Offset:]), 0o644))
			p.remove("log.10000007d")
			return 0x10000007c
		},
	},
	"A snapshot is damaged": {
		func(p patient) int64 {
			p.become("standalone")
			p.truncate("snapshot.1bf", 1000)
			p.remove("log.130", "log.1c1")
			return 0x12f
		},
		func(p patient) int64 {
			p.become("standalone")
			p.truncate("snapshot.1bf", 1000)
			p.remove("log.130")
			return 0x12f
		},
		func(p patient) int64 { p.truncate("snapshot.0", 100); p.remove("log.1"); return 0 },
	},
	"There is no snapshot": {
		func(p patient) int64 { p.remove("snapshot.0"); return 30 },
		func(p patient) int64 { p.remove("snapshot.0", "log.1"); return 0 },
	},
	"The tree differs from a digest": {
		func(p patient) int64 { p.forge(15, "data", "dada"); return 14 },
	},
	"Two logs disagree": {
		func(p patient) int64 {
			other := patient{p.T, p.TempDir()}
			unpack(p, "standalone", other.dataDir)
			contents, err := os.ReadFile(other.path("log.1"))
			must(p, err)
			must(p, os.WriteFile(p.path("log.19"), contents, 0o644))
			return 30
		},
	},
	"paddock.state is damaged": {
		func(p patient) int64 { p.truncate("paddock.state", 20); return 30 },
	},
}

func pageSection(t *testing.T, heading string) string {
	page, err := os.ReadFile("../../../docs/recovery.md")
	must(t, err)
	_, rest, _ := strings.Cut(strings.ReplaceAll(string(page), "\r", ""), "\n## "+heading+"\n")
	section, _, _ := strings.Cut(rest, "\n## ")
	return section
}

func (p patient) refusal() string {
	p.Helper()
	running, err := server.Start(server.Options{Settings: settingsFor(p.dataDir)})
	if err == nil {
		_ = running.Close()
		p.Fatal("the server started")
	}
	return err.Error()
}

func TestTheRecoveryPageLeadsFromEachRefusalToARunningServer(t *testing.T) {
	t.Parallel()
	sound := writeHistory(t)
	sections := strings.Split(pageSection(t, "Refusals"), "\n### ")[1:]
	if len(sections) != len(ailments) {
		t.Fatalf("the page has %d refusals, and this test %d", len(sections), len(ailments))
	}
	for _, section := range sections {
		heading, _, _ := strings.Cut(section, "\n")
		t.Run(heading, func(t *testing.T) {
			var refusals []string
			for _, steps := range regexp.MustCompile("(?s)```sh\n(.*?)\n```").FindAllStringSubmatch(section, -1) {
				for _, ailment := range ailments[heading] {
					p := patient{t, t.TempDir()}
					must(t, os.CopyFS(p.dataDir, os.DirFS(sound)))
					kept := ailment(p)
					refusals = append(refusals, p.refusal())
					p.follow(strings.Split(steps[1], "\n"), kept)
				}
			}
			quotes := regexp.MustCompile("(?m)^> (.*)$").FindAllStringSubmatch(section, -1)
			unquoted := slices.Clone(refusals)
			for _, quote := range quotes {
				pattern := regexp.MustCompile(strings.ReplaceAll(regexp.QuoteMeta(quote[1]), "…", ".*"))
				unquoted = slices.DeleteFunc(unquoted, pattern.MatchString)
				if !slices.ContainsFunc(refusals, pattern.MatchString) {
					t.Errorf("the page quotes %q, and the server said:\n%s", quote[1], strings.Join(refusals, "\n"))
				}
			}
			if len(unquoted) > 0 || len(refusals) == 0 {
				t.Errorf("of %d refusals, the page does not quote %q", len(refusals), unquoted)
			}
		})
	}
}

func (p patient) follow(steps []string, kept int64) {
	refusal, before := p.refusal(), fingerprint(p, p.dataDir)
	var report inspect.Report
	must(p, json.Unmarshal([]byte(paddock(p, exitRefused, "verify", p.dataDir, "--json")), &report))
	if report.Refusal != refusal {
		p.Errorf("verify says %q, and the server %q", report.Refusal, refusal)
	}
	var want string
	if strings.Contains(steps[0], "--inexact") {
		want = "/n30"
	} else if kept > 0 {
		want = paddock(p, 0, "dump", p.dataDir, "--json", "--at", fmt.Sprint(kept))
	}
	var plan string
	for i, step := range steps {
		args := strings.Fields(step)[1:]
		if args[0] == "repair" && report.Doubt != nil { // as the page says for a member's directory
			args = append(args, "--last-copy")
		}
		args[1] = p.dataDir
		if i == len(steps)-1 {
			plan = paddock(p, 0, args...)
		} else if code := execute(io.Discard, io.Discard, args...); code == exitFailed || fingerprint(p, p.dataDir) != before {
			p.Fatalf("%s failed, or changed the directory", step)
		}
	}
	if got := paddock(p, 0, "dump", p.dataDir, "--json"); !strings.Contains(got, want) || strings.Contains(plan, "NOTHING") != (kept == 0) {
		p.Errorf("after %q the tree is not that of zxid %#x:\n%s", refusal, kept, plan)
	}
	paddock(p, 0, "verify", p.dataDir)

	running := serve(p.T, server.Options{Settings: settingsFor(p.dataDir)})
	shake(p.T, running, wire.ConnectRequest{LastZxidSeen: 4<<32 + 1000})
	conn := connect(p.T, running)
	create(p.T, conn, "/recovered", "", 0)
	conn.Close()
	must(p, running.Close())
	paddock(p, 0, "dump", p.dataDir, "--path", "/recovered")
}

// A writtenFs finds a writer for every file.
type writtenFs struct{ afero.Fs }

func (writtenFs) FindWriter(string) (string, bool) { return "another process", true }

func TestTheRecoveryPageQuotesTheOtherReasons(t *testing.T) {
	t.Parallel()
	var refusals []string
	for _, ailment := range []func(p patient){
		func(p patient) { serve(t, server.Options{Settings: settingsFor(p.dataDir)}) },
		func(p patient) { must(t, os.WriteFile(p.path("paddock.state"), []byte(`{"version":99}`), 0o600)) },
		func(p patient) { must(t, os.MkdirAll(p.path("paddock.state.tmp/in-the-way"), 0o750)) },
	} {
		p := patient{t, t.TempDir()}
		p.become("snappy")
		ailment(p)
		refusals = append(refusals, p.refusal())
	}
	split := settingsFor(t.TempDir())
	split.DataLogDir = t.TempDir()
	unpack(t, "snappy", split.DataDir)
	_, err := server.Start(server.Options{Settings: split})
	_, tooDeep := server.Start(server.Options{Settings: settingsFor(filepath.Join(split.DataDir, "version-2"))})
	_, beingWritten := server.Start(server.Options{Settings: settingsFor(split.DataDir), Fs: writtenFs{afero.NewOsFs()}})
	empty := settingsFor(t.TempDir())
	empty.CreateDatabase = false
	_, noData := server.Start(server.Options{Settings: empty})
	said := strings.Join(append(refusals, fmt.Sprint(errors.Join(err, tooDeep, beingWritten, noData))), "\n")

	rows := regexp.MustCompile("(?m)^\\| `(.*?)` \\|").FindAllStringSubmatch(pageSection(t, "Other reasons not to start"), -1)
	for _, row := range rows {
		if !strings.Contains(said, row[1]) {
			t.Errorf("the page quotes %q, and the server said:\n%s", row[1], said)
		}
	}
	if len(rows) == 0 {
		t.Error("the page has no such table")
	}
}
