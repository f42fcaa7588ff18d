package recovery

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/adler32"
	"io/fs"
	"log/slog"
	"path/filepath"
	"reflect"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/pkg/errors"
	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/conformance/internal/archive"
	"github.com/paddock-zk/paddock/conformance/internal/client"
	"github.com/paddock-zk/paddock/conformance/internal/direct"
	"github.com/paddock-zk/paddock/conformance/internal/proto"
	"github.com/paddock-zk/paddock/conformance/internal/treedump"
	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/store"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/fsbackend/mem"
)

func TestMain(m *testing.M) {
	debug.SetGCPercent(300) // thousands of short-lived servers
	m.Run()
}

// A directory is one that a killed server left, with the tree that it had acknowledged.
type directory struct {
	fs       *mem.Fs
	settings core.Settings
	want     treedump.Tree
}

func defaultSettings() core.Settings {
	settings := core.DefaultSettings()
	settings.DataDir = "/data"
	return settings
}

// writeDirectory has Paddock write batches of three transactions, for as long as more says, and kills it.
func writeDirectory(t *testing.T, settings core.Settings, valueSize int, more func(store.Listing, int) bool) directory {
	t.Helper()
	d := directory{fs: mem.New(), settings: settings}
	conn := join(t, d.open(t))
	for i, inLog := 0, 0; more(d.list(t), inLog); i++ {
		node, value, logs := fmt.Sprint("/n", i), bytes.Repeat([]byte{byte('a' + i%26)}, valueSize), len(d.list(t).Logs)
		last := proto.Create(node+"/é", nil, wire.ModeEphemeral)
		if i%2 == 1 {
			last = proto.Request{Op: wire.OpDelete, Path: fmt.Sprint("/n", i-1, "/é"), Version: wire.AnyVersion}
		}
		do(t, conn, proto.Create(node, nil, wire.ModePersistent), last, proto.Request{Op: wire.OpSetData, Path: node, Data: value})
		inLog++
		if len(d.list(t).Logs) > logs || d.newestLog(t).Zxid <= d.newestSnapshot(t).Zxid {
			inLog = 0
		}
	}
	var err error
	d.want, err = treedump.Walk(conn.Do)
	must(t, err)
	d.fs = d.fs.Kill()
	return d
}

// paddockDirectory has five snapshots, and after them a log of many batches.
func paddockDirectory(t *testing.T, logDir, compression string) directory {
	t.Helper()
	settings := defaultSettings()
	settings.DataLogDir, settings.SnapshotCompression, settings.SnapCount, settings.PreAllocKB = logDir, compression, 100, 32
	return writeDirectory(t, settings, 500, func(files store.Listing, inLog int) bool { return len(files.Snapshots) < 5 || inLog < 14 })
}

func zooKeeperDirectory(t *testing.T, name string) directory {
	t.Helper()
	d := directory{fs: mem.New(), settings: defaultSettings()}
	d.want = archive.Archive("../testdata/"+name+".tar.gz").Unpack(t, d.fs, d.settings.DataDir)
	return d
}

func forPaddocksDirectories(t *testing.T, test func(*testing.T, directory)) {
	t.Helper()
	t.Run("Paddock", func(t *testing.T) { test(t, paddockDirectory(t, "", "")) })
	t.Run("Paddock with dataLogDir", func(t *testing.T) { test(t, paddockDirectory(t, "/logs", "gz")) })
}

func forAllDirectories(t *testing.T, test func(*testing.T, directory)) {
	t.Helper()
	t.Parallel()
	forPaddocksDirectories(t, test)
	for _, a := range archive.List(t, "../testdata") {
		t.Run("ZooKeeper "+a.Name(), func(t *testing.T) { test(t, zooKeeperDirectory(t, a.Name())) })
	}
}

func (d directory) clone() directory {
	d.fs = d.fs.Clone()
	return d
}

// sync makes all of the directory survive a power cut.
func (d directory) sync(t *testing.T) {
	t.Helper()
	must(t, afero.Walk(d.fs, "/", func(path string, _ fs.FileInfo, _ error) error {
		file, err := d.fs.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		return file.Sync()
	}))
}

func (d directory) dir() store.Dir {
	return store.NewDir(d.fs, d.settings.DataDir, d.settings.DataLogDir)
}

func (d directory) list(t *testing.T) store.Listing {
	t.Helper()
	files, err := d.dir().List()
	must(t, err)
	return files
}

func (d directory) newestLog(t *testing.T) store.File      { return last(d.list(t).Logs) }
func (d directory) newestSnapshot(t *testing.T) store.File { return last(d.list(t).Snapshots) }
func (d directory) lastZxid(t *testing.T) int64            { return last(d.records(t, d.newestLog(t))).zxid() }

func (d directory) logPath(zxid int64) string {
	return filepath.Join(d.dir().LogDir, store.LogName(zxid))
}

func (d directory) read(t *testing.T, path string) []byte {
	t.Helper()
	contents, err := afero.ReadFile(d.fs, path)
	must(t, err)
	return contents
}

func (d directory) write(t *testing.T, path string, contents []byte) {
	t.Helper()
	must(t, afero.WriteFile(d.fs, path, contents, 0o644))
}

// patched returns a copy in which a file has other bytes at an offset.
func (d directory) patched(t *testing.T, path string, offset int, patch ...byte) directory {
	t.Helper()
	d = d.clone()
	contents := d.read(t, path)
	contents = append(contents, make([]byte, max(offset+len(patch)-len(contents), 0))...)
	copy(contents[offset:], patch)
	d.write(t, path, contents)
	return d
}

func (d directory) flipped(t *testing.T, path string, offset int) directory {
	t.Helper()
	return d.patched(t, path, offset, d.read(t, path)[offset]^0x10)
}

func (d directory) without(t *testing.T, files ...store.File) directory {
	t.Helper()
	d = d.clone()
	for _, file := range files {
		must(t, d.fs.Remove(file.Path))
	}
	return d
}

// needingAllLogs returns a copy with only the oldest snapshot.
func (d directory) needingAllLogs(t *testing.T) directory {
	t.Helper()
	return d.without(t, d.list(t).Snapshots[1:]...)
}

// The layout of a log, spelt out so that these tests do not rest on the reader that they test.
const (
	fileHeaderSize = 16
	lengthOffset   = 8
	payloadOffset  = 12
	zxidOffset     = payloadOffset + 12
	typeOffset     = payloadOffset + 28
)

type record struct {
	offset int
	bytes  []byte
}

func (r record) end() int    { return r.offset + len(r.bytes) }
func (r record) zxid() int64 { return int64(binary.BigEndian.Uint64(r.bytes[zxidOffset:])) }
func (r record) op() wire.Op { return wire.Op(binary.BigEndian.Uint32(r.bytes[typeOffset:])) }

// edited returns the record's bytes after a change, with the right checksum.
func (r record) edited(edit func(bytes []byte)) []byte {
	b := slices.Clone(r.bytes)
	edit(b)
	binary.BigEndian.PutUint64(b, uint64(adler32.Checksum(b[payloadOffset:len(b)-1])))
	return b
}

func (d directory) records(t *testing.T, log store.File) (records []record) {
	t.Helper()
	contents := append(d.read(t, log.Path), make([]byte, payloadOffset)...)
	for offset := fileHeaderSize; ; offset = last(records).end() {
		length := int(binary.BigEndian.Uint32(contents[offset+lengthOffset:]))
		if length == 0 {
			return records
		}
		records = append(records, record{offset, contents[offset:][:payloadOffset+length+1]})
	}
}

func (d directory) open(t *testing.T) *direct.Host {
	t.Helper()
	host, err := direct.Open(d.fs, d.settings, [32]byte{}, nil)
	must(t, err)
	return host
}

// start runs a server on the directory, reads its tree, and kills it.
func (d *directory) start() (tree treedump.Tree, log string, err error) {
	defer func() { d.fs = d.fs.Kill() }()
	var text bytes.Buffer
	host, err := direct.Open(d.fs, d.settings, [32]byte{}, slog.New(slog.NewTextHandler(&text, nil)))
	if err != nil {
		return nil, text.String(), err
	}
	conn, err := host.Join(client.NewSession())
	if err == nil {
		_, err = conn.Do(proto.Login(archive.Login))
	}
	if err == nil {
		tree, err = treedump.Walk(conn.Do)
	}
	return tree, text.String(), err
}

// expectWholeTree starts twice, and returns the directory as it is then. The first start must log all of says.
func (d directory) expectWholeTree(t *testing.T, says ...string) directory {
	t.Helper()
	d = d.clone()
	for range 2 {
		tree, log, err := d.start()
		must(t, err)
		if !reflect.DeepEqual(d.want, tree) {
			t.Fatal(treedump.Diff(d.want, tree))
		}
		expectText(t, log, says...)
		says = nil
	}
	return d
}

// expectRefusal requires an error that names zxids, a command and all of says, and that no file changes.
func (d directory) expectRefusal(t *testing.T, says ...string) {
	t.Helper()
	after := d.clone()
	_, _, err := after.start()
	if !errors.As(err, new(*store.DamageError)) {
		t.Fatalf("got %v, want a refusal that says %q", err, says)
	}
	expectText(t, err.Error(), append(says, fmt.Sprintf("paddock repair %q", d.dir().SnapshotDir))...)
	if !regexp.MustCompile(`zxid 0x[0-9a-f]+`).MatchString(err.Error()) {
		t.Errorf("no zxid in %q", err)
	}
	files := d.list(t)
	for _, file := range slices.Concat(files.Logs, files.Snapshots) {
		if !bytes.Equal(d.read(t, file.Path), after.read(t, file.Path)) {
			t.Errorf("the refused start changed %s", file.Path)
		}
	}
}

func expectText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in %q", part, text)
		}
	}
}

func join(t testing.TB, host *direct.Host) *direct.Conn {
	t.Helper()
	conn, err := host.Join(client.NewSession())
	must(t, err)
	return conn
}

// do sends requests that must all succeed.
func do(t testing.TB, conn *direct.Conn, requests ...proto.Request) []proto.Reply {
	t.Helper()
	replies, err := conn.Do(requests...)
	must(t, err)
	for _, reply := range replies {
		if reply.Code() != wire.OK {
			t.Fatalf("got %v", reply)
		}
	}
	return replies
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func last[T any](items []T) T    { return items[len(items)-1] }
func hex(zxid int64) string      { return fmt.Sprintf("%#x", zxid) }
func atOffset(offset int) string { return fmt.Sprintf("at offset %d;", offset) }
