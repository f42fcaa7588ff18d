package core

import (
	"slices"
	"sync"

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

type stats struct {
	amongReaders sync.Mutex // held only by ReceiveReads, whose calls alone overlap

	startedMs    int64
	traffic      monitor.Traffic
	replySizes   monitor.Summary
	authFailures int64
	digests      fifo.Queue[monitor.Digest]
	traceMask    int64
	trace        monitor.Trace
	events       monitor.Events
	host         *monitor.Host

	reads, updates, snapshots monitor.Timer
	snapshotting              bool
	snapshotBeganMs           int64

	clamped, nextClampWarningMs int64
}

// remember keeps recent history, for transactions replayed and committed alike.
func (e *Engine) remember(t *txn.Txn, payload []byte) {
	e.committed.Add(t.Unmarked(payload))
	if t.HasDigest && t.Zxid%digestInterval == 0 {
		e.stats.digests.Push(monitor.Digest{Zxid: t.Zxid, Digest: int64(t.Digest)})
		if e.stats.digests.Len() > digestsKept {
			e.stats.digests.Drop(1)
		}
	}
}

func (e *Engine) countReply(c *conn, r request, size int) {
	latency := e.now.ElapsedMs - r.arrivedMs
	c.traffic.LatencyMs.Add(latency)
	e.stats.traffic.LatencyMs.Add(latency)
	e.stats.replySizes.Add(int64(size))
	c.noteReply(r, e.state.LastZxid, e.now)
}

func (c *conn) noteReply(r request, zxid int64, now Time) {
	c.last.Op, c.last.Zxid, c.last.WallMs = r.op, zxid, now.WallMs
	if r.xid >= 0 {
		c.last.Cxid = r.xid
	}
}

// Report describes the server. Its costly parts are filled in only if asked for.
func (e *Engine) Report(parts monitor.Parts, now Time) *monitor.Report {
	e.setClock(now)
	t, dir, s := e.state.Tree, e.store.Dir(), &e.settings
	r := &monitor.Report{
		Mode: e.role.String(), UptimeMs: e.now.ElapsedMs - e.stats.startedMs, Zxid: e.state.LastZxid,
		Traffic: e.stats.traffic, ReplySizes: e.stats.replySizes, AuthFailures: e.stats.authFailures,
		ConnectionCount: len(e.conns), SessionCount: len(e.state.Sessions), WatchCount: e.watches.Count(),
		KeyedSessionCount: e.countKeyedSessions(),
		// ZooKeeper counts the root twice, as "" and as "/".
		NodeCount: t.Len() + 1, DataBytes: t.Bytes() + 1 + int64(len(t.Root().Data())),
		EphemeralCount: t.EphemeralCount(), CommittedLogCount: e.committed.Len(), TraceMask: e.stats.traceMask,
		Config: monitor.Config{
			SecureClientPort: s.Security.SecureClientPort,
			ClientPort:       s.ClientPort, SnapshotDir: dir.SnapshotDir, LogDir: dir.LogDir, TickMs: s.TickMs,
			MaxConnsPerAddress: s.MaxConnsPerAddress, MinSessionTimeoutMs: s.MinSessionTimeoutMs, MaxSessionTimeoutMs: s.MaxSessionTimeoutMs,
		},
	}
	for _, c := range e.conns {
		r.Outstanding += c.queue.Len()
	}
	if parts&monitor.DirSizes != 0 {
		r.SnapshotDirBytes, r.LogDirBytes = dir.Sizes()
	}
	r.Trace, r.Events = e.stats.trace, e.stats.events
	if parts&monitor.Timings != 0 {
		r.Host, r.Timings = e.stats.host, []monitor.Timing{
			e.stats.reads.Timing(monitor.ReadLatency), e.stats.updates.Timing(monitor.UpdateLatency), e.stats.snapshots.Timing(monitor.SnapshotTime),
		}
	}
	if parts&monitor.Digests != 0 {
		r.Digests = slices.Clone(e.stats.digests.Items())
	}
	if parts&(monitor.Connections|monitor.Watches) != 0 {
		for _, c := range e.sortedConns() {
			r.Connections = append(r.Connections, e.describeConn(c, parts))
		}
	}
	if parts&monitor.Sessions != 0 {
		r.Sessions = e.describeSessions()
	}
	if e.ensemble != nil {
		e.ensemble.Describe(r)
	}
	return r
}

func (e *Engine) describeConn(c *conn, parts monitor.Parts) monitor.Connection {
	described := monitor.Connection{
		ID: uint32(c.id), Peer: c.peer, Reading: !c.paused && c.phase <= serving, OpenedWallMs: c.openedAt.WallMs,
		ExpiresWallMs: c.openedAt.WallMs + int64(e.settings.HandshakeTimeoutMs),
		Queued:        c.queue.Len(), Traffic: c.traffic, Last: c.last,
	}
	if s := c.session; s != nil {
		described.SessionID, described.TimeoutMs, described.ExpiresWallMs = s.ID, s.TimeoutMs, e.wallAt(e.sessions.Deadline(s))
	}
	if parts&monitor.Watches != 0 {
		for path, modes := range c.watcher.All() {
			if modes.SeesData() {
				described.DataWatches = append(described.DataWatches, path)
			}
		}
		slices.Sort(described.DataWatches)
	}
	return described
}

func (e *Engine) describeSessions() (sessions []monitor.Session) {
	for _, s := range e.sessions.All() {
		described := monitor.Session{ID: s.ID, ExpiresWallMs: e.wallAt(e.sessions.Deadline(s))}
		for _, path := range e.state.Tree.Ephemerals(s.ID) {
			described.Ephemerals = append(described.Ephemerals, string(path))
		}
		sessions = append(sessions, described)
	}
	return sessions
}

func (e *Engine) wallAt(elapsedMs int64) int64 { return e.now.WallMs + elapsedMs - e.now.ElapsedMs }

// answerWord answers the four-letter word that starts input, once its argument has arrived too.
func (e *Engine) answerWord(c *conn, input []byte) {
	word := string(input[:4])
	if !monitor.Allows(e.settings.FourLetterWords, word) {
		c.output = monitor.AppendRefusal(c.output, word)
		e.close(c)
		return
	}
	if word == "stmk" {
		d := wire.NewDecoder(input[4:])
		mask := d.Int64()
		if d.Failed() {
			return
		}
		e.stats.traceMask = mask
	}
	c.traffic.Received++
	e.stats.traffic.Received++
	e.Control(monitor.Order{ResetStats: word == "srst", ResetConnections: word == "crst"}, e.now)
	c.output = monitor.AppendAnswer(c.output, word, e.Report(monitor.PartsFor(word), e.now))
	e.close(c)
}
