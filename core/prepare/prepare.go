// Package prepare turns requests into transactions.
//
// A request is checked against the draft: the tree plus all transactions that are prepared and
// not yet applied. A refused request becomes a transaction too, since the refusal may rest on
// writes that are not yet durable. So each call that prepares takes the next zxid.
package prepare

import (
	"log/slog"

	"github.com/paddock-zk/paddock/core/acl"
	"github.com/paddock-zk/paddock/core/clock"
	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/state"
	"github.com/paddock-zk/paddock/core/tree"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/core/zpath"
)

// Rules are the settings that decide what a request becomes. core.Settings describes those of the same name.
type Rules struct {
	Policy *acl.Policy
	// MaxPayloadBytes is the size of the largest transaction.
	MaxPayloadBytes int

	AllowTTL, EnforceQuota, ReconfigEnabled bool
	WriteDigests, ListClosedEphemerals      bool
	ReapIntervalMs, MaxReapsPerMinute       int
	UnusedContainerMs                       int64
}

// Options is what a Preparer needs.
type Options struct {
	Rules
	Clock  *clock.Clock
	Logger *slog.Logger
	// Propose takes each transaction. The payload is valid only during the call.
	Propose func(payload []byte)
	// Reconfigure returns the text of the membership that a request asks for, as of zxid. It is nil on a standalone server.
	Reconfigure func(request wire.Reconfig, zxid int64) (config []byte, code wire.Code)
}

// A Client is on whose behalf a write is prepared. Its connection may be on another server.
type Client struct {
	SessionID int64
	Identity  *acl.Identity
}

// A Preparer owns the draft, and gives out the zxids.
type Preparer struct {
	options        Options
	tree           *tree.Tree
	draft          *tree.Draft
	lastZxid       int64
	unappliedBytes int
	warnings       warnings

	// Scratch, so that a write allocates nothing.
	txn     txn.Txn
	payload []byte
}

// New returns a Preparer whose first transaction follows the last of s.
func New(s *state.State, options Options) *Preparer {
	return &Preparer{options: options, tree: s.Tree, draft: tree.NewDraft(s.Tree), lastZxid: s.LastZxid}
}

// LastZxid returns that of the last transaction prepared.
func (p *Preparer) LastZxid() int64 { return p.lastZxid }

// UnappliedBytes returns the size of the transactions that are prepared and not yet applied.
func (p *Preparer) UnappliedBytes() int { return p.unappliedBytes }

// Peek returns the draft of a node, or nil if no unapplied transaction concerns it.
func (p *Preparer) Peek(path []byte) *tree.Entry { return p.draft.Peek(path) }

// Retire forgets the transactions up to zxid, which have been applied and had that many bytes.
func (p *Preparer) Retire(zxid int64, bytes int) {
	p.draft.Retire(zxid)
	p.unappliedBytes -= bytes
}

// CreateSession prepares the start of a session.
func (p *Preparer) CreateSession(id int64, cxid, timeoutMs int32) {
	t := p.begin(id, cxid, wire.OpCreateSession)
	t.Changes = append(t.Changes, txn.Change{Type: wire.OpCreateSession, TimeoutMs: timeoutMs})
	p.propose(t)
}

// CloseSession prepares the end of a session and of its ephemerals.
func (p *Preparer) CloseSession(id int64, cxid int32) {
	t := p.begin(id, cxid, wire.OpCloseSession)
	t.Unlisted = !p.options.ListClosedEphemerals
	// The list only helps replay over a fuzzy snapshot, and both servers delete
	// what it leaves out. So it stops where ZooKeeper could no longer read the record.
	const headerAndTrailer = 64
	room := p.options.MaxPayloadBytes - headerAndTrailer
	for _, path := range p.draft.Ephemerals(id) {
		p.deleteFromDraft(path)
		room -= 4 + len(path)
		if room >= 0 {
			t.Ephemerals = append(t.Ephemerals, path)
		}
	}
	p.propose(t)
}

// Marker prepares a transaction that changes nothing: see txn.NewMarker.
func (p *Preparer) Marker(session int64, cxid int32) {
	p.propose(p.reject(p.begin(session, cxid, wire.OpError), wire.OK))
}

// Membership prepares a reconfig that no client asked for. Its zxid is LastZxid plus one.
func (p *Preparer) Membership(config []byte) {
	p.proposeMembership(p.begin(0, 0, wire.OpReconfig), config)
}

func (p *Preparer) proposeMembership(t *txn.Txn, config []byte) {
	t.Changes = append(t.Changes, txn.Change{Type: wire.OpReconfig, Path: []byte(zpath.Config), Data: config, Version: wire.AnyVersion})
	p.propose(t)
}

func (p *Preparer) deleteFromDraft(path []byte) {
	parent, _, _ := zpath.Split(path)
	p.draft.Delete(p.draft.Get(parent), p.draft.Get(path))
}

// begin starts the next transaction, which must then go to propose.
func (p *Preparer) begin(sessionID int64, cxid int32, op wire.Op) *txn.Txn {
	p.lastZxid++
	wallMs := p.options.Clock.WallMs()
	p.draft.Begin(tree.Stamp{Zxid: p.lastZxid, Time: wallMs})
	p.txn.Reset(txn.Header{Session: sessionID, Cxid: cxid, Zxid: p.lastZxid, Time: wallMs, Type: op})
	return &p.txn
}

// reject makes t the record of a refused write.
func (p *Preparer) reject(t *txn.Txn, code wire.Code) *txn.Txn {
	p.draft.Rollback()
	t.Type, t.Changes = wire.OpError, append(t.Changes[:0], txn.Change{Type: wire.OpError, Err: code})
	return t
}

func (p *Preparer) propose(t *txn.Txn) {
	t.Digest, t.HasDigest = p.draft.Digest(), p.options.WriteDigests && t.Type != wire.OpError
	p.payload = t.Append(p.payload[:0])
	if limit := p.options.MaxPayloadBytes; len(p.payload) > limit {
		p.options.Logger.Warn("refusing a write whose transaction ZooKeeper could not read back",
			"session", monitor.Hex(t.Session), "bytes", len(p.payload), "limit", limit)
		p.propose(p.reject(t, wire.BadArguments))
		return
	}
	p.unappliedBytes += len(p.payload)
	p.options.Propose(p.payload)
}
