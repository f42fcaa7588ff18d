package ensemble

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"log/slog"
	"math"
	"slices"

	"github.com/pkg/errors"
	"go.etcd.io/raft/v3"

	"github.com/paddock-zk/paddock/core/replication"
	"github.com/paddock-zk/paddock/core/roster"
	"github.com/paddock-zk/paddock/core/store"
	"github.com/paddock-zk/paddock/core/txn"
)

const (
	maxAppendBytes = 1 << 20
	// maxInflightBytes bounds how long a ping's reply waits behind appends on a slow link.
	maxInflightBytes = 2 << 20
	maxInflight      = 1024
	maxApplyBytes    = 4 << 20
)

// load builds all that comes from the directory.
func (m *Member) load() error {
	stored, current, accepted, err := m.readSideFiles()
	if err != nil {
		return err
	}
	db, err := m.restore(stored)
	if err != nil {
		return err
	}
	tail := db.Store.TakeUncommitted()
	if stored != nil && stored.isOutdatedBy(db.State.LastZxid, tail, m.settings.ForceSync) {
		stored, tail = nil, store.Uncommitted{}
		db, err = m.restore(nil)
		if err != nil {
			return err
		}
	}
	if stored == nil {
		stored = new(m.firstRecord(db.State.LastZxid, current, accepted))
	}
	log, err := newRaftLog(db, &stored.history, tail.Payloads)
	if err != nil {
		return fmt.Errorf("%s: %w: %s", m.dir.LogDir, err, refillRemedy)
	}
	fingerprint := sha256.Sum256(append([]byte("cluster id "), db.Store.Secret()[:]...))
	m.restored = restored{
		db: db, cluster: binary.BigEndian.Uint64(fingerprint[:]), record: *stored, log: log,
		disk: disk{currentEpoch: current, acceptedEpoch: accepted, progressMs: m.now()}, completeVersion: stored.Roster.Version,
	}
	m.log.history = &m.record.history
	err = m.settleRecord()
	m.showRoster()
	m.saveEpochs()
	m.startRaft()
	return err
}

// isOutdatedBy reports whether something else has written to the logs or snapshots, as a standalone ZooKeeper or an operator's restore does.
func (r *record) isOutdatedBy(restoredZxid int64, tail store.Uncommitted, marksBatches bool) bool {
	if !r.Joined {
		return restoredZxid != r.CommittedZxid || len(tail.Payloads) > 0
	}
	return restoredZxid > r.CommittedZxid || (tail.Unmarked && marksBatches)
}

// settleRecord stores the Raft id before any peer hears of it. An ensemble could wait for ever for one that a crash had lost.
func (m *Member) settleRecord() error {
	r := &m.record
	m.dropFloor()
	if serverID(r.RaftID) != m.config.ID { // a copy of another member's directory
		r.RaftID = m.newRaftID()
	}
	if !r.Joined {
		r.Lineage, r.Roster, r.Outgoing, r.Raft = m.random.Uint64(), m.config.Roster, roster.Roster{}, raftConfig{}
	}
	for _, rewind := range m.db.Rewinds {
		if !slices.Contains(r.Rewinds, rewind) {
			r.Rewinds = append(r.Rewinds, rewind)
		}
	}
	m.db.Rewinds = r.Rewinds
	m.disk.saved = r.summary()
	m.disk.queued = m.disk.saved
	m.db.Store.LimitSnapshots(r.CommittedZxid)
	return writeRecord(m.dir, r.encode())
}

// reload lets change work on the directory, and then starts afresh from it. The Store must be idle.
func (m *Member) reload(change func() error) {
	m.setRole(roleTerm{})
	err := change()
	if err == nil {
		m.log.files.closeAll()
		m.dropUploads()
		m.dropDownload()
		m.db.Store.Abandon()
		err = m.load()
	}
	if err != nil {
		m.engine.Fail(err)
	}
	m.election.quorumPossibleMs = m.now()
}

// readSideFiles completes an interrupted install. It gives no record if there is none, or if ZooKeeper has run since.
func (m *Member) readSideFiles() (stored *record, current, accepted uint64, err error) {
	stored, err = readRecord(m.dir)
	if err != nil {
		return nil, 0, 0, err
	}
	accepted, err = m.dir.ReadEpoch(acceptedEpochName)
	if err != nil {
		return nil, 0, 0, err
	}
	if stored != nil && accepted > stored.Term {
		stored = nil
	}
	if stored != nil {
		m.migrate(stored)
	}
	if stored != nil && stored.Installing != nil {
		stored, err = m.completeInstall(stored)
		if err != nil {
			return nil, 0, 0, errors.Wrap(err, "cannot replace this member's files with its leader's")
		}
	}
	current, err = m.dir.ReadEpoch(currentEpochName)
	if err != nil {
		return nil, 0, 0, err
	}
	if stored != nil && current > stored.lastEpoch() {
		stored = nil
	}
	return stored, current, accepted, nil
}

func (m *Member) restore(stored *record) (*replication.Database, error) {
	committedZxid := int64(math.MaxInt64)
	if stored != nil {
		committedZxid = stored.CommittedZxid
	}
	db, err := m.engine.Restore(&committedZxid)
	if damage := (*store.DamageError)(nil); errors.As(err, &damage) {
		damage.Remedy = refillRemedy + "; otherwise " + damage.Remedy
		return nil, errors.WithMessage(damage, "this member cannot start")
	}
	return db, err
}

// firstRecord makes all that a directory holds the base of a new lineage. It may have voted in ZooKeeper's last epoch, so that vote is spent.
func (m *Member) firstRecord(lastZxid int64, currentEpoch, acceptedEpoch uint64) record {
	base, id := position{Epoch: max(currentEpoch, uint64(txn.Epoch(lastZxid))), Zxid: lastZxid}, m.newRaftID()
	// A config file can outlast the data. Its version must not seem later than that of the next reconfig.
	term := max(base.Epoch, acceptedEpoch, min(uint64(txn.Epoch(m.config.Roster.Version)), maxTerm/2))
	return record{RaftID: id, Term: term, Vote: id, history: history{Base: base, CommittedZxid: lastZxid}}
}

// startRaft replaces the Raft node. No write of the last one may be under way.
func (m *Member) startRaft() {
	m.log.term, m.log.vote = m.record.Term, m.record.Vote
	m.raft, m.needsPump = raftState{term: m.record.Term}, true
	m.election.lastLedTerm = m.record.Term
	m.node, _ = raft.NewRawNode(&raft.Config{ // which panics rather than fails
		ID: m.record.RaftID, Storage: m.log, Applied: m.log.applied,
		ElectionTick: m.electionTicks(), HeartbeatTick: 1, PreVote: true, CheckQuorum: true,
		AsyncStorageWrites: true, DisableProposalForwarding: true, StepDownOnRemoval: true,
		// The changes are worked out from the rosters when an entry is applied, and
		// the leader holds all writes while one is under way.
		DisableConfChangeValidation: true,
		MaxSizePerMsg:               maxAppendBytes, MaxCommittedSizePerReady: maxApplyBytes,
		MaxInflightMsgs: maxInflight, MaxInflightBytes: maxInflightBytes,
		Logger: &raft.DefaultLogger{Logger: slog.NewLogLogger(m.logger.Handler(), slog.LevelDebug)},
	})
}
