package offline

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/core/store"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/fsbackend/disk"
	"github.com/paddock-zk/paddock/hosts/internal/show"
)

const noonMs = 1_772_366_400_000

func minute(n int64) string { return show.Time(noonMs + n*60_000) }

// memberDir writes three epochs, each in its own log: a marker, and writes at minutes 10e and 10e+2. The last is not committed.
func memberDir(t *testing.T) (dataDir string, dir store.Dir) {
	dataDir = t.TempDir()
	dir = store.NewDir(disk.New(), dataDir, "")
	for epoch := int64(1); epoch <= 3; epoch++ {
		s, err := store.Open(storeOptions(dir))
		must(t, err)
		s.Append(txn.NewMarker(txn.Header{Zxid: epoch<<32 + 1, Time: 0, Cxid: 0}).Append(nil))
		for i := range int64(2) {
			write := txn.Txn{
				Header:  txn.Header{Session: 7, Zxid: epoch<<32 + 2 + i, Time: noonMs + (10*epoch+2*i)*60_000, Type: wire.OpSetData},
				Changes: []txn.Change{{Type: wire.OpSetData, Path: []byte("/"), Data: fmt.Appendf(nil, "write %d.%d", epoch, i), Version: int32(2*epoch + i - 1)}},
			}
			s.Append(write.Append(nil))
		}
		must(t, s.WriteBatch(s.NextBatch()))
		s.Abandon()
	}
	commit(t, dir, 3<<32+2)
	must(t, dir.WriteSmallFile(store.CurrentEpochName, []byte("3"), false))
	must(t, dir.WriteSmallFile(store.AcceptedEpochName, []byte("3"), false))
	return dataDir, dir
}

func storeOptions(dir store.Dir) store.Options {
	return store.Options{Dir: dir, CreateDirs: true, PreAllocBytes: 4096, SnapCount: 1000, Random: rand.New(rand.NewPCG(1, 1)), Logger: slog.New(slog.DiscardHandler)}
}

func commit(t *testing.T, dir store.Dir, zxid int64) {
	must(t, dir.WriteSmallFile(store.MemberFileName, store.EncodeMemberRecord(map[string]int64{"committedZxid": zxid}), true))
}

// both returns the results and the notes of a command that must end with that code.
func both(t *testing.T, want int, args ...string) string {
	t.Helper()
	var output strings.Builder
	if code := execute(&output, &output, args...); code != want {
		t.Fatalf("paddock %q exited with %d, want %d\n%s", args, code, want, &output)
	}
	return output.String()
}

func wantAll(t *testing.T, output string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(output, part) {
			t.Errorf("no %q in:\n%s", part, output)
		}
	}
}

func TestCommandsSayWhenAMembersTailIsInDoubt(t *testing.T) {
	dataDir, dir := memberDir(t)
	commands := func() [][]string {
		return [][]string{{"verify"}, {"log"}, {"dump"}, {"du"}, {"diff", dataDir}, {"restore", "--to", t.TempDir()}}
	}
	for _, args := range commands() {
		wantAll(t, both(t, 0, append(args, dataDir)...), "after zxid 0x300000002, up to 0x300000003, is not known to be committed")
	}
	commit(t, dir, 3<<32+3)
	for _, args := range commands() {
		if output := both(t, 0, append(args, dataDir)...); strings.Contains(output, "not known") || strings.Contains(output, "1970") {
			t.Errorf("%s gives:\n%s", args[0], output)
		}
	}
	must(t, os.Remove(dir.MemberPath()))
	wantAll(t, both(t, 0, "verify", dataDir), "the end of its log, up to zxid 0x300000003, is not known to be committed")
}

func TestMarkersAndTimes(t *testing.T) {
	dataDir, _ := memberDir(t)
	wantAll(t, paddock(t, 0, "log", dataDir), "0x200000001  -                         server  marker: a new leader begins its epoch\n")
	for _, c := range []struct {
		flags []string
		want  string
	}{
		{[]string{"--type", "marker"}, "0x100000001 0x200000001 0x300000001 "},
		{[]string{"--type", "error"}, ""},
		{[]string{"--to", minute(5)}, ""},
		{[]string{"--to", minute(11)}, "0x100000002 "},
		{[]string{"--from", minute(21), "--to", minute(31)}, "0x200000003 0x300000001 0x300000002 "},
	} {
		got := ""
		for line := range strings.Lines(paddock(t, 0, append([]string{"log", dataDir}, c.flags...)...)) {
			got += strings.Fields(line)[0] + " "
		}
		if got != c.want {
			t.Errorf("log %v gives %q, want %q", c.flags, got, c.want)
		}
	}
	for at, want := range map[int64]string{11: "write 1.0", 15: "write 1.1", 21: "write 2.0", 29: "write 2.1", 40: "write 3.1"} {
		wantAll(t, paddock(t, 0, "dump", dataDir, "--at", minute(at)), want)
	}
	wantAll(t, both(t, exitRefused, "dump", dataDir, "--at", minute(5)), "the oldest transaction kept, 0x100000002, is later")
}

func TestRepairOfAMemberNeedsLastCopy(t *testing.T) {
	for name, plan := range map[string]string{"log.200000001": "4 transactions (3 writes)", store.MemberFileName: "It loses no transaction"} {
		dataDir, dir := memberDir(t)
		editFile(t, filepath.Join(dir.SnapshotDir, name), func(b []byte) []byte {
			return []byte(strings.NewReplacer("write 2.0", "WRITE 2.0", "committed", "COMMITTED").Replace(string(b)))
		})
		wantAll(t, both(t, exitRefused, "verify", dataDir), name, "damaged", "REFUSED")
		before := fingerprint(t, dataDir)
		wantAll(t, both(t, exitRefused, "repair", dataDir), plan, "refill", "--last-copy --apply")
		wantAll(t, both(t, exitRefused, "repair", dataDir, "--apply"), "\nTo lose nothing", "refill", "--last-copy --apply")
		wantAll(t, both(t, exitRefused, "repair", dataDir, "--last-copy"), "--last-copy --apply")
		if fingerprint(t, dataDir) != before {
			t.Errorf("with %s damaged, the directory was changed", name)
		}

		wantAll(t, both(t, 0, "repair", dataDir, "--last-copy", "--apply"), "start them all")
		paddock(t, 0, "verify", dataDir)
		if kept, _ := filepath.Glob(filepath.Join(dir.SnapshotDir, "paddock.originals.*", "*Epoch")); dir.IsMember() || len(kept) != 2 {
			t.Errorf("the member's files have not moved to the originals, which have %q", kept)
		}
	}
}
