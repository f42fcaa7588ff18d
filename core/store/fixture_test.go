package store

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/core/acl"
	"github.com/paddock-zk/paddock/core/snapshot"
	"github.com/paddock-zk/paddock/core/state"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/txnlog"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/fsbackend/mem"
)

var fullFormat = snapshot.Format{WithDigest: true, WithZxid: true}

// A fixture writes a directory by hand, as ZooKeeper would, and keeps the state that it adds up to.
type fixture struct {
	testing.TB
	dir   Dir
	state *state.State
	log   *txnlog.Writer
	// offBy is added to the digests that are logged.
	offBy  uint64
	logged bytes.Buffer // by a Store
}

func newFixture(t testing.TB) *fixture {
	f := &fixture{TB: t, dir: NewDir(mem.New(), "/data", ""), state: state.New()}
	f.must(f.dir.Create(true))
	f.snapshot()
	return f
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) snapshot() { f.must(f.dir.WriteSnapshot(f.state, fullFormat)) }
func (f *fixture) roll()     { f.log = nil }
func (f *fixture) newEpoch() { f.state.LastZxid = (txn.Epoch(f.state.LastZxid) + 1) << 32 }

func (f *fixture) logPath(zxid int64) string { return filepath.Join(f.dir.LogDir, LogName(zxid)) }

func createOf(path string) txn.Change {
	return txn.Change{Type: wire.OpCreate, Path: []byte(path), ACL: []byte(acl.Open), Version: txn.NextCversion}
}

func setOf(path string, data []byte) txn.Change {
	return txn.Change{Type: wire.OpSetData, Path: []byte(path), Data: data, Version: 1}
}

func (f *fixture) apply(t *txn.Txn) {
	if _, misfit := f.state.Apply(t); misfit != nil {
		f.Fatal(misfit)
	}
}

// next applies a change, and returns its transaction.
func (f *fixture) next(change txn.Change) *txn.Txn {
	t := &txn.Txn{Header: txn.Header{Session: 1, Zxid: f.state.LastZxid + 1, Type: change.Type}, Changes: []txn.Change{change}}
	f.apply(t)
	t.Digest, t.HasDigest = f.state.Tree.Digest()+f.offBy, change.Type != wire.OpError
	return t
}

func (f *fixture) write(changes ...txn.Change) {
	for _, change := range changes {
		f.append(f.next(change))
	}
}

func (f *fixture) append(t *txn.Txn) {
	if f.log == nil {
		file, err := f.dir.Fs.Create(f.logPath(t.Zxid))
		f.must(err)
		f.log, err = txnlog.NewWriter(file, 0)
		f.must(err)
	}
	f.must(f.log.Append(txnlog.AppendRecord(nil, t.Append(nil), false)))
}

func (f *fixture) edit(path string, edit func([]byte) []byte) {
	contents, err := afero.ReadFile(f.dir.Fs, path)
	f.must(err)
	f.must(afero.WriteFile(f.dir.Fs, path, edit(contents), fileMode))
}

func (f *fixture) list() Listing {
	files, err := f.dir.List()
	f.must(err)
	return files
}

func (f *fixture) expectRestored() *Restored {
	f.Helper()
	restored, err := f.dir.Restore(f.list(), RestoreOptions{})
	f.must(err)
	if got := restored.State; got.LastZxid != f.state.LastZxid || got.Tree.Digest() != f.state.Tree.Digest() {
		f.Fatalf("restored %d nodes at zxid %#x, want %d at %#x", got.Tree.Len(), got.LastZxid, f.state.Tree.Len(), f.state.LastZxid)
	}
	return restored
}

func (f *fixture) expectRefused(says string) {
	f.Helper()
	_, err := f.dir.Restore(f.list(), RestoreOptions{})
	if !errors.As(err, new(*DamageError)) || !strings.Contains(err.Error(), says) {
		f.Fatalf("got %v, want a refusal that says %q", err, says)
	}
}

func (f *fixture) options() Options {
	return Options{
		Dir: f.dir, ForceSync: true, SnapCount: 1 << 30, Format: fullFormat, RetainSnapshots: 3,
		Random: rand.New(rand.NewPCG(1, 2)), Logger: slog.New(slog.NewTextHandler(&f.logged, nil)),
	}
}

// open starts a Store, whose state the fixture then changes.
func (f *fixture) open(options Options) *Store {
	f.Helper()
	s, err := Open(options)
	f.must(err)
	f.state = s.State()
	return s
}

// commit makes one batch of changes.
func (f *fixture) commit(s *Store, changes ...txn.Change) {
	for _, change := range changes {
		s.Append(f.next(change).Append(nil))
	}
	batch := s.NextBatch()
	f.must(s.WriteBatch(batch))
	s.FinishBatch(batch)
}

func (f *fixture) runBackgroundJob(s *Store) {
	job := s.NextBackgroundJob()
	f.must(job.Run())
	job.Finish()
}

func (f *fixture) runBackgroundJobs(s *Store) {
	for s.HasBackgroundJob() {
		f.runBackgroundJob(s)
	}
}

func zxidsOf(files []File) string {
	var zxids []int64
	for _, file := range files {
		zxids = append(zxids, file.Zxid)
	}
	return fmt.Sprint(zxids)
}
