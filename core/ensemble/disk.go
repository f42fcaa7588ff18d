package ensemble

import (
	"fmt"

	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/paddock-zk/paddock/core/internal/fifo"
	"github.com/paddock-zk/paddock/core/store"
	"github.com/paddock-zk/paddock/core/txn"
)

// disk is what a member has asked the Store's log writer for, and what waits for that.
type disk struct {
	// As the files will be once all that is queued has been written.
	currentEpoch, acceptedEpoch uint64
	queued                      recordSummary
	// saved is the record on disk.
	saved recordSummary
	// unsavedBytes have been applied since the record was queued. A start holds them all in memory.
	unsavedBytes int

	waiting    fifo.Queue[afterBatch]
	progressMs int64 // when the writer last finished a batch, or had none
}

// An afterBatch is what follows the writing of the batch with that number.
type afterBatch struct {
	number   int64
	saved    recordSummary
	messages []*pb.Message
}

// A recordSummary is the part of a record that something waits to have on disk.
type recordSummary struct {
	term, vote    uint64
	committedZxid int64
	config        stableConfig
}

func (r *record) summary() recordSummary {
	return recordSummary{r.Term, r.Vote, r.CommittedZxid, r.stableConfig()}
}

// save queues the record as it now is.
func (m *Member) save() {
	encoded := m.record.encode()
	m.db.Store.Enqueue(func() error { return writeRecord(m.dir, encoded) })
	m.disk.queued, m.disk.unsavedBytes = m.record.summary(), 0
	m.saveEpochs()
	m.respondOnceWritten()
}

// saveEpochs must follow the record when an epoch rises, and precede it when
// one falls: an epoch above the record's is the sign that ZooKeeper has run.
func (m *Member) saveEpochs() {
	if term := m.record.Term; term != m.disk.acceptedEpoch {
		m.disk.acceptedEpoch = term
		m.db.Store.Enqueue(func() error { return m.dir.WriteEpoch(acceptedEpochName, term) })
	}
	if epoch := m.record.lastEpoch(); epoch != m.disk.currentEpoch {
		m.disk.currentEpoch = epoch
		m.db.Store.Enqueue(func() error { return m.dir.WriteEpoch(currentEpochName, epoch) })
	}
}

// persist queues what Raft asks to have stored. The commit index is not, since it can be learnt again.
func (m *Member) persist(request *pb.Message) {
	s, unsaved := m.db.Store, false
	if len(request.Entries) > 0 && request.Entries[0].GetIndex() <= m.log.last() {
		m.log.truncate(request.Entries[0].GetIndex() - 1)
		m.log.files.closeAll()
		keep := m.log.zxidAt(m.log.last())
		m.db.Store.Enqueue(func() error { return s.Truncate(keep) })
		m.saveEpochs()
		unsaved = true
	}
	if request.Term != nil && (request.GetTerm() != m.record.Term || request.GetVote() != m.record.Vote) {
		m.record.Term, m.record.Vote, unsaved = request.GetTerm(), request.GetVote(), true
	}
	for _, entry := range request.Entries {
		// currentEpoch then rises between the two terms' entries, which is just what it means to ZooKeeper.
		if entry.GetTerm() != m.log.termAt(m.log.last()).Term {
			m.record.Terms, unsaved = append(m.record.Terms, termStart{entry.GetTerm(), entry.GetIndex()}), true
			m.record.Joined = true
		}
		if unsaved {
			m.save()
			unsaved = false
		}
		payload := m.log.payloadOf(entry)
		if got, want := txn.PeekZxid(payload), m.log.zxidAt(entry.GetIndex()); got != want {
			m.engine.Fail(fmt.Errorf("internal error, please report it: the leader gave zxid %#x where %#x belongs", got, want))
			return
		}
		m.log.unapplied = append(m.log.unapplied, entry)
		s.Append(payload)
	}
	if !m.raft.leading {
		m.stats.ProposalsReceived += int64(len(request.Entries))
	}
	if unsaved {
		m.save()
	}
	m.respondOnceWritten(request.Responses...)
}

// sendAfterVoteIsSaved holds a message back while the term or the vote is not on disk. Raft does that only for its
// responses. A candidate that asked for votes at once could win, crash, and lead the same term again with another log.
func (m *Member) sendAfterVoteIsSaved(message *pb.Message) {
	if saved := &m.disk.saved; saved.term == m.record.Term && saved.vote == m.record.Vote {
		m.sendRaft(message)
	} else {
		m.respondOnceWritten(message)
	}
}

// respondOnceWritten sends messages, or hands them to Raft, once all that is queued now is on disk.
func (m *Member) respondOnceWritten(messages ...*pb.Message) {
	if m.db.Store.Durable() {
		m.respond(messages)
	} else {
		m.disk.waiting.Push(afterBatch{m.db.Store.LastBatch(), m.disk.queued, messages})
	}
}

func (m *Member) respond(messages []*pb.Message) {
	for _, message := range messages {
		if message.GetTo() == m.record.RaftID {
			m.step(message)
		} else {
			m.sendRaft(message)
		}
	}
}

// Written implements replication.Replicator.
func (m *Member) Written(batch *store.Batch) {
	m.disk.progressMs, m.needsPump = m.now(), true
	for waiting := &m.disk.waiting; waiting.Len() > 0 && waiting.Front().number <= batch.Number; {
		done := waiting.Pop()
		m.disk.saved = done.saved
		if m.running() {
			m.respond(done.messages)
		}
	}
	if m.leadership != nil && batch.Number == m.db.Store.LastBatch() {
		m.leadership.delay.written()
	}
	// A snapshot must not get ahead of the record, which holds the membership as of its zxid.
	m.db.Store.LimitSnapshots(m.disk.saved.committedZxid)
}

func (m *Member) saveForSnapshot() {
	if latest, _ := m.db.Store.LatestSnapshot(); latest.Zxid > m.disk.queued.committedZxid {
		m.save()
	}
}

// diskStalled is when ZooKeeper's leader would give up on this member.
func (m *Member) diskStalled() bool {
	return !m.db.Store.Durable() && m.now()-m.disk.progressMs > m.syncLimitMs()
}
