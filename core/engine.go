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
// A write goes to the engine's replication.Replicator, and is answered only once that has
// committed it. Reads see only what is applied. A connection's requests take effect, and are answered, in order.
package core

import (
	"cmp"
	"log/slog"
	"math/rand/v2"

	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/core/activity"
	"github.com/paddock-zk/paddock/core/audit"
	"github.com/paddock-zk/paddock/core/clock"
	"github.com/paddock-zk/paddock/core/prepare"
	"github.com/paddock-zk/paddock/core/replication"
	"github.com/paddock-zk/paddock/core/sasl"
	"github.com/paddock-zk/paddock/core/store"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/watch"
)

// Time is a reading of the host's clocks.
type Time = clock.Time

// standaloneServerID is the top byte of a standalone server's session ids.
const standaloneServerID = 1

// Options is what an Engine takes from its host.
type Options struct {
	Settings Settings
	Fs       afero.Fs
	// Entropy seeds a new directory's session secret, the snapshot schedule and SASL's nonces.
	// Outside tests it must be random.
	Entropy [32]byte
	// Logger may be nil.
	Logger *slog.Logger
	// SASL, if set, replaces DIGEST-MD5 and Settings.Security.SASLPasswords.
	SASL sasl.Mechanism

	// OpenReplicator is nil for a standalone server. It must call Restore.
	OpenReplicator func(*replication.Engine) (replication.Replicator, error)
	// ServerID is the top byte of the ids of sessions that start here, if there is an OpenReplicator.
	ServerID uint8
	// Predecessor, if set, is an engine with no job running, and the same limits and security. Open closes its
	// directory, and returns it with the new Replicator, so that suspended clients keep their connections.
	Predecessor *Engine
}

// An Engine is one ZooKeeper server, without its I/O.
type Engine struct {
	settings *Settings
	logger   *slog.Logger
	clock    clock.Clock
	timers   timers
	failure  error

	conns      *connections
	auth       *authenticator
	reader     *reader
	stats      *stats
	audit      *audit.Log // nil if auditing is off
	sessionIDs sessionIDs
	clients    clients
	surveys    []*survey
	lastSurvey int64 // its serial

	replicator replication.Replicator
	role       replication.Role
	suspension suspension
	pending    replication.Pending
	storage    store.Options
	db         replication.Database
	lanes      [laneCount][]*job // begun and not finished, oldest first

	// Scratch, so that a write allocates nothing.
	write   prepare.Write
	applied txn.Txn
}

// Open restores the data directory. The clock starts with the first call that
// passes a Time, so a long restore takes nothing from the stored sessions.
func Open(options Options) (*Engine, error) {
	settings, err := options.Settings.resolve()
	if err != nil {
		return nil, err
	}
	e := options.Predecessor
	if e == nil {
		e, err = newEngine(&options, &settings)
	} else {
		err = e.closeDirectory(e.clock.Now())
		*e.settings, e.db.OrderedByZooKeeper, e.timers.started = settings, false, false
	}
	if err == nil {
		err = e.openDirectory(&options)
	}
	if err != nil {
		return nil, err
	}
	return e, nil
}

func newEngine(options *Options, settings *Settings) (*Engine, error) {
	policy, err := settings.policy(options.SASL != nil)
	if err != nil {
		return nil, err
	}
	e := &Engine{settings: settings, logger: cmp.Or(options.Logger, slog.New(slog.DiscardHandler))}
	watches := watch.NewManager[*conn]()
	e.stats = newStats(&e.clock, e.logger)
	e.clients = clients{logger: e.logger, open: map[int64]activity.Client{}}
	e.conns = newConnections(e.settings, &e.clock, e.logger, e.stats, watches)
	e.auth = newAuthenticator(options, &policy, e.conns)
	e.reader = &reader{settings: e.settings, policy: &policy, db: &e.db, conns: e.conns, stats: e.stats, watches: watches}
	if settings.Security.Audit {
		e.audit = &audit.Log{Logger: e.logger, ServerUser: settings.Security.ServerUser}
	}
	return e, nil
}

func (e *Engine) openDirectory(options *Options) (err error) {
	random := rand.NewChaCha8(options.Entropy)
	e.storage = e.settings.storeOptions(options.Fs)
	_, _ = random.Read(e.storage.Secret[:]) // never fails
	e.storage.Random, e.storage.Logger = rand.New(random), e.logger

	if options.OpenReplicator == nil {
		options.OpenReplicator, options.ServerID = replication.OpenStandalone, standaloneServerID
	}
	e.sessionIDs.serverID = options.ServerID
	e.replicator, err = options.OpenReplicator(&replication.Engine{
		Server: replicated{e}, Pending: &e.pending, Clock: &e.clock, Logger: e.logger, Rules: e.settings.rules(e.reader.policy),
	})
	if err != nil && e.db.Store != nil {
		e.db.Store.Abandon()
	}
	if err == nil && !e.settings.AllowTTL {
		prepare.WarnOfStoredTTLNodes(e.db.State.Tree, e.logger)
	}
	return err
}

// Err returns the failure that stopped the engine, if any. A stopped engine
// acknowledges nothing more, and has closed all connections.
func (e *Engine) Err() error { return e.failure }

func (e *Engine) fail(err error) {
	if e.failure == nil {
		e.failure = err
		e.conns.closeAll()
	}
}

// Close commits what is pending, if that needs no other server. It completes a snapshot that is under way, and releases
// the directory. No job may be running. Sessions stay open, for the next start. Afterwards only Drain may be called, for the last replies.
func (e *Engine) Close(now Time) error {
	e.setClock(now)
	for _, c := range e.conns.open {
		c.phase = max(c.phase, finishing)
	}
	err := e.closeDirectory(now)
	e.conns.closeAll()
	e.abandonPending()
	return err
}

func (e *Engine) closeDirectory(now Time) error {
	e.replicator.Close()
	e.db.Store.BeginClose()
	e.Settle(now)
	if e.failure != nil {
		e.db.Store.Abandon()
		return e.failure
	}
	return e.db.Store.Close()
}
