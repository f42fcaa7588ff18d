// Package ensemble makes an engine one member of an ensemble, with etcd's Raft to say what is committed.
//
// The version-2 log is the Raft log, one entry to a record, and an entry's zxid
// is its term and its position in the term. Like the engine, a Member starts no
// goroutine, opens no socket and has the time from its host, so a test can run a whole ensemble.
//
//	forward.go, leader.go            a request's way to the leader, and its answer in the log
//	pump.go, disk.go, raftlog.go     Raft's messages, storage and applying
//	commitdelay.go                   when a leader lets a batch wait for more writes
//	ping.go, election.go, role.go    who is alive, who leads, and whom the member serves
//	confchange.go, membership.go     changes of membership
//	bootstrap.go, recover.go         how an ensemble begins
//	transfer.go, install.go          refilling a member from a snapshot
package ensemble

import (
	"fmt"
	"log/slog"
	"math/rand/v2"

	"go.etcd.io/raft/v3"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/replication"
	"github.com/paddock-zk/paddock/core/roster"
	"github.com/paddock-zk/paddock/core/store"
	"github.com/paddock-zk/paddock/core/txn"
)

// recentTxns is the least that a member keeps in its committed log, for followers that fall a moment behind.
const recentTxns = 50_000

// A Member is the replication.Replicator of its engine. The host also gives it the news of a Network. No calls of the two may overlap.
type Member struct {
	config   Config
	settings core.Settings
	engine   *replication.Engine
	logger   *slog.Logger
	random   *rand.ChaCha8
	dir      store.Dir
	fileHash uint64 // of config.Roster
	// lastPosition is the constant of that name, except in tests.
	lastPosition uint32

	restored
	peers      map[roster.ID]*peer
	role       roleTerm
	leadership *leadership // nil unless the role is Leading
	forwarder  forwarder
	pinger     pinger
	election   election
	ticker     ticker
	stats      stats

	initialize bool // it has found an initialize file, since it last joined an ensemble
	leaving    bool // it has been asked to hand over
	handedOver bool
	closed     bool
	needsPump  bool // Raft may have something to do

	// Scratch.
	buffer []byte
	txn    txn.Txn
}

// restored is all that is built from the directory, at the start and after an install.
type restored struct {
	db      *replication.Database
	cluster uint64 // a fingerprint of the session secret, which an ensemble shares
	record  record
	log     *raftLog
	node    *raft.RawNode
	raft    raftState
	disk    disk

	announced     status
	acknowledged  acknowledgement // the last that was sent in this tick of Raft
	bootstrapHash uint64
	lostEntries   bool // the leader holds it to have more of the log than it has
	// completeVersion is that of the last membership which a majority of its voters is known to have saved.
	completeVersion int64

	download, pausedDownload *download // at most one of them
	uploads                  map[roster.ID]*upload
}

// raftState is Raft's state as of the last pump.
type raftState struct {
	term, lead uint64
	leading    bool
}

// Open restores a member's directory. The engine serves nobody until the member has found its ensemble.
func Open(options core.Options, config Config) (*core.Engine, *Member, error) {
	if _, listed := config.Roster.Find(config.ID); !listed {
		return nil, nil, fmt.Errorf("myid is %d, and there is no server.%d: add that line, or correct myid", config.ID, config.ID)
	}
	if config.SyncLimit < 1 || config.InitLimit < 1 {
		return nil, nil, fmt.Errorf("syncLimit is %d and initLimit %d: an ensemble needs both, such as 5 and 10", config.SyncLimit, config.InitLimit)
	}
	s := &options.Settings
	s.LogSizeLimitKB, s.CommitLogCount = logSizeLimitKB(s.LogSizeLimitKB), max(s.CommitLogCount, recentTxns)
	m := &Member{
		config: config, settings: *s, random: rand.NewChaCha8(options.Entropy), dir: store.NewDir(options.Fs, s.DataDir, s.DataLogDir),
		fileHash: hashOfServers(config.Roster), lastPosition: lastPosition, peers: map[roster.ID]*peer{},
	}
	_, _ = m.random.Read(options.Entropy[:]) // never fails
	m.forwarder.stream = int64(m.random.Uint64())
	options.ServerID = uint8(config.ID)
	options.OpenReplicator = func(engine *replication.Engine) (replication.Replicator, error) {
		m.engine, m.logger = engine, engine.Logger
		return m, m.start()
	}
	engine, err := core.Open(options)
	return engine, m, err
}

func (m *Member) start() error {
	if err := m.load(); err != nil {
		return err
	}
	_ = m.dir.Fs.Remove(m.incomingPath()) // of a download that a crash cut short; if it stays it only takes room
	counts, err := m.takeInitializeFile()
	m.initialize = counts && m.position().isEmpty() // beside data it is a leftover
	return err
}

func (m *Member) now() int64 { return m.engine.Clock.ElapsedMs() }

// running is false once nothing more may be applied or acknowledged.
func (m *Member) running() bool { return !m.closed && m.engine.Err() == nil }

// Flush implements replication.Replicator.
func (m *Member) Flush() {
	m.installIfDownloaded()
	m.pump()
}

// Close implements replication.Replicator. Pending writes are left to the other members.
func (m *Member) Close() {
	m.dropDownload()
	m.dropUploads()
	m.log.files.closeAll()
	if m.running() {
		m.save()
	}
	m.closed = true
}
