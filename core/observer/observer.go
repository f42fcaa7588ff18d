// Package observer makes an engine an observer of a ZooKeeper ensemble. It never votes or leads.
//
// Like the engine it starts no goroutine, reads no clock and opens no socket. The host finds the leader with
// Greet, runs a Joiner, and then gives the Observer the CatchUp and each later packet.
//
// Invariant: the directory's Position never falls, and it only ever gains what a leader with a quorum has
// committed. So it counts in an election, ZooKeeper's or Paddock's, as a follower's directory would.
//
//	packet.go, join.go   the leader's protocol, up to the point at which the observer is up to date
//	requests.go          clients' requests and signs of life, on their way to the leader
//	apply.go             the leader's transactions, and their digests
//	directory.go         the epochs, and the observer's own record
package observer

import (
	"errors"
	"fmt"
	"math"
	"net/netip"
	"slices"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/internal/fifo"
	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/replication"
	"github.com/paddock-zk/paddock/core/roster"
	"github.com/paddock-zk/paddock/core/store"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/zpath"
)

// Config is what an observer needs beyond the settings of a standalone server.
type Config struct {
	ID roster.ID
	// InitLimit and SyncLimit are how many ticks the leader may take to answer, before and after the observer is up to date.
	InitLimit, SyncLimit int
	// Voters is set for a member that is being swapped: the participants in its config file. It stops if ZooKeeper has others.
	Voters []roster.ID
}

// A Link is the connection to the leader. Its methods are called under the engine's lock, so they must not block.
type Link interface {
	// Send queues bytes. It must copy them.
	Send([]byte)
	// Drop closes the connection. No more of its packets may be delivered.
	Drop(reason error)
}

// An Observer is the replication.Replicator of its engine. No calls of the two may overlap.
type Observer struct {
	config Config
	tickMs int64
	engine *replication.Engine
	db     *replication.Database
	dir    store.Dir
	record record
	// As the files will be once all that is queued has been written.
	currentEpoch, acceptedEpoch int64

	link       Link // nil without a leader
	epoch      int64
	catchingUp *CatchUp // waits for the directory
	membership roster.Roster
	stopped    bool

	syncs     fifo.Queue[syncSent] // the leader answers them in order
	heartbeat heartbeat
	output    []byte

	digests        store.LeaderDigests
	evidence       monitor.Observation
	unwrittenBytes int

	// Scratch.
	txn    txn.Txn
	buffer []byte
}

// Open restores an observer's directory. The engine serves nobody until it has caught up with a leader.
func Open(options core.Options, config Config) (*core.Engine, *Observer, error) {
	s := &options.Settings
	o := &Observer{config: config, tickMs: int64(s.TickMs), dir: store.NewDir(options.Fs, s.DataDir, s.DataLogDir)}
	options.ServerID = uint8(config.ID)
	options.OpenReplicator = func(engine *replication.Engine) (replication.Replicator, error) {
		o.engine = engine
		return o, o.load()
	}
	engine, err := core.Open(options)
	return engine, o, err
}

func (o *Observer) now() int64 { return o.engine.Clock.ElapsedMs() }

func (o *Observer) running() bool { return !o.stopped && o.engine.Err() == nil }

// Joiner returns the one for the next link.
func (o *Observer) Joiner() Joiner {
	return Joiner{ID: o.config.ID, Own: Position{o.currentEpoch, o.db.State.LastZxid}, SkipDigests: !o.engine.Rules.WriteDigests}
}

// Members returns the quorum addresses in the last membership that ZooKeeper has shown.
func (o *Observer) Members() (addresses []string) {
	for _, server := range o.membership.Servers {
		for _, a := range server.Addresses() {
			if ip, _ := netip.ParseAddr(a.Host); !server.Observer && !ip.IsUnspecified() {
				addresses = append(addresses, a.PeerAddr())
			}
		}
	}
	return addresses
}

// Busy reports whether the host must wait for the disk before it joins, or delivers more.
func (o *Observer) Busy() bool {
	return !o.running() || o.catchingUp != nil || o.unwrittenBytes > maxUnwrittenBytes
}

// LinkUp takes what the latest Joiner gave. The host must then wait until the Observer is not Busy.
func (o *Observer) LinkUp(link Link, c *CatchUp, now core.Time) {
	o.engine.Clock.Set(now)
	o.link, o.epoch, o.catchingUp = link, c.epoch, c
}

// LinkDown closes the clients' connections, as ZooKeeper does: a new link could not tell which sessions have moved meanwhile.
// A member that is being swapped only suspends them, since Paddock's ensemble may be about to begin. It takes no second link.
func (o *Observer) LinkDown(now core.Time) {
	o.engine.Clock.Set(now)
	o.forgetLink()
}

func (o *Observer) forgetLink() {
	o.link, o.catchingUp, o.output, o.syncs = nil, nil, nil, fifo.Queue[syncSent]{}
	if o.config.Voters != nil {
		o.engine.SuspendClients(int64(o.config.SyncLimit) * o.tickMs)
	} else {
		o.engine.SetRole(replication.NotServing)
	}
}

func (o *Observer) dropLink(reason error) {
	if o.link != nil {
		o.link.Drop(reason)
		o.forgetLink()
	}
}

// Flush implements replication.Replicator.
func (o *Observer) Flush() {
	if c := o.catchingUp; c != nil && o.running() && (c.state == nil || o.db.Store.Idle()) {
		o.catchingUp = nil
		o.catchUp(c)
	}
	if len(o.output) > 0 {
		o.link.Send(o.output)
		o.output = o.output[:0]
	}
}

func (o *Observer) catchUp(c *CatchUp) {
	if !o.takeMembership(c.membership) {
		return
	}
	if c.state != nil {
		if err := o.install(c); err != nil {
			o.engine.Fail(err)
			return
		}
	}
	for _, payload := range c.payloads {
		o.apply(payload)
	}
	if o.link == nil {
		return
	}
	o.raiseEpoch(c.epoch)
	if version := o.membership.Version; version <= o.zxid() && len(o.membership.Servers) > 0 { // a later one is only proposed
		o.engine.ShowMembership(c.membership, version)
	}
	o.heartbeat = heartbeat{}
	o.engine.Logger.Info("observing ZooKeeper", "epoch", c.epoch, "zxid", monitor.Hex(o.db.State.LastZxid), "bySnapshot", c.state != nil)
	o.engine.SetRole(replication.Observing)
}

// zxid is the latest that a client of the leader can have seen here. An epoch begins with one that is no transaction's.
func (o *Observer) zxid() int64 { return max(o.db.State.LastZxid, o.epoch<<32) }

// takeMembership reports false if the observer has had to stop. It passes over text that it cannot read, such as groups and weights.
func (o *Observer) takeMembership(text string) bool {
	if parsed, err := roster.Parse(text); err == nil {
		o.membership = parsed
	} else if o.config.Voters != nil {
		o.stop(fmt.Errorf("this member cannot be swapped, since ZooKeeper's membership is not one that Paddock can take over: %w", err))
		return false
	}
	if voters := o.membership.Voters(); o.config.Voters != nil && !slices.Equal(voters, o.config.Voters) {
		o.record.Voters = voters
		o.stop(o.record.checkVoters(o.config.Voters))
		return false
	}
	if o.record.Voters != nil && o.config.Voters != nil {
		o.record.Voters = nil
		o.saveRecord()
	}
	return true
}

func (o *Observer) storedMembership() roster.Roster {
	n, exists := o.db.State.Tree.Lookup([]byte(zpath.Config))
	if !exists {
		return roster.Roster{}
	}
	stored, _ := roster.Parse(string(n.Data())) // without it, the configured addresses are all that are tried
	return stored
}

// stop ends the engine, once the log and the record are on disk.
func (o *Observer) stop(reason error) {
	o.dropLink(reason)
	o.stopped = true
	o.saveRecord()
	o.db.Store.Enqueue(func() error { return reason })
}

// Tick implements replication.Replicator.
func (o *Observer) Tick() (nextElapsedMs int64) {
	if !o.running() {
		return math.MaxInt64
	}
	if o.link != nil && o.catchingUp == nil {
		o.beat()
	}
	return o.now() + o.heartbeatMs()
}

// Leader implements replication.Replicator.
func (*Observer) Leader() *replication.Leader { return nil }

// Ask implements replication.Surveyor. No ZooKeeper could answer.
func (o *Observer) Ask([]byte) (self int64, asked, unreachable []int64) {
	for _, server := range o.membership.Servers {
		if server.ID != o.config.ID {
			unreachable = append(unreachable, int64(server.ID))
		}
	}
	return int64(o.config.ID), nil, unreachable
}

// Describe implements replication.Replicator.
func (o *Observer) Describe(report *monitor.Report) {
	evidence := o.evidence
	if o.link != nil && o.heartbeat.waiting {
		evidence.LagMs = max(evidence.LagMs, o.now()-o.heartbeat.sentMs)
	}
	report.Member = &monitor.Member{
		ID: int64(o.config.ID), Term: o.currentEpoch, LeaderID: none, InitLimit: o.config.InitLimit, SyncLimit: o.config.SyncLimit,
		Observer: true, Membership: o.membership.String(), Voters: len(o.membership.Voters()), Observation: &evidence,
	}
}

// Close implements replication.Replicator.
func (o *Observer) Close() {
	o.dropLink(errors.New("the server is stopping"))
	o.stopped = true
}
