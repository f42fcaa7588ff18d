package ensemble

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"log/slog"
	"math"

	"github.com/pkg/errors"
	"go.etcd.io/raft/v3"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/store"
	"github.com/paddock-zk/paddock/core/txn"
)

const (
	maxAppendBytes   = 1 << 20
	maxInflightBytes = 8 << 20
	maxInflight      = 1024
	maxApplyBytes    = 4 << 20
)

// load builds the incarnation from the directory.
func (m *Member) load() error {
	stored, current, accepted, err := m.readSideFiles()
	if err != nil {
		return err
	}
	engine, err := m.openEngine(stored)
	if err != nil {
		return err
	}
	tail := engine.Store().TakeUncommitted()
	// A standalone ZooKeeper leaves the epochs alone, but not the logs and snapshots.
	if stored != nil && (engine.Store().State().LastZxid > stored.CommittedZxid || (tail.Unmarked && m.options.Settings.ForceSync)) {
		engine.Store().Abandon()
		stored = nil
		if engine, err = m.openEngine(nil); err != nil {
			return err
		}
	}

	fingerprint := sha256.Sum256(append([]byte("cluster id "), engine.Store().Secret()[:]...))
	next := incarnation{engine: engine, cluster: binary.BigEndian.Uint64(fingerprint[:])}
	next.disk = disk{currentEpoch: current, acceptedEpoch: accepted, savedZxid: engine.Store().State().LastZxid}
	next.disk.queuedZxid = next.disk.savedZxid
	if stored != nil {
		next.record = *stored
	} else {
		next.record = m.firstRecord(engine.Store().State().LastZxid, current, accepted)
	}
	if next.log, err = newRaftLog(engine, &next.record.history, tail.Payloads); err != nil {
		engine.Store().Abandon()
		return fmt.Errorf("%s: %w: %s", m.dir.LogDir, err, refillRemedy)
	}
	m.incarnation = next
	m.log.history = &m.record.history
	m.showRoster()
	if stored != nil {
		m.startRaft()
	}
	return nil
}

// readSideFiles completes an interrupted install. It gives no record if there is none, or if ZooKeeper has run since.
func (m *Member) readSideFiles() (stored *record, current, accepted uint64, err error) {
	if stored, err = readRecord(m.dir); err != nil {
		return nil, 0, 0, err
	}
	if accepted, err = readEpoch(m.dir, acceptedEpochName); err != nil {
		return nil, 0, 0, err
	}
	if stored != nil && accepted > stored.Term {
		stored = nil
	}
	if stored != nil && stored.Installing != nil {
		if stored, err = m.completeInstall(stored); err != nil {
			return nil, 0, 0, errors.Wrap(err, "cannot replace this member's files with its leader's")
		}
	}
	if current, err = readEpoch(m.dir, currentEpochName); err != nil {
		return nil, 0, 0, err
	}
	if stored != nil && current > stored.lastEpoch() {
		stored = nil
	}
	return stored, current, accepted, nil
}

func (m *Member) openEngine(stored *record) (*core.Engine, error) {
	options := m.options
	_, _ = m.random.Read(options.Entropy[:]) // never fails
	options.Member = &core.MemberOptions{ServerID: uint8(m.config.ID), CommittedZxid: math.MaxInt64, Ensemble: (*ensemble)(m)}
	if stored != nil {
		options.Member.CommittedZxid = stored.CommittedZxid
	}
	engine, err := core.Open(options)
	if damage := (*store.DamageError)(nil); errors.As(err, &damage) {
		damage.Remedy = refillRemedy + "; otherwise " + damage.Remedy
		return nil, errors.WithMessage(damage, "this member cannot start")
	}
	return engine, err
}

// firstRecord makes all that a directory holds the base of a new lineage. It is
// stored only once the member is oriented: till then the directory is left as it is.
func (m *Member) firstRecord(lastZxid int64, currentEpoch, acceptedEpoch uint64) record {
	base := position{Epoch: max(currentEpoch, uint64(txn.Epoch(lastZxid))), Zxid: lastZxid}
	return record{
		Term:    max(base.Epoch, acceptedEpoch),
		history: history{Lineage: m.random.Uint64(), Base: base, CommittedZxid: lastZxid, Roster: m.config.Roster},
	}
}

func (m *Member) startRaft() {
	m.log.term, m.log.vote = m.record.Term, m.record.Vote
	m.raft.term, m.stirred = m.record.Term, true
	m.timers.campaignTerm = m.record.Term
	m.saveEpochs()
	m.node, _ = raft.NewRawNode(&raft.Config{ // which panics rather than fails
		ID: raftID(m.config.ID), Storage: m.log, Applied: m.log.applied,
		ElectionTick: electionTicks, HeartbeatTick: 1, PreVote: true, CheckQuorum: true,
		AsyncStorageWrites: true, DisableProposalForwarding: true, StepDownOnRemoval: true,
		// The changes are worked out from the rosters when an entry is applied, and
		// the leader holds all writes while one is under way.
		DisableConfChangeValidation: true,
		MaxSizePerMsg:               maxAppendBytes, MaxCommittedSizePerReady: maxApplyBytes,
		MaxInflightMsgs: maxInflight, MaxInflightBytes: maxInflightBytes,
		Logger: &raft.DefaultLogger{Logger: slog.NewLogLogger(m.logger.Handler(), slog.LevelDebug)},
	})
}
