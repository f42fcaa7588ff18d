package replication

import (
	"bytes"
	"net/netip"

	"github.com/paddock-zk/paddock/core/acl"
	"github.com/paddock-zk/paddock/core/audit"
	"github.com/paddock-zk/paddock/core/internal/fifo"
	"github.com/paddock-zk/paddock/core/prepare"
	"github.com/paddock-zk/paddock/core/session"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/wire"
)

// A Client is one connection. It outlives the connection while it has requests pending.
type Client struct {
	// Conn is the engine's, and nil once the connection is closed.
	Conn    any
	Address netip.AddrPort
	// SessionID is the one asked for. Session is set once the handshake has succeeded, which it did at JoinZxid.
	SessionID int64
	Session   *session.Session
	JoinZxid  int64
	// Identity only grows, and never while a write is pending.
	Identity acl.Identity
}

// A Handshake has its timeout clamped and, for a new session, an id chosen.
type Handshake struct {
	wire.ConnectRequest
	IsNew bool
	// ZooKeeperPassword is true if the server that has the connection gives out ZooKeeper's passwords.
	ZooKeeperPassword bool
	// WasSuspended is true if the server has sent it for a client, which may have moved on at any time after LastZxidSeen.
	WasSuspended bool
	// Context is for the Replicator's own use.
	Context any
}

// A Result is the answer to a request that has no transaction of its own: a handshake or a sync.
type Result uint8

// The results.
const (
	Unresolved Result = iota
	Granted
	// Expired tells the client that its session has ended, or is not its own.
	Expired
	// Refused closes the connection with no answer, so that the client tries another server.
	Refused
)

// A Request is a handshake, a write or a sync that awaits a commit.
type Request struct {
	// ID is greater than that of any earlier request.
	ID     int64
	Client *Client
	// Handshake is nil for a write or a sync.
	Handshake *Handshake
	Op        wire.Op
	Xid       int32
	// Frame and Write, its decoded form, are valid only during Submit, unless Retain is called.
	Frame []byte
	Write *prepare.Write
	// Audit is nil unless the write is to be audited.
	Audit *audit.Record
	// Bytes is how much it counts against the limit on pending requests.
	Bytes int

	Result    Result
	afterZxid int64
}

// Retain keeps Frame for as long as the request is pending.
func (r *Request) Retain() { r.Frame, r.Write = bytes.Clone(r.Frame), nil }

// Resolve has a handshake or a sync answered in its turn, once afterZxid is applied.
func (r *Request) Resolve(result Result, afterZxid int64) { r.Result, r.afterZxid = result, afterZxid }

// IsResolvedAt reports whether the request can be answered with that zxid applied.
func (r *Request) IsResolvedAt(zxid int64) bool { return r.Result != Unresolved && r.afterZxid <= zxid }

// IsWriteOf reports whether t is the request's transaction, given that it is the oldest pending.
func (r *Request) IsWriteOf(t *txn.Txn) bool {
	return t.Session == r.Client.SessionID && t.Cxid == r.Xid && r.Handshake == nil && r.Op != wire.OpSync &&
		t.Type != wire.OpCreateSession && !t.IsMarker() && (t.Type == wire.OpCloseSession) == (r.Op == wire.OpCloseSession)
}

// Dropped reports whether the log has shown that the request will never commit, because its session has ended or moved.
func (r *Request) Dropped() bool {
	s := r.Client.Session
	return s != nil && (s.Ended || s.MovedAtZxid > r.Client.JoinZxid)
}

// Pending is the table of requests that are submitted and not yet answered, oldest first. Only the engine adds and removes them.
type Pending struct {
	requests fifo.Queue[Request]
	lastID   int64
	bytes    int
}

// Len returns the number of requests.
func (p *Pending) Len() int { return p.requests.Len() }

// Bytes returns the sum of their Bytes.
func (p *Pending) Bytes() int { return p.bytes }

// LastID returns the ID of the newest request that there has been.
func (p *Pending) LastID() int64 { return p.lastID }

// Add gives a request its ID. Like all pointers into the table, the result is valid until the next change.
func (p *Pending) Add(r Request) *Request {
	p.lastID++
	r.ID = p.lastID
	p.bytes += r.Bytes
	p.requests.Push(r)
	return p.requests.Back()
}

// Oldest returns nil if there is no request.
func (p *Pending) Oldest() *Request {
	if p.requests.Len() == 0 {
		return nil
	}
	return p.requests.Front()
}

// After returns the requests with a greater ID.
func (p *Pending) After(id int64) []Request {
	all := p.requests.Items()
	return all[len(all)-int(min(max(p.lastID-id, 0), int64(len(all)))):]
}

// Remove removes and returns the oldest request.
func (p *Pending) Remove() Request {
	r := p.requests.Pop()
	p.bytes -= r.Bytes
	return r
}

// Shrink gives back the room that a burst has taken.
func (p *Pending) Shrink() {
	const keptRequests = 4096
	p.requests.Shrink(keptRequests)
}
