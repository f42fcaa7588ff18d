//go:build compare

package zookeeper

import (
	"bytes"
	"encoding/binary"
	"hash/adler32"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/go-zookeeper/zk"

	"github.com/paddock-zk/paddock/conformance/internal/client"
	"github.com/paddock-zk/paddock/conformance/internal/goclient"
	"github.com/paddock-zk/paddock/conformance/internal/launch"
	"github.com/paddock-zk/paddock/conformance/internal/proto"
	"github.com/paddock-zk/paddock/conformance/internal/treedump"
	"github.com/paddock-zk/paddock/conformance/internal/workload"
	"github.com/paddock-zk/paddock/core/wire"
)

func TestSwapBack(t *testing.T) {
	t.Parallel()
	layouts := []struct {
		name     string
		settings []string
		logDir   bool
		loads    string // what the name of the snapshot that ZooKeeper starts from must match
	}{
		{"one long log", nil, false, `[0-9a-f]+`},
		{"plain", []string{"snapCount=400"}, false, `[0-9a-f]{3,}`},
		{"gz and dataLogDir", []string{"snapCount=400", "snapshot.compression.method=gz"}, true, `[0-9a-f]{3,}\.gz`},
		{"snappy", []string{"snapCount=400", "snapshot.compression.method=snappy"}, false, `[0-9a-f]{3,}\.snappy`},
	}
	endings := []struct {
		name string
		end  func(*launch.Server, testing.TB)
	}{
		{"SIGTERM", (*launch.Server).Stop},
		{"SIGKILL", func(s *launch.Server, _ testing.TB) { s.Kill() }},
	}
	for i, layout := range layouts {
		for j, ending := range endings {
			t.Run(layout.name+" "+ending.name, func(t *testing.T) {
				t.Parallel()
				zooKeepers := []launch.Program{launch.ZooKeeper39(t), launch.ZooKeeper38(t)}
				config := baseConfig().With(layout.settings...)
				if layout.logDir {
					config = config.With("dataLogDir=" + t.TempDir())
				}
				paddock := faultlessSubject(t).Start(t, config)
				writeAwkwardRecords(t, paddock.Addr)
				writers := newWriters(t, paddock.Addr)
				workload.Play(t, paddock.Addr, uint64(100+i*len(endings)+j), 1500)
				quiet := dump(t, paddock)
				writers.runUntil(t, func() { ending.end(paddock, t) })

				restarted := subject(t).Start(t, copyOf(t, paddock.Config))
				want := dump(t, restarted)
				restarted.Kill()
				expectTree(t, "Paddock after its restart, outside the load", settled(quiet), settled(want))
				writers.expectAcknowledged(t, want)

				for _, program := range zooKeepers {
					zooKeeper := program.Start(t, copyOf(t, paddock.Config))
					expectTree(t, program.Name, want, dump(t, zooKeeper))
					expectCleanLoad(t, zooKeeper)
					if !regexp.MustCompile(`(?m)Reading snapshot .*/snapshot\.` + layout.loads + `$`).MatchString(zooKeeper.Log(t)) {
						t.Errorf("%s read no snapshot.%s", program.Name, layout.loads)
					}
					zooKeeper.Kill()
				}
			})
		}
	}
}

// writeAwkwardRecords sends what the workload leaves out or seldom reaches, and ZooKeeper must still load.
func writeAwkwardRecords(t *testing.T, addr string) {
	t.Helper()
	c := client.Open(t, addr)
	kinds := proto.Request{Op: wire.OpMulti, Items: []proto.Request{proto.Create("/kinds", nil, wire.ModePersistent)}}
	for mode := wire.ModePersistent; mode.Valid(); mode++ {
		create := proto.Create("/kinds/"+string('a'+rune(mode)), []byte{}, mode)
		create.TTL = 1<<40 - 1
		kinds.Items = append(kinds.Items, create)
	}
	c.Must(t, kinds)
	c.Must(t, proto.Create("/large", make([]byte, 1<<20-100), wire.ModePersistent))
	c.Expect(t, wire.MarshallingError, proto.Request{Op: wire.OpSetData, Path: "/large", Cut: 1})
}

// TestZooKeeperChecksPaddocksDigests shows that the absence of a mismatch in the other tests means something.
func TestZooKeeperChecksPaddocksDigests(t *testing.T) {
	t.Parallel()
	zooKeepers := []launch.Program{launch.ZooKeeper39(t), launch.ZooKeeper38(t)}
	paddock := subject(t).Start(t, baseConfig())
	client.Open(t, paddock.Addr).Must(t, proto.Create("/node", []byte("genuine"), wire.ModePersistent))
	paddock.Kill()
	rewriteLog(t, filepath.Join(paddock.Config.DataDir, "version-2", "log.1"), "genuine", "altered")

	for _, program := range zooKeepers {
		zooKeeper := program.Start(t, copyOf(t, paddock.Config))
		if !strings.Contains(zooKeeper.Log(t), digestMismatch) || digestMismatches(t, zooKeeper) == "0" {
			t.Errorf("%s did not notice the altered data", program.Name)
		}
	}
}

// rewriteLog replaces text with as many other bytes, and keeps the checksums right.
func rewriteLog(t *testing.T, file, old, replacement string) {
	t.Helper()
	const fileHeader, checksum, length, endMark = 16, 8, 4, 1
	log, err := os.ReadFile(file)
	must(t, err)
	log = bytes.ReplaceAll(log, []byte(old), []byte(replacement))
	for record := log[fileHeader:]; binary.BigEndian.Uint32(record[checksum:]) != 0; {
		payload := record[checksum+length:][:binary.BigEndian.Uint32(record[checksum:])]
		binary.BigEndian.PutUint64(record, uint64(adler32.Checksum(payload)))
		record = record[checksum+length+len(payload)+endMark:]
	}
	must(t, os.WriteFile(file, log, 0o600))
}

func TestLiveSessionSurvivesSwapToPaddock(t *testing.T) {
	t.Parallel()
	for name, program := range map[string]func(testing.TB) launch.Program{"3.9.4": launch.ZooKeeper39, "3.8.0": launch.ZooKeeper38} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			paddock, zooKeeper := subject(t), program(t).Start(t, baseConfig())
			conn := goclient.Connect(t, zooKeeper.Addr)
			_, err := conn.Create("/member", []byte("alive"), zk.FlagEphemeral, zk.WorldACL(zk.PermAll))
			must(t, err)
			_, before, changed, err := conn.GetW("/member")
			must(t, err)

			zooKeeper.Stop(t)
			other := client.Open(t, paddock.Start(t, zooKeeper.Config).Addr)
			conn.AwaitHandshake(t)

			data, after, err := conn.Get("/member")
			must(t, err)
			if string(data) != "alive" || *after != *before || after.EphemeralOwner != conn.SessionID() {
				t.Fatalf("session %d reads %q %+v, and before the swap %+v", conn.SessionID(), data, after, before)
			}
			other.Must(t, proto.Request{Op: wire.OpSetData, Path: "/member", Version: wire.AnyVersion})
			goclient.Expect(t, changed, zk.EventNodeDataChanged)
			other.Must(t, proto.Request{Op: wire.OpExists, Path: "/member", Watch: true})
			conn.Close()
			if event, err := other.Receive(); err != nil || event.Event != wire.NodeDeleted {
				t.Errorf("closing the session gave %v, %v", event, err)
			}
		})
	}
}

// copyOf returns a config for a copy of a stopped server's files, since a start changes them.
func copyOf(t *testing.T, config launch.Config) launch.Config {
	t.Helper()
	copyDir := func(dir string) string {
		copied := t.TempDir()
		must(t, os.CopyFS(copied, os.DirFS(dir)))
		return copied
	}
	config.DataDir, config.Port = copyDir(config.DataDir), 0
	if logDir := config.Settings["dataLogDir"]; logDir != "" {
		config = config.With("dataLogDir=" + copyDir(logDir))
	}
	return config
}

func dump(t *testing.T, server *launch.Server) treedump.Tree {
	t.Helper()
	return treedump.Fetch(t, server.Addr, workload.SuperLogin)
}

// settled leaves out what may change across a stop: the load's nodes, and
// the usage of quotas, which a start counts afresh and by another rule.
func settled(tree treedump.Tree) treedump.Tree {
	tree = maps.Clone(tree)
	for p, node := range tree {
		if strings.HasPrefix(p, loadRoot+"/") {
			delete(tree, p)
		} else if path.Base(p) == "zookeeper_stats" {
			node.Data, node.Stat.DataLength = nil, 0
			tree[p] = node
		}
	}
	return tree
}

func expectTree(t *testing.T, server string, want, got treedump.Tree) {
	t.Helper()
	if diff := treedump.Diff(want, got); diff != "" {
		t.Errorf("%s: %s", server, diff)
	}
}

const digestMismatch = "Digests are not matching"

// expectCleanLoad looks for the faults that ZooKeeper logs and then passes over.
func expectCleanLoad(t *testing.T, zooKeeper *launch.Server) {
	t.Helper()
	faults := regexp.MustCompile(`(?m)^.*(\bERROR |` + digestMismatch + `|snapshot digest|problem reading snap).*$`)
	for _, line := range faults.FindAllString(zooKeeper.Log(t), -1) {
		if !strings.Contains(line, "Missing node for stat") { // the workload makes quotas without one
			t.Errorf("ZooKeeper logged %q", line)
			break
		}
	}
	if count := digestMismatches(t, zooKeeper); count != "0" {
		t.Errorf("ZooKeeper counts %q digest mismatches", count)
	}
}

func digestMismatches(t *testing.T, zooKeeper *launch.Server) string {
	t.Helper()
	return pairs(t, client.Ask(t, zooKeeper.Addr, "mntr"), "\t")["zk_digest_mismatches_count"]
}
