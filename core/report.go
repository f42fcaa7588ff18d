package core

import (
	"slices"

	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/replication"
	"github.com/paddock-zk/paddock/core/wire"
)

// Report describes the server. Its costly parts are filled in only if asked for.
func (e *Engine) Report(parts monitor.Parts, now Time) *monitor.Report {
	e.setClock(now)
	dir, s := e.db.Store.Dir(), e.settings
	r := &monitor.Report{
		Mode: e.role.String(), AuthFailures: e.auth.failures, WatchCount: e.reader.watches.Count(),
		Config: monitor.Config{
			SecureClientPort: s.Security.SecureClientPort,
			ClientPort:       s.ClientPort, SnapshotDir: dir.SnapshotDir, LogDir: dir.LogDir, TickMs: s.TickMs,
			MaxConnsPerAddress: s.MaxConnsPerAddress, MinSessionTimeoutMs: s.MinSessionTimeoutMs, MaxSessionTimeoutMs: s.MaxSessionTimeoutMs,
		},
	}
	e.stats.describe(r, parts)
	e.conns.describe(r, parts, &e.db)
	describeDatabase(r, parts, &e.db, e.clock.Now())
	e.replicator.Describe(r)
	return r
}

func describeDatabase(r *monitor.Report, parts monitor.Parts, db *replication.Database, now Time) {
	t := db.State.Tree
	// ZooKeeper counts the root twice, as "" and as "/".
	r.NodeCount, r.DataBytes = t.Len()+1, t.Bytes()+1+int64(len(t.Root().Data()))
	r.Zxid, r.EphemeralCount, r.CommittedLogCount = db.State.LastZxid, t.EphemeralCount(), db.Recent.Len()
	r.SessionCount, r.Events.Expiries = len(db.State.Sessions), db.Sessions.Expiries()
	for id := range db.State.Sessions {
		if db.IsKeyed(id) {
			r.KeyedSessionCount++
		}
	}
	if parts&monitor.DirSizes != 0 {
		r.SnapshotDirBytes, r.LogDirBytes = db.Store.Dir().Sizes()
	}
	if parts&monitor.Sessions == 0 {
		return
	}
	for _, s := range db.Sessions.All() {
		described := monitor.Session{ID: s.ID, ExpiresWallMs: wallAt(db.Sessions.Deadline(s), now)}
		for _, path := range t.Ephemerals(s.ID) {
			described.Ephemerals = append(described.Ephemerals, string(path))
		}
		r.Sessions = append(r.Sessions, described)
	}
}

func (t *connections) describe(r *monitor.Report, parts monitor.Parts, db *replication.Database) {
	r.ConnectionCount = len(t.open)
	for _, c := range t.open {
		r.Outstanding += c.queue.Len()
	}
	if parts&(monitor.Connections|monitor.Watches) == 0 {
		return
	}
	for _, c := range t.sorted() {
		described := monitor.Connection{
			ID: uint32(c.id), Peer: c.peer, Reading: !c.paused && c.phase <= serving, OpenedWallMs: c.openedAt.WallMs,
			ExpiresWallMs: c.openedAt.WallMs + int64(t.settings.HandshakeTimeoutMs),
			Queued:        c.queue.Len(), Traffic: c.traffic, Last: c.last,
		}
		if s := c.Session; s != nil {
			described.SessionID, described.TimeoutMs, described.ExpiresWallMs = s.ID, s.TimeoutMs, wallAt(db.Sessions.Deadline(s), t.clock.Now())
		}
		if parts&monitor.Watches != 0 {
			described.DataWatches = c.dataWatches()
		}
		r.Connections = append(r.Connections, described)
	}
}

func (c *conn) dataWatches() (paths []string) {
	for path, modes := range c.watcher.All() {
		if modes.SeesData() {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

func wallAt(elapsedMs int64, now Time) int64 { return now.WallMs + elapsedMs - now.ElapsedMs }

// answerWord answers the four-letter word that starts input, once its argument has arrived too.
func (e *Engine) answerWord(c *conn, input []byte) {
	word := string(input[:4])
	if !monitor.Allows(e.settings.FourLetterWords, word) {
		c.output = monitor.AppendRefusal(c.output, word)
		e.conns.close(c)
		return
	}
	command := monitor.Command{ResetStats: word == "srst", ResetConnections: word == "crst"}
	if word == "stmk" {
		d := wire.NewDecoder(input[4:])
		command.TraceMask = new(d.Int64())
		if d.Failed() {
			return
		}
	}
	c.traffic.Received++
	e.stats.countFrame(len(word))
	e.Control(command, e.clock.Now())
	c.output = monitor.AppendAnswer(c.output, word, e.Report(monitor.PartsFor(e.settings.FourLetterWords, word), e.clock.Now()))
	e.conns.close(c)
}
