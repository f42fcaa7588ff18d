package observer

import (
	"bytes"
	"cmp"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/roster"
	"github.com/paddock-zk/paddock/core/store"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/fsbackend/mem"
)

// A watchedFs calls check after each step that changes which files there are.
type watchedFs struct {
	*mem.Fs
	check func()
}

func (w watchedFs) Rename(from, to string) error {
	defer w.check()
	return w.Fs.Rename(from, to)
}

func (w watchedFs) Remove(name string) error {
	defer w.check()
	return w.Fs.Remove(name)
}

func (p Position) compare(other Position) int {
	return cmp.Or(cmp.Compare(p.Epoch, other.Epoch), cmp.Compare(p.Zxid, other.Zxid))
}

// standing is what an election would make of a directory, and the digest of its tree.
func standing(t *testing.T, fs afero.Fs) (Position, uint64) {
	t.Helper()
	dir := testDir(fs)
	files, err := dir.List()
	must(t, err)
	restored, err := dir.Restore(files, store.RestoreOptions{CommittedZxid: new(int64(math.MaxInt64))})
	must(t, err)
	epoch, err := readEpoch(dir, store.CurrentEpochName)
	must(t, err)
	return Position{max(epoch, txn.Epoch(restored.State.LastZxid)), restored.State.LastZxid}, restored.State.Tree.Digest()
}

// Leaders come and go, and some drop the end of the last one's history, as they may a swapped member's uncommitted writes.
// A power cut at any step must leave a position no lower than before, and all the history that this position stands for.
func TestNoCrashLowersThePositionOrOverstatesIt(t *testing.T) {
	for seed := range uint64(6) {
		random, disk := rand.New(rand.NewPCG(seed, 0)), mem.New()
		l := newLeader(1, nil)
		leaders := map[int64]*leader{0: newLeader(0, nil), 1: l}
		var durable Position
		watched := watchedFs{disk, func() {}}
		h := startHost(t, &watched)
		watched.check = func() {
			at, digest := standing(t, watched.Clone().Crash(random.Uint64()))
			if at.compare(durable) < 0 {
				t.Fatalf("seed %d: a crash leaves %x, after %x was durable", seed, at, durable)
			}
			// It must have all that the epoch's leader began with, and what that one wrote up to its zxid.
			end := max(at.Zxid, at.Epoch<<32)
			want := slices.DeleteFunc(slices.Clone(leaders[at.Epoch].history), func(p []byte) bool { return txn.PeekZxid(p) > end })
			if digest != stateOf(want).Tree.Digest() {
				t.Fatalf("seed %d: a crash leaves %x, with another tree than the leader had there", seed, at)
			}
		}
		for range 12 {
			must(t, h.follow(l, random))
			durable, _ = standing(t, watched.Clone().CrashLosingAll())
			for range random.IntN(6) {
				h.deliver(l.write())
			}
			if got := h.o.db.State.Tree.Digest(); got != l.state.Tree.Digest() || h.engine.Err() != nil || h.dropped != nil {
				t.Fatalf("seed %d: the trees differ: %v, %v", seed, h.engine.Err(), h.dropped)
			}
			if random.IntN(3) == 0 {
				watched.Fs = watched.Crash(random.Uint64())
				h = startHost(t, &watched)
			}
			h.settle()
			for range random.IntN(3) {
				own := slices.IndexFunc(l.history, func(p []byte) bool { return txn.Epoch(txn.PeekZxid(p)) == l.epoch })
				kept := len(l.history)
				if own >= 0 {
					kept = max(own, kept-random.IntN(3))
				}
				l = newLeader(l.epoch+1, l.history[:kept])
				leaders[l.epoch] = l
				for range random.IntN(3) {
					l.write()
				}
			}
		}
	}
}

func followed(t *testing.T, fs afero.Fs, epoch int64, voters ...roster.ID) (*host, *leader) {
	t.Helper()
	h, l := startHost(t, fs, voters...), newLeader(epoch, nil)
	l.write()
	must(t, h.follow(l, nil))
	return h, l
}

func expectError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}

func TestKeepsAHistoryThatIsAheadOfTheLeaders(t *testing.T) {
	h, l := followed(t, mem.New(), 5)
	behind := newLeader(5, l.history)
	behind.state.LastZxid = l.state.LastZxid
	h.deliver(l.write())
	expectError(t, h.follow(behind, nil), "ahead of the leader")
	expectError(t, h.follow(newLeader(4, nil), nil), "ahead of the leader")
	_, err := join(h.o.Joiner(), behind.answer(none, 0), io.Discard)
	expectError(t, err, "ahead of the leader")
}

func TestTellsTheLeaderNothingThatCouldCountInAQuorum(t *testing.T) {
	h, l := followed(t, mem.New(), 5)
	var sent bytes.Buffer
	_, err := join(h.o.Joiner(), l.answer(l.state.LastZxid, 0), &sent)
	must(t, err)
	packets, _ := newReader(&sent).Next()
	info, ack := wire.NewDecoder(packets[0].data), wire.NewDecoder(packets[1].data)
	if id, epoch := info.Int64(), ack.Int32(); id <= math.MaxUint32 || packets[0].kind != typeObserverInfo || packets[0].zxid != 0 || epoch != -1 {
		t.Errorf("it said it was server %d, with the epochs %#x and %d", id, packets[0].zxid, epoch)
	}
}

func TestTakesNothingFromALeaderWithoutAQuorum(t *testing.T) {
	h, l := followed(t, mem.New(), 1)
	l.write()
	answer := l.answer(h.o.Joiner().Own.Zxid, 0)
	if c, err := join(h.o.Joiner(), answer[:len(answer)-packetHeaderSize-4], io.Discard); c != nil || err == nil {
		t.Error("it caught up without UPTODATE")
	}
}

func TestMismatchStopsItAndKeepsTheEvidence(t *testing.T) {
	for name, spoil := range map[string]func(*leader) Packet{
		"digest": func(l *leader) Packet {
			p := l.write()
			p.data[len(p.data)-1]++
			return p
		},
		"missing parent": func(l *leader) Packet { return l.create("/no/parent") },
	} {
		t.Run(name, func(t *testing.T) {
			fs := mem.New()
			h, l := followed(t, fs, 1)
			h.deliver(l.write(), l.write())
			good := l.state.LastZxid
			h.deliver(spoil(l), l.write())
			if report := h.engine.Report(0, h.now); report.Mode != "looking" || report.Member.Observation.DigestsMatched != 2 {
				t.Errorf("it is %s, with %+v", report.Mode, report.Member.Observation)
			}
			expectError(t, h.engine.Close(h.now), "differs from ZooKeeper's")
			_, err := openHost(t, fs)
			expectError(t, err, recordName)
			if at, _ := standing(t, fs); at.Zxid != good {
				t.Errorf("the directory ends at %#x, and not %#x", at.Zxid, good)
			}
		})
	}
}

func TestDigestThatZooKeeperIsKnownToGetWrongIsExcused(t *testing.T) {
	fs := mem.New()
	h, l := followed(t, fs, 1)
	h.deliver(l.commit(1, 1, txn.Change{Type: wire.OpSetData, Path: []byte("/"), Version: 1}))
	wrong := l.write()
	wrong.data[len(wrong.data)-1]++
	h.deliver(wrong, l.write())
	if got := h.o.evidence; got.DigestsExcused != 1 || got.DigestsMatched != 2 {
		t.Errorf("got %+v", got)
	}
	must(t, h.engine.Close(h.now))
	startHost(t, fs) // which replays the log
}

func TestRefusesDirectoriesThatItWouldOverwrite(t *testing.T) {
	member := mem.New()
	must(t, testDir(member).Create(true))
	must(t, testDir(member).WriteSmallFile(store.MemberFileName, store.EncodeMemberRecord(map[string]bool{"joined": true}), false))
	_, err := openHost(t, member)
	expectError(t, err, "written by a Paddock ensemble")

	standalone := &host{t: t}
	fs := mem.New()
	standalone.engine, err = core.Open(testOptions(fs))
	must(t, err)
	standalone.connect(wire.ConnectRequest{TimeoutMs: 3000})
	must(t, standalone.engine.Close(standalone.now))
	_, err = openHost(t, fs)
	expectError(t, err, "a standalone server's data")
}

func TestSwappedMemberStopsIfZooKeeperHasOtherParticipants(t *testing.T) {
	fs := mem.New()
	h, l := followed(t, fs, 1, 1, 2, 3)
	grown := "server.4=127.0.0.1:7:8:participant\n" + threeServers
	h.deliver(l.commit(1, 1, txn.Change{Type: wire.OpReconfig, Path: []byte("/zookeeper/config"), Data: []byte(grown), Version: -1}))
	expectError(t, h.engine.Close(h.now), "a majority of its own")
	expectError(t, CheckDirectory(testDir(fs), []roster.ID{1, 2, 3}), "a majority of its own")
	must(t, CheckDirectory(testDir(fs), []roster.ID{1, 2, 3, 4}))
	if got := startHost(t, fs).o.Members(); !slices.Contains(got, "127.0.0.1:7") {
		t.Errorf("after a restart it calls %v", got)
	}
}

func TestRestartsDuringSnapshotsWaitLongerEachTime(t *testing.T) {
	fs, last := mem.New(), int64(-1)
	for range 4 {
		h := startHost(t, fs)
		if h.o.JoinDelayMs() <= last {
			t.Fatalf("it waits %d ms after %d", h.o.JoinDelayMs(), last)
		}
		last = h.o.JoinDelayMs()
		h.o.NoteSnapshot()
		h.settle()
		fs = fs.Kill()
	}
	if h, _ := followed(t, fs, 1); h.o.JoinDelayMs() != 0 {
		t.Error("it still waits after a whole snapshot")
	}
}

func FuzzLeader(f *testing.F) {
	l := newLeader(1, nil)
	first := l.write()
	l.write()
	snap, diff := l.answer(none, 1), l.answer(first.zxid, 0)
	live := appendPacket(appendPacket(appendPacket(nil, l.write()), Packet{kind: typeSync}), Packet{kind: typeRevalidate, data: make([]byte, 9)})
	f.Add(append(snap, live...))
	f.Add(append(diff, live...))
	f.Fuzz(func(t *testing.T, answer []byte) {
		epoch, reader, err := Greet(stream{bytes.NewReader(answer), io.Discard}, 9)
		if err != nil {
			return
		}
		h := startHost(t, mem.New())
		c, err := (&Joiner{Own: Position{1, first.zxid}}).Join(io.Discard, epoch, reader)
		if err != nil {
			return
		}
		h.o.LinkUp(h, c, h.now)
		h.settle()
		for err == nil {
			var packets []Packet
			packets, err = reader.Next()
			h.deliver(packets...)
		}
		h.settle()
	})
}
