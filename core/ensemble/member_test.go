package ensemble

import (
	"encoding/json"
	"errors"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/afero"
	pb "go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/replication"
	"github.com/paddock-zk/paddock/core/roster"
	"github.com/paddock-zk/paddock/core/snapshot"
	"github.com/paddock-zk/paddock/core/state"
	"github.com/paddock-zk/paddock/core/store"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/fsbackend/mem"
)

// Package conformance/ensemble tests whole ensembles. These tests need a member's insides.

const threeServers = "server.1=a:1:2;2181,server.2=b:1:2;2181,server.3=c:1:2:participant;2181"

// A rig is member 1, with a disk that takes no time and a network that loses everything.
type rig struct {
	*Member
	host *core.Engine
	now  core.Time
}

func (*rig) Send(roster.ID, []byte)                  {}
func (*rig) SetPeers([]roster.Server, roster.Roster) {}

func mustParse(t testing.TB, text string) roster.Roster {
	t.Helper()
	r, err := roster.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func openRig(t testing.TB, fs afero.Fs, servers string) *rig {
	t.Helper()
	settings := core.DefaultSettings()
	settings.DataDir, settings.PreAllocKB = "/data", 0
	r := &rig{}
	var err error
	r.host, r.Member, err = Open(core.Options{Settings: settings, Fs: fs}, Config{ID: 1, Roster: mustParse(t, servers), SyncLimit: 1, InitLimit: 1, Network: r, Timer: &fakeTimer{}})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func (r *rig) pass(durationMs int64) {
	for end := r.now.ElapsedMs + durationMs; r.now.ElapsedMs < end; r.now.ElapsedMs += pollMs {
		r.host.Tick(r.now)
		r.settle()
	}
}

func (r *rig) settle() {
	for busy := true; busy; {
		busy = false
		r.host.Drain(func(core.Output) {})
		for _, lane := range []core.Lane{core.Commits, core.Background} {
			if run := r.host.Begin(lane); run != nil {
				run()
				r.host.Finish(lane, r.now)
				busy = true
			}
		}
	}
}

func (r *rig) hearFrom(id roster.ID, sender status, kind int32, body []byte) {
	sender.raftID = placeholderID(id)
	r.Deliver(id, append(wire.AppendInt32(sender.append(nil), kind), body...), r.now)
	r.settle()
}

func TestTermThatRunsOutOfZxidsEnds(t *testing.T) {
	r := openRig(t, mem.New(), "server.1=a:1:2;2181")
	r.lastPosition = 5
	const sessions = 30
	for id := range core.ConnID(sessions) {
		r.pass(1000)
		r.host.Connect(id, netip.MustParseAddrPort("127.0.0.1:1"), r.now)
		frame, mark := wire.BeginFrame(nil)
		handshake := wire.ConnectRequest{TimeoutMs: 60_000, Password: make([]byte, wire.PasswordSize)}
		r.host.Receive(id, wire.EndFrame(handshake.Append(frame), mark), r.now)
		r.settle()
		if zxid := r.host.Report(0, r.now).Zxid; uint32(zxid) > r.lastPosition+1 {
			t.Fatalf("the term went on to zxid %#x", zxid)
		}
	}
	if report := r.host.Report(0, r.now); report.SessionCount != sessions || txn.Epoch(report.Zxid) < sessions/5 {
		t.Errorf("%d sessions at zxid %#x", report.SessionCount, report.Zxid)
	}
}

func readRecordFrom(t *testing.T, text string) (*record, error) {
	t.Helper()
	dir := store.Dir{Fs: mem.New(), SnapshotDir: "/"}
	if err := afero.WriteFile(dir.Fs, filepath.Join("/", store.MemberFileName), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return readRecord(dir)
}

func TestRecordOfVersion1StillOpens(t *testing.T) {
	want := &record{
		Term: 7, Vote: 3, Floor: &position{Epoch: 5, Zxid: 5<<32 + 2}, HasCommitted: true,
		history: history{
			Lineage: 1<<63 + 1, Base: position{Epoch: 2, Zxid: 2<<32 + 40}, Terms: []termStart{{5, 1}, {7, 12}}, CommittedZxid: 7<<32 + 3,
			Roster:   mustParse(t, threeServers+",server.4=d:1:2:observer;2181,version=700000003"),
			Outgoing: mustParse(t, threeServers),
		},
		Installing: &installation{Compression: "gz", Secret: [32]byte{1, 2, 3}, KeepIn: "paddock.replaced.9"},
	}
	sample, err := os.ReadFile("testdata/paddock.raft.v1")
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range [][]byte{sample, want.encode()} {
		got, err := readRecordFrom(t, string(text))
		if diff := cmp.Diff(want, got, cmp.AllowUnexported(record{})); err != nil || diff != "" {
			t.Errorf("%s: %v %s", text, err, diff)
		}
	}
	for text, complaint := range map[string]string{
		strings.Replace(string(sample), `"term":7`, `"term":6`, 1):       "is damaged",
		strings.Replace(string(sample), `"version":1`, `"version":3`, 1): "newer Paddock",
		string(sample[:len(sample)/2]):                                   "is damaged",
		"":                                                               "is damaged",
		"{}":                                                             "is damaged",
	} {
		if _, err := readRecordFrom(t, text); err == nil || !strings.Contains(err.Error(), complaint) {
			t.Errorf("%q gave %v", text, err)
		}
	}
}

func raftBody(kind pb.MessageType, term, index, logTerm, commit uint64, entries ...*pb.Entry) []byte {
	return appendRaftMessage(nil, &pb.Message{
		Type: &kind, From: new(placeholderID(2)), To: new(placeholderID(1)), Term: &term, Index: &index, LogTerm: &logTerm, Commit: &commit, Entries: entries,
	})
}

// joinedRig starts on a directory of format 1, whose Raft ids are known. It has one entry of term 1, which is committed.
func joinedRig(t testing.TB, fs afero.Fs) *rig {
	dir, base := store.NewDir(fs, "/data", ""), state.New()
	base.LastZxid = 1<<32 + 1
	old := record{Term: 1, history: history{Terms: []termStart{{1, 1}}, CommittedZxid: base.LastZxid, Roster: mustParse(t, threeServers)}}
	if err := errors.Join(fs.MkdirAll(dir.SnapshotDir, 0o755), dir.WriteSnapshot(base, snapshot.Format{}), writeRecord(dir, old.encode())); err != nil {
		t.Fatal(err)
	}
	return openRig(t, fs, threeServers)
}

// followerRig has member 1 follow member 2 in term 1, with one entry committed. It returns the leader's status too.
func followerRig(t testing.TB, fs afero.Fs) (*rig, status) {
	r := joinedRig(t, fs)
	leader := r.status()
	leader.raftID, leader.lead, leader.flags = placeholderID(2), placeholderID(2), leader.flags|flagServing
	r.hearFrom(2, leader, kindRaft, raftBody(pb.MsgApp, 1, 1, 1, 1))
	if r.role.Role != replication.Following {
		t.Fatalf("the member is %v", r.role.Role)
	}
	return r, leader
}

// leaderRig has member 1 lead in term 2. It returns member 2's status too.
func leaderRig(t testing.TB, fs afero.Fs) (*rig, status) {
	r := joinedRig(t, fs)
	r.pass(2 * pollMs)
	follower := r.status()
	follower.term, follower.lead = 2, placeholderID(1)
	for _, answer := range []pb.MessageType{pb.MsgPreVoteResp, pb.MsgVoteResp, pb.MsgAppResp} {
		r.hearFrom(2, follower, kindRaft, raftBody(answer, 2, 2, 0, 0))
	}
	if r.role.Role != replication.Leading {
		t.Fatalf("the member is %v", r.role.Role)
	}
	return r, follower
}

func TestVoteOutlastsAPowerCut(t *testing.T) {
	for _, knewTheTerm := range []bool{false, true} {
		fs := mem.New()
		r, candidate := followerRig(t, fs)
		r.LinkDown(2, r.now)
		candidate.lead = 0
		if knewTheTerm {
			r.hearFrom(2, candidate, kindRaft, raftBody(pb.MsgHeartbeatResp, 2, 0, 0, 0))
		}
		r.hearFrom(2, candidate, kindRaft, raftBody(pb.MsgVote, 2, 1, 1, 0))
		if got := openRig(t, fs.CrashLosingAll(), threeServers).node.BasicStatus(); got.GetTerm() != 2 || got.GetVote() != placeholderID(2) {
			t.Errorf("it restarted in term %d, having voted for %d", got.GetTerm(), got.GetVote())
		}
	}
}

func TestMemberThatWasBeingRefilledUnderFormat1GetsANewID(t *testing.T) {
	for floor, keepsID := range map[int64]bool{1<<32 + 1: true, 1<<32 + 2: false} {
		fs := mem.New()
		r := joinedRig(t, fs)
		old := r.record
		old.RaftID, old.Raft, old.Floor = 0, raftConfig{}, &position{Epoch: 1, Zxid: floor}
		if err := errors.Join(r.host.Close(r.now), writeRecord(r.dir, old.encode())); err != nil {
			t.Fatal(err)
		}
		if got := openRig(t, fs, threeServers).record; (got.RaftID == placeholderID(1)) != keepsID || got.Floor != nil || len(got.Raft.Voters) != 3 {
			t.Errorf("with a floor of %#x the record is %+v", floor, got)
		}
	}
}

func marker(zxid int64, cxid int32) []byte {
	return txn.NewMarker(txn.Header{Zxid: zxid, Cxid: cxid}).Append(nil)
}

func TestRestartIsAtMostOneMembershipBehindItsLog(t *testing.T) {
	fs := mem.New()
	r, leader := followerRig(t, fs)
	next := mustParse(t, threeServers+",server.4=d:1:2;2181")
	reconfig := txn.Txn{
		Header:  txn.Header{Zxid: 1<<32 + 2, Type: wire.OpReconfig},
		Changes: []txn.Change{{Type: wire.OpReconfig, Path: []byte("/zookeeper/config"), Data: []byte(next.String()), Version: wire.AnyVersion}},
	}
	enter, leave := r.record.entryFor(2, reconfig.Append(nil)), r.record.entryFor(3, marker(1<<32+3, txn.MarkerLeaveJoint))
	r.hearFrom(2, leader, kindRaft, raftBody(pb.MsgApp, 1, 1, 1, 1, enter, leave))
	r = openRig(t, fs.CrashLosingAll(), threeServers)
	r.settle()
	if !r.record.Raft.joint() || !r.record.Roster.Votes(4) {
		t.Errorf("it restarted with %+v", r.record)
	}
	leader.lead, leader.committedZxid = 0, 1<<32+3
	r.hearFrom(2, leader, kindStatus, nil)
	r.pass(2 * pollMs)
	if r.record.Raft.joint() {
		t.Errorf("it has not learnt from a peer that the change is complete: %+v", r.record)
	}
}

// FuzzDeliver lets a member stop over a message, but not panic, or leave files that it cannot start on.
func FuzzDeliver(f *testing.F) {
	r, leader := followerRig(f, mem.New())
	add := func(kind int32, body []byte) {
		for _, leads := range []bool{false, true} {
			sender := leader
			if leads {
				sender.term, sender.lead = 2, placeholderID(1)
			}
			f.Add(leads, append(wire.AppendInt32(sender.append(nil), kind), body...))
		}
	}
	for _, kind := range peerMessageTypes {
		add(kindRaft, raftBody(kind, 2, 1, 1, 1))
		add(kindRaft, raftBody(kind, 1, 9, 1, 9))
		add(kindRaft, raftBody(kind, 0, 1, 0, 1))
	}
	for _, payload := range [][]byte{marker(1<<32+2, txn.MarkerPlain), marker(1<<32+2, txn.MarkerLeaveJoint), marker(1<<32+2, txn.MarkerAddLearner), marker(1<<32+2, txn.MarkerPromoteLearner), {1}, nil} {
		add(kindRaft, raftBody(pb.MsgApp, 1, 1, 1, 2, r.record.entryFor(2, payload)))
		add(kindRaft, raftBody(pb.MsgApp, 1, 4, 1, 2, r.record.entryFor(5, payload)))
	}
	unknownType := marker(1<<32+2, txn.MarkerLeaveJoint)
	unknownType[txn.HeaderSize-3] = 0xfe
	change, _ := proto.Marshal(&pb.ConfChangeV2{Context: unknownType})
	add(kindRaft, raftBody(pb.MsgApp, 1, 1, 1, 2, &pb.Entry{Term: new(uint64(1)), Type: pb.EntryConfChangeV2.Enum(), Data: change}))
	handshake := replication.Handshake{ConnectRequest: wire.ConnectRequest{TimeoutMs: 9000, SessionID: 5}, IsNew: true, Context: arrival{token: 1}}
	forwarded := forwarder{items: appendHandshake(appendInt64s(nil, 1, 0, 2), &replication.Request{ID: 1, Handshake: &handshake})}
	closeSession := wire.AppendInt32(wire.AppendInt32(nil, 1), int32(wire.OpCloseSession))
	forwarded.appendWrite(&replication.Request{ID: 2, Client: &replication.Client{SessionID: 5}, Frame: closeSession}, true)
	add(kindForward, forwarded.items)
	status := wire.AppendInt32(leader.append(nil), kindStatus)
	add(kindPart, append(appendInt64s(nil, 1, 0, int64(len(status))), status...))
	add(kindPing, appendInt64s(pingHeader{}.append(nil), 0, 5))
	add(kindPingReply, appendInt64s(pingHeader{stream: r.forwarder.stream, sentID: 1}.append(nil), 0, 0, 0, 5))
	for _, kind := range []int32{kindStatus, kindForward, kindPing, kindPingReply, kindOffer, kindChunkRequest, kindChunk} {
		add(kind, chunkHeader{length: 7}.append(nil))
	}
	text, _ := json.Marshal(manifest{history: r.record.history, Size: 1})
	add(kindManifest, text)

	f.Fuzz(func(t *testing.T, leads bool, message []byte) {
		fs, open := mem.New(), followerRig
		if leads {
			open = leaderRig
		}
		r, _ := open(t, fs)
		if !leads && len(message)%2 == 0 {
			r.startDownload()
		}
		r.Deliver(2, message, r.now)
		r.pass(10 * pollMs)
		if restarted := openRig(t, fs.Kill(), threeServers); restarted.log.applied < 1 {
			t.Errorf("a committed entry is lost: %+v", restarted.record)
		}
	})
}

// One member may replay a reconfig from a log of format 1, while another migrates a record that already has it.
func TestReplayedReconfigGivesTheMigratedConfiguration(t *testing.T) {
	r, leader := followerRig(t, mem.New())
	next := mustParse(t, threeServers+",server.4=d:1:2:observer;2181,server.5=e:1:2;2181")
	reconfig := txn.Txn{
		Header:  txn.Header{Zxid: 1<<32 + 2, Type: wire.OpReconfig},
		Changes: []txn.Change{{Type: wire.OpReconfig, Path: []byte("/zookeeper/config"), Data: []byte(next.String()), Version: wire.AnyVersion}},
	}
	enter, leave := r.record.entryFor(2, reconfig.Append(nil)), r.record.entryFor(3, marker(1<<32+3, txn.MarkerLeaveJoint))
	r.hearFrom(2, leader, kindRaft, raftBody(pb.MsgApp, 1, 1, 1, 3, enter, leave))
	migrated := record{history: history{Roster: next}}
	r.migrate(&migrated)
	if diff := cmp.Diff(migrated.Raft, r.record.Raft); diff != "" {
		t.Error(diff)
	}
}
