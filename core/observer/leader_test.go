package observer

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"

	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/roster"
	"github.com/paddock-zk/paddock/core/snapshot"
	"github.com/paddock-zk/paddock/core/state"
	"github.com/paddock-zk/paddock/core/store"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/wire"
)

const threeServers = "server.1=127.0.0.1:1:2:participant\nserver.2=127.0.0.1:3:4:participant\nserver.3=127.0.0.1:5:6:participant\nversion=0"

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A leader has a history, and writes what ZooKeeper's would send.
type leader struct {
	epoch      int64
	history    [][]byte
	membership string
	state      *state.State
}

// newLeader begins an epoch on a history.
func newLeader(epoch int64, history [][]byte) *leader {
	l := &leader{epoch: epoch, history: slices.Clone(history), membership: threeServers, state: stateOf(history)}
	l.state.LastZxid = epoch << 32
	return l
}

func stateOf(history [][]byte) *state.State {
	s := state.New()
	for _, payload := range history {
		var t txn.Txn
		_ = t.Decode(payload)
		_, _ = s.Apply(&t)
	}
	return s
}

func (l *leader) commit(session int64, cxid int32, change txn.Change) Packet {
	t := txn.Txn{Header: txn.Header{Session: session, Cxid: cxid, Zxid: l.state.LastZxid + 1, Type: change.Type}, Changes: []txn.Change{change}}
	_, _ = l.state.Apply(&t)
	t.Digest, t.HasDigest = l.state.Tree.Digest(), true
	l.history = append(l.history, t.Append(nil))
	return Packet{kind: typeInform, zxid: t.Zxid, data: t.Append(nil)}
}

func (l *leader) create(path string) Packet {
	open := wire.AppendACLs(nil, []wire.ACL{{Perms: wire.PermAll, Scheme: "world", ID: "anyone"}})
	return l.commit(1, 1, txn.Change{Type: wire.OpCreate, Path: []byte(path), ACL: open, Version: l.state.Tree.Root().Meta().Cversion + 1})
}

func (l *leader) write() Packet { return l.create(fmt.Sprintf("/n%x", l.state.LastZxid)) }

// answer is all that the leader sends to an observer at that zxid. Its snapshot also holds the last `fuzzy` transactions, which it then sends again.
func (l *leader) answer(from int64, fuzzy int) []byte {
	out := appendPacket(nil, Packet{kind: typeLeaderInfo, zxid: l.epoch << 32})
	rest := slices.IndexFunc(l.history, func(p []byte) bool { return txn.PeekZxid(p) == from }) + 1
	switch {
	case rest > 0:
		out = appendPacket(out, Packet{kind: typeDiff, zxid: l.state.LastZxid})
	case from != none && uint32(from) > 0:
		return appendPacket(out, Packet{kind: typeTrunc, zxid: l.state.LastZxid})
	default:
		const header, checksum = 16, 13
		rest = max(len(l.history)-fuzzy, 0)
		var file bytes.Buffer
		_ = snapshot.Write(&file, l.state, snapshot.Format{})
		out = appendPacket(out, Packet{kind: typeSnap, zxid: max(stateOf(l.history[:rest]).LastZxid, min(l.state.LastZxid, l.epoch<<32))})
		out = wire.AppendText(append(out, file.Bytes()[header:file.Len()-checksum]...), snapshotSignature)
	}
	for _, payload := range l.history[rest:] {
		zxid := txn.PeekZxid(payload)
		out = appendPacket(appendPacket(out, Packet{kind: typeProposal, zxid: zxid, data: payload}), Packet{kind: typeCommit, zxid: zxid})
	}
	out = appendPacket(out, Packet{kind: typeNewLeader, zxid: l.epoch << 32, data: []byte(l.membership)})
	return appendPacket(out, Packet{kind: typeUpToDate, zxid: none})
}

type stream struct {
	io.Reader
	io.Writer
}

func join(j Joiner, answer []byte, sent io.Writer) (*CatchUp, error) {
	epoch, packets, err := Greet(stream{bytes.NewReader(answer), sent}, j.ID)
	if err != nil {
		return nil, err
	}
	return j.Join(sent, epoch, packets)
}

// A host runs an Observer, and is its Link.
type host struct {
	t       testing.TB
	engine  *core.Engine
	o       *Observer
	now     core.Time
	sent    bytes.Buffer
	dropped error
	// replies and closed are for its one client.
	replies []byte
	closed  bool
}

func testDir(fs afero.Fs) store.Dir { return store.NewDir(fs, "/data", "") }

func testOptions(fs afero.Fs) core.Options {
	s := core.DefaultSettings()
	s.DataDir, s.TickMs, s.PreAllocKB, s.SnapCount = "/data", 1000, 1, 8
	return core.Options{Settings: s, Fs: fs, Logger: slog.New(slog.DiscardHandler)}
}

func openHost(t testing.TB, fs afero.Fs, voters ...roster.ID) (h *host, err error) {
	h = &host{t: t, now: core.Time{WallMs: 1 << 40}}
	h.engine, h.o, err = Open(testOptions(fs), Config{ID: 9, InitLimit: 10, SyncLimit: 5, Voters: voters})
	if err == nil {
		h.engine.Tick(h.now)
	}
	return h, err
}

func startHost(t testing.TB, fs afero.Fs, voters ...roster.ID) *host {
	t.Helper()
	h, err := openHost(t, fs, voters...)
	must(t, err)
	return h
}

func (h *host) Send(data []byte)  { h.sent.Write(data) }
func (h *host) Drop(reason error) { h.dropped = reason }

func (h *host) drain() {
	h.engine.Drain(func(out core.Output) {
		h.replies, h.closed = append(h.replies, out.Data...), h.closed || out.Close
	})
}

func (h *host) settle() {
	for range 2 {
		h.drain()
		h.engine.Settle(h.now)
	}
}

func (h *host) follow(l *leader, random *rand.Rand) error {
	h.o.LinkDown(h.now)
	h.settle()
	j, fuzzy := h.o.Joiner(), 0
	if random != nil {
		fuzzy = random.IntN(4)
	}
	c, err := join(j, l.answer(j.Own.Zxid, fuzzy), io.Discard)
	if errors.Is(err, ErrNeedsSnapshot) {
		j.WantsSnapshot = true
		c, err = join(j, l.answer(none, fuzzy), io.Discard)
	}
	if err == nil {
		h.o.LinkUp(h, c, h.now)
		h.settle()
	}
	return err
}

func (h *host) deliver(packets ...Packet) {
	h.o.Deliver(packets, h.now)
	h.drain()
}

func (h *host) advance(ms int64) {
	h.now.ElapsedMs += ms
	h.engine.Tick(h.now)
	h.drain()
}

func (h *host) receive(body []byte) {
	h.engine.Receive(1, wire.AppendBuffer(nil, body), h.now)
	h.drain()
}

func (h *host) connect(request wire.ConnectRequest) {
	h.sent.Reset()
	h.replies, h.closed = nil, false
	h.engine.Connect(1, netip.MustParseAddrPort("127.0.0.7:1"), h.now)
	h.receive(request.Append(nil))
}

// openSession returns the answer to the client's handshake.
func (h *host) openSession(l *leader) wire.ConnectResponse {
	h.connect(wire.ConnectRequest{TimeoutMs: 3000})
	d := wire.NewDecoder(h.sent.Bytes()[packetHeaderSize:])
	h.deliver(l.commit(d.Int64(), 0, txn.Change{Type: wire.OpCreateSession, TimeoutMs: 3000}))
	return h.handshakeAnswer()
}

func (h *host) handshakeAnswer() wire.ConnectResponse {
	h.t.Helper()
	d := wire.NewDecoder(h.replies)
	d = wire.NewDecoder(d.Buffer())
	answer := d.ConnectResponse()
	if d.Failed() {
		h.t.Fatal("the handshake has no answer")
	}
	h.replies = nil
	h.sent.Reset()
	return answer
}
