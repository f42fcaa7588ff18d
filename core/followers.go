package core

import (
	"bytes"

	"github.com/paddock-zk/paddock/core/acl"
	"github.com/paddock-zk/paddock/core/internal/fifo"
	"github.com/paddock-zk/paddock/core/wire"
)

// followers is the leader's end of the streams that forward.go describes.
type followers struct {
	streams map[int64]*stream
	// owners holds the sessions whose connection is on another member. Only that connection may write for them.
	owners  map[int64]*remoteConn
	backlog fifo.Queue[forwardedBatch]
	dirty   []*stream // have answers to flush
}

type stream struct {
	id     int64
	member uint32
	next   int64 // the number of the next item
	// generation counts the gaps. A connection from before one may have lost a write, and can write no more.
	generation int
	answers    []byte
}

type remoteConn struct {
	stream     *stream
	generation int
	serial     int64
	identity   acl.Identity
}

type forwardedBatch struct {
	stream *stream
	number int64 // of the first item left
	items  []byte
}

// TakeForwarded handles a message from a member's Ensemble.Forward.
func (e *Engine) TakeForwarded(member uint32, message []byte, now Time) {
	e.setClock(now)
	d := wire.NewDecoder(message)
	id, number := d.Int64(), d.Int64()
	if e.role != Leader || d.Failed() {
		return
	}
	f := &e.followers
	if f.streams == nil {
		f.streams, f.owners = map[int64]*stream{}, map[int64]*remoteConn{}
	}
	if f.streams[id] == nil {
		f.streams[id] = &stream{id: id, member: member}
	}
	batch := forwardedBatch{f.streams[id], number, d.Rest()}
	if f.backlog.Len() > 0 || !e.serveBatch(&batch) {
		batch.items = bytes.Clone(batch.items) // each member bounds how much it has unanswered
		f.backlog.Push(batch)
	}
}

func (e *Engine) serveBacklog() {
	for backlog := &e.followers.backlog; backlog.Len() > 0 && e.serveBatch(backlog.Front()); {
		backlog.Pop()
	}
}

// serveBatch reports false if the rest of the batch has to wait.
func (e *Engine) serveBatch(b *forwardedBatch) bool {
	s := b.stream
	if b.number < s.next {
		return true // repeated, or overtaken
	} else if b.number > s.next {
		s.next, s.generation = b.number, s.generation+1
	}
	for len(b.items) > 0 {
		if !e.canPrepare() {
			return false
		}
		d := wire.NewDecoder(b.items)
		v := dropped
		if item, serial := d.Int32(), d.Int64(); item == itemJoin {
			v = e.serveJoin(&remoteConn{stream: s, generation: s.generation, serial: serial}, &d)
		} else if item == itemWrite {
			v = e.serveWrite(s, serial, &d)
		}
		s.answers = wire.AppendInt64(wire.AppendInt32(wire.AppendInt64(e.beginAnswer(s, itemVerdict), s.next), int32(v)), e.lastPrepared)
		s.next++
		b.number, b.items = s.next, d.Rest()
	}
	return true
}

func (e *Engine) serveJoin(from *remoteConn, d *wire.Decoder) verdict {
	j := join{isNew: d.Bool(), zooKeeperPassword: d.Bool()}
	if j.ConnectRequest = d.ConnectRequest(); d.Failed() {
		return dropped
	}
	v := e.admit(&j, "member", from.stream.member)
	if v == granted {
		e.followers.owners[j.SessionID] = from
	}
	return v
}

func (e *Engine) serveWrite(s *stream, serial int64, d *wire.Decoder) verdict {
	sessionID, identity, frame := d.Int64(), d.Buffer(), wire.NewDecoder(d.Buffer())
	owner := e.followers.owners[sessionID]
	if owner == nil || owner.stream != s || owner.serial != serial || owner.generation != s.generation {
		return dropped
	}
	session := e.sessions.Get(sessionID)
	w := write{request: request{xid: frame.Int32(), op: wire.Op(frame.Int32())}}
	wellFormed := e.kindOf(w.op) == writeOp && e.decodeWrite(&w, frame.Rest()) && (identity == nil || owner.identity.Decode(identity))
	if session.Closing || !wellFormed {
		delete(e.followers.owners, sessionID)
		return dropped
	}
	session.Touch(e.now.ElapsedMs)
	e.prepareWrite(client{session, &owner.identity}, &w)
	return written
}

// evict closes a session's connection, on whichever member it is.
func (e *Engine) evict(sessionID int64) {
	if c := e.connOfSession[sessionID]; c != nil {
		e.close(c)
	}
	if owner := e.followers.owners[sessionID]; owner != nil {
		delete(e.followers.owners, sessionID)
		owner.stream.answers = wire.AppendInt64(wire.AppendInt64(e.beginAnswer(owner.stream, itemEvict), owner.serial), sessionID)
	}
}

// beginAnswer starts an item, whose fields the caller appends.
func (e *Engine) beginAnswer(s *stream, item int32) []byte {
	if len(s.answers) >= peerMessageBytes {
		e.flushAnswers()
	}
	if len(s.answers) == 0 {
		s.answers, e.followers.dirty = wire.AppendInt64(s.answers, s.id), append(e.followers.dirty, s)
	}
	return wire.AppendInt32(s.answers, item)
}

func (e *Engine) flushAnswers() {
	for _, s := range e.followers.dirty {
		e.ensemble.Answer(s.member, s.answers)
		s.answers = s.answers[:0]
	}
	e.followers.dirty = e.followers.dirty[:0]
}

// TouchSessions tells the leader that sessions are alive. Such news travels outside the log.
func (e *Engine) TouchSessions(ids []int64, now Time) {
	e.setClock(now)
	for _, id := range ids {
		if s := e.sessions.Get(id); s != nil {
			s.Touch(e.now.ElapsedMs)
		}
	}
}
