// Package core is Paddock's engine: bytes from clients, ticks and finished disk
// work go in; replies, events and disk work come out.
//
// The engine starts no goroutine, reads no clock, opens no socket, and reaches
// files only through an afero.Fs. The same calls with the same entropy give the
// same replies and the same files. A host supplies the rest:
//
//	Connect, Receive, Sent, Disconnect   what happens on the network
//	Tick                                 the passing of time
//	Begin, Finish (or Settle)            disk work
//	Drain                                what to send, after any of the above
//
// Calls must not overlap, except for the function that Begin returns, and ReceiveReads.
//
// A write is prepared into a transaction against the tree plus all pending
// writes, appended, synced, applied, and only then answered. Reads see only what
// is applied. A connection's requests take effect, and are answered, in order.
package core

import (
	"log/slog"
	"math/rand/v2"
	"net/netip"

	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/core/acl"
	"github.com/paddock-zk/paddock/core/internal/digestmd5"
	"github.com/paddock-zk/paddock/core/internal/fifo"
	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/session"
	"github.com/paddock-zk/paddock/core/state"
	"github.com/paddock-zk/paddock/core/store"
	"github.com/paddock-zk/paddock/core/tree"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/watch"
	"github.com/paddock-zk/paddock/core/wire"
)

// Time is a reading of the host's clocks.
type Time struct {
	// WallMs is milliseconds since 1970. It stamps nodes, and ages TTL nodes.
	WallMs int64
	// ElapsedMs is milliseconds on a clock that never goes back. It times sessions.
	ElapsedMs int64
}

// Options is what an Engine takes from its host.
type Options struct {
	Settings Settings
	Fs       afero.Fs
	// Entropy seeds a new directory's session secret, the snapshot schedule and SASL's nonces.
	// Outside tests it must be random.
	Entropy [32]byte
	// Logger may be nil.
	Logger *slog.Logger
	// Member is nil for a standalone server.
	Member *MemberOptions
}

// An Engine is one ZooKeeper server, without its I/O.
type Engine struct {
	settings Settings
	logger   *slog.Logger
	policy   acl.Policy
	sasl     digestmd5.Server
	now      Time
	started  bool
	failure  error

	store     *store.Store
	state     *state.State
	rewinds   []store.Rewind
	committed *state.CommittedLog
	sessions  *session.Tracker
	watches   *watch.Manager[*conn]

	// The write path.
	draft         *tree.Draft
	lastPrepared  int64
	preparedBytes int                // of the transactions not yet applied
	waiters       fifo.Queue[waiter] // in zxid order
	waitingBytes  int                // of the writes not yet answered
	jobs          [laneCount]*job
	overtaken     *job // a commit that has run, and that BeginAhead has begun the next of

	role       Role
	serverID   uint8
	ensemble   Ensemble // nil when standalone
	writesHeld bool
	forwarder  forwarder
	followers  followers

	conns         map[ConnID]*conn
	connsAt       map[netip.Addr]int
	connOfSession map[int64]*conn
	closing       closing
	budget        *budget
	nextSessionID int64
	lastSerial    int64
	dirty         []*conn           // have something for Drain
	runnable      fifo.Queue[*conn] // stopped reading requests until a commit

	due   schedule
	stats stats

	// Scratch, so that a request allocates nothing.
	prepared, applied txn.Txn
	items             []wire.Request
	payload           []byte
}

// Open restores the data directory. The clock starts with the first call that
// passes a Time, so a long restore takes nothing from the stored sessions.
func Open(options Options) (*Engine, error) {
	settings, err := options.Settings.resolve()
	if err != nil {
		return nil, err
	}
	e := &Engine{
		settings:      settings,
		logger:        options.Logger,
		committed:     state.NewCommittedLog(settings.CommitLogCount),
		serverID:      standaloneServerID,
		watches:       watch.NewManager[*conn](),
		conns:         map[ConnID]*conn{},
		connsAt:       map[netip.Addr]int{},
		connOfSession: map[int64]*conn{},
		closing:       newClosing(),
		budget:        newBudget(&settings),
		stats:         stats{traceMask: monitor.DefaultTraceMask},
	}
	if e.logger == nil {
		e.logger = slog.New(slog.DiscardHandler)
	}
	if e.policy, err = settings.policy(); err != nil {
		return nil, err
	}

	e.sasl = digestmd5.Server{Passwords: settings.Security.SASLPasswords, NewNonce: e.nonceSource(options.Entropy)}
	random := rand.NewChaCha8(options.Entropy)
	storage := settings.storeOptions(options.Fs)
	_, _ = random.Read(storage.Secret[:]) // never fails
	storage.Random, storage.Logger = rand.New(random), e.logger
	storage.Restore.Listener = e.remember
	if member := options.Member; member != nil {
		e.role, e.serverID, e.ensemble = Absent, member.ServerID, member.Ensemble
		storage.Restore.CommittedZxid = &member.CommittedZxid
	}
	if e.store, err = store.Open(storage); err != nil {
		return nil, err
	}
	e.state = e.store.State()
	if e.rewinds, err = e.store.Dir().Rewinds(e.state.LastZxid); err != nil {
		e.store.Abandon()
		return nil, err
	}
	e.warnOfStoredTTLNodes()
	e.state.Tree.Observe(e.notifyWatchers)
	e.draft, e.lastPrepared = tree.NewDraft(e.state.Tree), e.state.LastZxid
	return e, nil
}

// Err returns the failure that stopped the engine, if any. A stopped engine
// acknowledges nothing more, and has closed all connections.
func (e *Engine) Err() error { return e.failure }

// Fail stops the engine, unless it has stopped already.
func (e *Engine) Fail(err error) {
	if e.failure == nil {
		e.failure = err
		e.closeAll()
	}
}

// Close commits what is pending, completes a snapshot that is under way, and
// releases the directory. No job may be running. Sessions stay open, for the next
// start. Afterwards only Drain may be called, for the last replies.
func (e *Engine) Close(now Time) error {
	for _, c := range e.conns {
		c.phase = max(c.phase, finishing)
	}
	e.store.BeginClose()
	e.Settle(now)
	e.closeAll()
	e.auditAllAbandoned()
	if e.failure != nil {
		e.store.Abandon()
		return e.failure
	}
	return e.store.Close()
}
