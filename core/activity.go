package core

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"maps"
	"math"
	"slices"

	"github.com/paddock-zk/paddock/core/activity"
	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/prepare"
	"github.com/paddock-zk/paddock/core/replication"
	"github.com/paddock-zk/paddock/core/state"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/wire"
)

// These bound the answer to one survey.
const (
	surveyedSessions   = 1000
	surveyedIdentities = 4
	surveyedBusiest    = 50
	surveyedChanges    = 100
)

// sample is for a request that the connection's sampler found due.
func (s *stats) sample(c *conn, kind activity.Kind, path []byte, size int) {
	s.meter.Add(&c.sampler, &activity.Sample{Kind: kind, Bytes: size, Path: path, Session: c.SessionID, Address: c.peer, User: c.Identity.User()})
}

// sampleRead is for a read whose result is the connection's output from start on.
func (s *stats) sampleRead(c *conn, path []byte, start int) {
	if size := len(path) + max(len(c.output)-start, 0); c.sampler.Due(activity.Read, size) {
		s.sample(c, activity.Read, path, size)
	}
}

func (s *stats) sampleWrite(c *conn, w *prepare.Write) {
	for i := range w.Steps {
		step, kind := &w.Steps[i], activity.Write
		if step.Op == wire.OpSync || step.Op == wire.OpCheck {
			kind = activity.Read
		}
		if size := len(step.Path) + len(step.Data); c.sampler.Due(kind, size) {
			s.sample(c, kind, step.Path, size)
		}
	}
}

func (t *connections) rotateMeter() {
	t.stats.meter.Rotate(t.clock.ElapsedMs())
	for _, c := range t.open {
		c.sampler = activity.Sampler{}
	}
}

// describeMember answers this member's part of a survey, by its own rule of access.
func (e *Engine) describeMember(q *memberQuestion) activity.Member {
	m := activity.Member{Role: e.role.String(), Zxid: e.db.State.LastZxid, Connections: len(e.conns.open)}
	if !e.showsClients(q.Super) {
		m.Problem = "its 4lw.commands.whitelist lacks cons"
		return m
	}
	if q.Load {
		m.Load = e.stats.meter.Load(e.clock.ElapsedMs(), surveyedBusiest)
	}
	for _, id := range slices.Sorted(maps.Keys(e.clients.open)) {
		if (q.Sessions != nil && q.Sessions.From <= id && id <= q.Sessions.To) || slices.Contains(q.Authors, id) {
			m.Clients = append(m.Clients, describeClient(e.clients.open[id], e.conns.bySession[id]))
		}
	}
	for _, client := range e.clients.ended.Items() {
		if slices.Contains(q.Authors, client.Session) {
			m.Clients = append(m.Clients, activity.Connection{Client: client})
		}
	}
	m.Expired = q.Expire != 0 && e.ExpireSession(q.Expire, e.clock.Now())
	return m
}

// describeClient takes the session's connection, or nil.
func describeClient(client activity.Client, c *conn) activity.Connection {
	described := activity.Connection{Client: client}
	if c == nil || c.Session == nil || c.phase == closed {
		return described
	}
	described.Open, described.TimeoutMs, described.Watches = true, c.timeoutMs, c.watcher.Len()
	proved := c.Identity.Users()[1:] // the first is its address
	for _, who := range proved[:min(len(proved), surveyedIdentities)] {
		described.Identities = append(described.Identities, monitor.Abbreviate(who.Scheme+":"+who.ID))
	}
	return described
}

func listSessions(db *replication.Database, ids activity.Range) (sessions []activity.Session, more bool) {
	for _, id := range slices.Sorted(maps.Keys(db.State.Sessions)) {
		if id < ids.From || id > ids.To {
			continue
		}
		if len(sessions) == surveyedSessions {
			return sessions, true
		}
		sessions = append(sessions, activity.Session{ID: id, TimeoutMs: db.State.Sessions[id], Ephemerals: db.State.Tree.EphemeralCountOf(id)})
	}
	return sessions, false
}

func recentHistory(recent *state.CommittedLog, released []releasedNode, path []byte) *activity.History {
	h, encoded := &activity.History{Changes: []activity.Change{}}, wire.AppendBuffer(nil, path)
	var t txn.Txn
	oldestZxid := int64(math.MaxInt64)
	for h.Searched < recent.Len() && len(h.Changes) < surveyedChanges {
		h.Searched++
		payload := recent.At(recent.Len() - h.Searched)
		oldestZxid = txn.PeekZxid(payload)
		if !bytes.Contains(payload, encoded) || t.Decode(payload) != nil || t.Failure() != wire.OK || t.Type == wire.OpCloseSession {
			continue
		}
		for _, change := range slices.Backward(t.Changes) {
			if bytes.Equal(change.Path, path) && change.Type != wire.OpCheck {
				h.Changes = append(h.Changes, activity.Change{Zxid: t.Zxid, Time: t.Time, Type: change.Type.String(), Session: t.Session})
			}
		}
	}
	pathHash := sha256.Sum256(path)
	for _, node := range released {
		if node.pathHash == pathHash && node.change.Zxid >= oldestZxid {
			h.Changes = append(h.Changes, node.change)
		}
	}
	slices.SortStableFunc(h.Changes, func(a, b activity.Change) int { return cmp.Compare(b.Zxid, a.Zxid) })
	h.Changes = h.Changes[:min(len(h.Changes), surveyedChanges)]
	for i := recent.Len() - h.Searched; i < recent.Len() && h.SinceMs == 0; i++ { // a marker may have no time
		if t.Decode(recent.At(i)) == nil {
			h.SinceMs = t.Time
		}
	}
	return h
}
