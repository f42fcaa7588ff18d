// Package ensemble is one member of an ensemble: an engine, with etcd's Raft to say what is committed.
//
// The version-2 log is the Raft log, one entry to a record, and an entry's zxid
// is its term and its position in the term. Like the engine, a Member starts no
// goroutine, reads no clock and opens no socket, so a test can run a whole ensemble.
//
// What Raft does not cover is done beside it: beginning an ensemble (bootstrap.go, recover.go),
// keeping ensembles apart (cluster.go), and replacing a directory whose history is not the leader's (transfer.go, install.go).
package ensemble

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/netip"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/roster"
	"github.com/paddock-zk/paddock/core/store"
	"github.com/paddock-zk/paddock/core/txn"
)

// recentTxns is the least that a member keeps in its committed log, for followers that fall a moment behind.
const recentTxns = 50_000

// A Member is driven as a core.Engine is, and with the news of a Network too. Calls must not overlap.
type Member struct {
	config       Config
	options      core.Options
	logger       *slog.Logger
	random       *rand.ChaCha8
	dir          store.Dir
	now          core.Time
	fileShape    uint64 // of config.Roster
	lastPosition uint32

	// incarnation is all that is rebuilt from the directory, at the start and after an install.
	incarnation
	// retired is the engine before an install, until its connections have been closed.
	retired *core.Engine
	closed  bool

	peers      map[roster.ID]*peer
	initialize bool // it has found an initialize file, since it last joined an ensemble
	leaving    bool
	stirred    bool // Raft may have something to do

	// Scratch.
	buffer []byte
	txn    txn.Txn
}

type incarnation struct {
	engine  *core.Engine
	cluster uint64 // a fingerprint of the session secret, which an ensemble shares
	record  record
	log     *raftLog
	node    *raft.RawNode // nil once it is closing
	raft    raftView
	spell   spell

	proposals proposals
	changing  bool // from proposing a change of membership until it is applied
	disk      disk
	timers    timers
	announced status

	bootstrapView uint64
	waitReason    string // why there is no leader, and what an operator can do
	loggedReason  string
	lostEntries   bool // the leader holds it to have more of the log than it has

	download, pausedDownload *download // at most one of them
	uploads                  map[roster.ID]*upload
}

// raftView is Raft's state as of the last pump.
type raftView struct {
	term, lead uint64
	leading    bool
}

// Open restores a member's directory. It serves nobody until it has found its ensemble.
func Open(options core.Options, config Config) (*Member, error) {
	if _, listed := config.Roster.Find(config.ID); !listed {
		return nil, fmt.Errorf("myid is %d, and there is no server.%d: add that line, or correct myid", config.ID, config.ID)
	}
	if config.SyncLimit < 1 || config.InitLimit < 1 {
		return nil, fmt.Errorf("syncLimit is %d and initLimit %d: an ensemble needs both, such as 5 and 10", config.SyncLimit, config.InitLimit)
	}
	if options.Logger == nil {
		options.Logger = slog.New(slog.DiscardHandler)
	}
	options.Settings.LogSizeLimitKB = logSizeLimitKB(options.Settings.LogSizeLimitKB)
	options.Settings.CommitLogCount = max(options.Settings.CommitLogCount, recentTxns)
	m := &Member{
		config: config, options: options, logger: options.Logger, random: rand.NewChaCha8(options.Entropy),
		dir:   store.NewDir(options.Fs, options.Settings.DataDir, options.Settings.DataLogDir),
		peers: map[roster.ID]*peer{}, fileShape: shapeOf(config.Roster), lastPosition: lastPosition,
	}
	if err := m.load(); err != nil {
		return nil, err
	}
	counts, err := m.takeInitializeFile()
	if err != nil {
		m.engine.Store().Abandon()
		return nil, err
	}
	m.initialize = counts && m.position().isEmpty() // beside data it is a leftover
	_ = m.dir.Fs.Remove(m.incomingPath())           // of a download that a crash cut short; if it stays it only takes room
	return m, nil
}

func (m *Member) setClock(now core.Time) { m.now = now }

// usable is false once nothing more may be done with the directory.
func (m *Member) usable() bool { return !m.closed && m.engine.Err() == nil }

// Connect is core.Engine's.
func (m *Member) Connect(id core.ConnID, peer netip.AddrPort, now core.Time) {
	m.setClock(now)
	m.engine.Connect(id, peer, now)
}

// Certify is core.Engine's.
func (m *Member) Certify(id core.ConnID, subject string) { m.engine.Certify(id, subject) }

// Receive is core.Engine's.
func (m *Member) Receive(id core.ConnID, data []byte, now core.Time) {
	m.setClock(now)
	m.engine.Receive(id, data, now)
}

// ReceiveReads is core.Engine's.
func (m *Member) ReceiveReads(id core.ConnID, data []byte, sent int, now core.Time, deliver func(core.Output)) int {
	return m.engine.ReceiveReads(id, data, sent, now, deliver)
}

// Sent is core.Engine's.
func (m *Member) Sent(id core.ConnID, n int, now core.Time) { m.engine.Sent(id, n, now) }

// Disconnect is core.Engine's.
func (m *Member) Disconnect(id core.ConnID) { m.engine.Disconnect(id) }

// ExpireSession is core.Engine's. Only the leader can do it.
func (m *Member) ExpireSession(id int64, now core.Time) bool { return m.engine.ExpireSession(id, now) }

// Report is core.Engine's.
func (m *Member) Report(parts monitor.Parts, now core.Time) *monitor.Report {
	return m.engine.Report(parts, now)
}

// Control is core.Engine's.
func (m *Member) Control(order monitor.Order, now core.Time) monitor.Outcome {
	outcome := m.engine.Control(order, now)
	if outcome == monitor.Pending {
		m.saveForSnapshot()
	}
	return outcome
}

// Err is core.Engine's.
func (m *Member) Err() error { return m.engine.Err() }

// Drain is core.Engine's. It is also when messages go to the Network, and disk work becomes Ready.
func (m *Member) Drain(deliver func(core.Output)) {
	m.installIfDownloaded()
	m.pump()
	if m.retired != nil {
		m.retired.Drain(deliver)
		m.retired = nil
	}
	m.engine.Drain(deliver)
}

// HandOver makes the member give up leading, once its pending writes are answered, and never lead again.
func (m *Member) HandOver(now core.Time) {
	m.setClock(now)
	m.leaving, m.stirred = true, true
}

// Leading reports whether the member leads, and has someone to hand over to.
func (m *Member) Leading() bool { return m.usable() && m.raft.leading && m.successor() != raft.None }

// Close is core.Engine's, except that pending writes are left to the other members.
func (m *Member) Close(now core.Time) error {
	if m.closed {
		return m.engine.Err()
	}
	m.setClock(now)
	m.dropDownload()
	m.dropUploads()
	m.log.files.closeAll()
	m.save()
	m.node = nil // so that nothing more is applied or acknowledged
	for run := m.Begin(core.Commits); run != nil; run = m.Begin(core.Commits) {
		run()
		m.Finish(core.Commits, now)
	}
	m.closed = true
	return m.engine.Close(now)
}

// step ignores Raft's errors, which are for messages from servers that it does not know.
func (m *Member) step(message *pb.Message) {
	if m.node != nil {
		_ = m.node.Step(message)
		m.stirred = true
	}
}
