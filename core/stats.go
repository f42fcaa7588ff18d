package core

import (
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/paddock-zk/paddock/core/activity"
	"github.com/paddock-zk/paddock/core/clock"
	"github.com/paddock-zk/paddock/core/internal/fifo"
	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/wire"
)

// The hash word shows the digest at every digestInterval-th zxid, for the last digestsKept of them.
const (
	digestInterval = 128
	digestsKept    = 1024
)

// stats owns all that the engine counts and times.
type stats struct {
	clock        *clock.Clock
	amongReaders sync.Mutex // held only by ReceiveReads, whose calls alone overlap

	startedMs         int64
	traffic           monitor.Traffic
	replySizes        monitor.Summary
	replayed, batches monitor.Summary // transactions in each restore, and in each write of the log
	events            monitor.Events
	digests           fifo.Queue[monitor.Digest]
	host              *monitor.Host
	traceMask         int64
	tracer            tracer
	usage             usage
	meter             *activity.Meter

	reads, updates, propagation, snapshots monitor.Timer
	snapshotting                           bool
	snapshotBeganMs                        int64
}

func newStats(now *clock.Clock, logger *slog.Logger) *stats {
	return &stats{clock: now, meter: activity.NewMeter(), traceMask: monitor.DefaultTraceMask, tracer: tracer{clock: now, logger: logger}}
}

func (s *stats) since(elapsedMs int64) time.Duration {
	return time.Duration(s.clock.ElapsedMs()-elapsedMs) * time.Millisecond
}

func (s *stats) countFrame(bytes int) {
	s.traffic.Received++
	s.events.ReceivedBytes += int64(bytes)
}

// countApplied is for committed transactions, not replayed ones.
func (s *stats) countApplied(t *txn.Txn, isServing bool) {
	s.usage.countWrites(t)
	// The time is the leader's, whose clock may be ahead. A member that is catching up applies old ones.
	if ms := s.clock.Now().WallMs - t.Time; ms >= 0 && isServing {
		s.propagation.Add(time.Duration(ms) * time.Millisecond)
	}
}

// countReply is for a reply that has just been completed.
func (s *stats) countReply(c *conn, r reply) {
	latency := s.clock.ElapsedMs() - r.arrivedMs
	c.traffic.LatencyMs.Add(latency)
	s.traffic.LatencyMs.Add(latency)
	s.replySizes.Add(int64(len(c.output) - r.mark - frameHeaderBytes))
	c.noteReply(r, s.clock.Now())
}

func (c *conn) noteReply(r reply, now Time) {
	c.last.Op, c.last.Zxid, c.last.WallMs = r.op, r.zxid, now.WallMs
	if r.xid >= 0 {
		c.last.Cxid = r.xid
	}
}

func (s *stats) countRead(c *conn, r reply, body []byte, code wire.Code) {
	s.reads.Add(s.since(r.arrivedMs))
	if s.tracer.On {
		s.tracer.traceRead(c, r, body, code)
	}
}

// countUpdate is for a write or a sync.
func (s *stats) countUpdate(c *conn, r reply, code wire.Code) {
	s.updates.Add(s.since(r.arrivedMs))
	if len(c.traced) > 0 {
		s.tracer.traceAnswer(c, r, code)
	}
}

// batchRead takes the lock only when the reads of one call cover many namespaces.
func (s *stats) batchRead(batch *monitor.ReadBatch, r *wire.Request, body []byte) {
	size, _ := readSize(r, body) // every plain read counts
	if full := batch.Add(r.Path, size); full {
		s.amongReaders.Lock()
		defer s.amongReaders.Unlock()
		batch.Flush(&s.usage.namespaces)
	}
}

func (s *stats) countInstantReads(c *conn, receivedBytes int, replySizes monitor.Summary, batch *monitor.ReadBatch) {
	s.amongReaders.Lock()
	defer s.amongReaders.Unlock()
	batch.Flush(&s.usage.namespaces)
	s.events.ReceivedBytes += int64(receivedBytes)
	for _, traffic := range [...]*monitor.Traffic{&c.traffic, &s.traffic} {
		traffic.Received += replySizes.Count
		traffic.Sent += replySizes.Count
		traffic.LatencyMs.Merge(monitor.Summary{Count: replySizes.Count})
	}
	s.replySizes.Merge(replySizes)
	s.reads.AddInstants(replySizes.Count)
}

// noteDigest is for transactions replayed and committed alike.
func (s *stats) noteDigest(t *txn.Txn) {
	if t.HasDigest && t.Zxid%digestInterval == 0 {
		s.digests.Push(monitor.Digest{Zxid: t.Zxid, Digest: int64(t.Digest)})
		if s.digests.Len() > digestsKept {
			s.digests.Drop(1)
		}
	}
}

// timeSnapshot is called before and after each background job.
func (s *stats) timeSnapshot(complete bool) {
	if !complete && !s.snapshotting {
		s.snapshotting, s.snapshotBeganMs = true, s.clock.ElapsedMs()
	} else if complete && s.snapshotting {
		s.snapshotting = false
		s.snapshots.Add(s.since(s.snapshotBeganMs))
	}
}

func (s *stats) control(command *monitor.Command) {
	if command.ResetStats {
		s.traffic, s.replySizes = monitor.Traffic{}, monitor.Summary{}
	}
	if command.TraceMask != nil {
		s.traceMask = *command.TraceMask
	}
	if command.Trace != nil {
		s.tracer.Trace = *command.Trace
	}
	if command.Host != nil {
		s.host = command.Host
	}
}

func (s *stats) describe(r *monitor.Report, parts monitor.Parts) {
	r.UptimeMs, r.Traffic, r.ReplySizes, r.Events = s.clock.ElapsedMs()-s.startedMs, s.traffic, s.replySizes, s.events
	r.TraceMask, r.Trace = s.traceMask, s.tracer.Trace
	if parts&monitor.Timings != 0 {
		r.Host = s.host
		r.Timings = []monitor.Timing{
			s.reads.Timing(monitor.ReadLatency), s.updates.Timing(monitor.UpdateLatency),
			s.propagation.Timing(monitor.PropagationLatency), s.snapshots.Timing(monitor.SnapshotTime),
		}
		r.Series = []monitor.Series{{Name: "startup_txns_loaded", Summary: s.replayed}, {Name: "sync_processor_batch_size", Summary: s.batches}}
	}
	s.usage.describe(r, parts)
	if parts&monitor.Digests != 0 {
		r.Digests = slices.Clone(s.digests.Items())
	}
}
