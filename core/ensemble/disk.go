package ensemble

import (
	"fmt"

	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/store"
	"github.com/paddock-zk/paddock/core/txn"
)

// disk is a member's Commits lane: its log and side files, written strictly in order.
type disk struct {
	next    diskJob
	running *diskJob
	choring bool // a job of the Chores lane is running

	// As the files will be once all that is queued has run.
	currentEpoch, acceptedEpoch uint64
	queued                      recordSummary
	// saved is the record on disk.
	saved recordSummary
	// unsavedBytes have been applied since the record was queued. A start holds them all in memory.
	unsavedBytes int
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

type diskJob struct {
	steps   []func() error
	batches []*store.Batch
	// responses are Raft's messages that must wait for the steps.
	responses []*pb.Message
	saves     recordSummary
	startedMs int64
	err       error
}

// queue adds a step after all entries so far.
func (m *Member) queue(step func() error) {
	m.sealBatches()
	m.disk.next.steps = append(m.disk.next.steps, step)
}

func (m *Member) sealBatches() {
	for s, job := m.engine.Store(), &m.disk.next; s.HasBatch(); {
		batch := s.NextBatch()
		job.steps, job.batches = append(job.steps, func() error { return s.WriteBatch(batch) }), append(job.batches, batch)
	}
}

// save queues the record as it now is.
func (m *Member) save() {
	encoded := m.record.encode()
	m.queue(func() error { return writeRecord(m.dir, encoded) })
	m.disk.queued, m.disk.unsavedBytes = m.record.summary(), 0
	m.saveEpochs()
}

// saveEpochs must follow the record when an epoch rises, and precede it when
// one falls: an epoch above the record's is the sign that ZooKeeper has run.
func (m *Member) saveEpochs() {
	if term := m.record.Term; term != m.disk.acceptedEpoch {
		m.disk.acceptedEpoch = term
		m.queue(func() error { return writeEpoch(m.dir, acceptedEpochName, term) })
	}
	if epoch := m.record.lastEpoch(); epoch != m.disk.currentEpoch {
		m.disk.currentEpoch = epoch
		m.queue(func() error { return writeEpoch(m.dir, currentEpochName, epoch) })
	}
}

// persist queues what Raft asks to have stored. The commit index is not, since it can be learnt again.
func (m *Member) persist(request *pb.Message) {
	s, unsaved := m.engine.Store(), false
	if len(request.Entries) > 0 && request.Entries[0].GetIndex() <= m.log.last() {
		m.log.truncate(request.Entries[0].GetIndex() - 1)
		m.log.files.closeAll()
		keep := m.log.zxidAt(m.log.last())
		m.queue(func() error { return s.Truncate(keep) })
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
	if unsaved {
		m.save()
	}
	m.disk.next.responses = append(m.disk.next.responses, request.Responses...)
	m.respondIfIdle()
}

// sendAfterVoteIsSaved holds a message back while the term or the vote is not on disk. Raft does that only for its
// responses. A candidate that asked for votes at once could win, crash, and lead the same term again with another log.
func (m *Member) sendAfterVoteIsSaved(message *pb.Message) {
	if saved := &m.disk.saved; saved.term == m.record.Term && saved.vote == m.record.Vote {
		m.sendRaft(message)
	} else {
		m.disk.next.responses = append(m.disk.next.responses, message)
	}
}

func (m *Member) diskQueued() bool { return len(m.disk.next.steps) > 0 || m.engine.Store().HasBatch() }
func (m *Member) diskIdle() bool   { return m.disk.running == nil && !m.diskQueued() }

func (m *Member) respondIfIdle() {
	if m.diskIdle() {
		responses := m.disk.next.responses
		m.disk.next.responses = nil
		m.respond(responses)
	}
}

func (m *Member) respond(responses []*pb.Message) {
	for _, response := range responses {
		if response.GetTo() == m.record.RaftID {
			m.step(response)
		} else if m.node != nil {
			m.sendRaft(response)
		}
	}
}

// Ready is core.Engine's.
func (m *Member) Ready(lane core.Lane) bool {
	if !m.usable() {
		return false
	}
	if lane == core.Commits {
		return m.disk.running == nil && m.diskQueued()
	}
	// A snapshot must not get ahead of the record, which holds the membership as of its zxid.
	return m.engine.Ready(lane) && m.snapshotZxid() <= m.disk.saved.committedZxid
}

func (m *Member) snapshotZxid() int64 {
	latest, _ := m.engine.Store().LatestSnapshot()
	return latest.Zxid
}

// diskStalled is when ZooKeeper's leader would give up on this member.
func (m *Member) diskStalled() bool {
	return m.disk.running != nil && m.now.ElapsedMs-m.disk.running.startedMs > m.silenceLimitMs()
}

// Begin is core.Engine's.
func (m *Member) Begin(lane core.Lane) (run func()) {
	if !m.Ready(lane) {
		return nil
	}
	if lane != core.Commits {
		m.disk.choring = true
		return m.engine.Begin(lane)
	}
	m.sealBatches()
	job := new(m.disk.next)
	job.saves, job.startedMs = m.disk.queued, m.now.ElapsedMs
	m.disk.running, m.disk.next = job, diskJob{}
	return func() {
		for i := 0; i < len(job.steps) && job.err == nil; i++ {
			job.err = job.steps[i]()
		}
	}
}

// Finish is core.Engine's.
func (m *Member) Finish(lane core.Lane, now core.Time) {
	m.setClock(now)
	if lane != core.Commits {
		m.disk.choring = false
		m.engine.Finish(lane, now)
		return
	}
	job := m.disk.running
	if m.disk.running = nil; job.err != nil {
		m.engine.Fail(job.err)
		return
	}
	m.disk.saved, m.stirred = job.saves, true
	for _, batch := range job.batches {
		m.engine.Store().FinishBatch(batch)
	}
	m.saveForSnapshot()
	m.respond(job.responses)
	m.respondIfIdle()
}

func (m *Member) saveForSnapshot() {
	if m.snapshotZxid() > m.disk.queued.committedZxid {
		m.save()
	}
}
