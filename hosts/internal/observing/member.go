package observing

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/observer"
	"github.com/paddock-zk/paddock/core/store"
	"github.com/paddock-zk/paddock/fsbackend/disk"
	"github.com/paddock-zk/paddock/hosts/replica"
	"github.com/paddock-zk/paddock/hosts/server"
)

// joinPoll is how often a member that looks for ZooKeeper's leader checks whether it has joined Paddock's ensemble.
const joinPoll = 100 * time.Millisecond

// A running server is a Replica or an Observer.
type running interface {
	Addr() string
	Report(monitor.Parts) *monitor.Report
	Control(monitor.Command) monitor.Result
	Done() <-chan struct{}
	Close() error
}

// A Member is a Replica that observes ZooKeeper for as long as the other members still run that.
//
// It is one or the other, never both, and each starts from the directory. So the Replica, though it takes over the Observer's clients, knows nothing of observing:
// it begins an ensemble by its usual rule, once a majority of the participants are Replicas with ZooKeeper's data.
// From the first entry of that ensemble it never observes again. docs/architecture.md says why no write is lost.
type Member struct {
	asReplica  replica.Options
	asObserver Options
	dir        store.Dir
	logger     *slog.Logger

	mu      sync.Mutex
	current running

	stop context.CancelFunc
	done chan struct{}
	err  error
}

// StartMember is replica.Start for a member that may be on ZooKeeper's directory. It cannot be given listeners.
func StartMember(options replica.Options, zooKeepers Ensemble) (*Member, error) {
	s := &options.Server
	m := &Member{
		asReplica: options, asObserver: Options{Server: *s, Ensemble: zooKeepers, ConfigFs: cmp.Or[afero.Fs](options.ConfigFs, disk.New())},
		dir:    store.NewDir(cmp.Or[afero.Fs](s.Fs, disk.New()), s.Settings.DataDir, s.Settings.DataLogDir),
		logger: cmp.Or(s.Logger, slog.New(slog.DiscardHandler)), done: make(chan struct{}),
	}
	if err := m.startReplica(nil); err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	m.stop = stop
	go func() {
		defer close(m.done)
		m.err = m.run(ctx)
	}()
	return m, nil
}

// startReplica takes over the ports and the clients of predecessor, unless that is nil.
func (m *Member) startReplica(predecessor *server.Server) error {
	options := m.asReplica
	options.Server.Predecessor = predecessor
	if err := observer.CheckSwap(m.dir, options.Ensemble.Roster.Voters()); err != nil {
		return err
	}
	r, err := replica.Start(options)
	if err == nil {
		m.setServer(r)
	}
	return err
}

// run returns once the last server has been closed.
func (m *Member) run(ctx context.Context) error {
	for pause := time.Duration(0); ; {
		leader, found := m.awaitZooKeeper(ctx, pause)
		if !found {
			break
		}
		if err := m.server().Close(); err != nil {
			return err
		}
		lasted, err := m.observe(ctx, leader)
		if err != nil {
			return err
		}
		pause = min(max(2*pause, firstPause), longestPause)
		if lasted > pause {
			pause = 0
		}
	}
	select {
	case <-ctx.Done():
	case <-m.server().Done():
	}
	return m.server().Close()
}

// awaitZooKeeper returns the address of ZooKeeper's leader. It gives up once the Replica has joined an ensemble or is to stop.
func (m *Member) awaitZooKeeper(ctx context.Context, pause time.Duration) (leader string, found bool) {
	if !observer.IsZooKeepers(m.dir) {
		return "", false
	}
	dialer, err := newDialer(&m.asObserver)
	if err != nil {
		m.logger.Warn("this member cannot observe ZooKeeper", "reason", err.Error())
		return "", false
	}
	ctx, stop := context.WithCancel(ctx) // which also hangs up on the leader
	defer stop()
	go func(waiting running) {
		for sleep(ctx, joinPoll) && waiting.Report(0) != nil && observer.IsZooKeepers(m.dir) {
			continue
		}
		stop()
	}(m.server())
	for sleep(ctx, pause) {
		l, err := dialer.findLeader(ctx, dialer.Addresses)
		if err == nil {
			return l.address, observer.IsZooKeepers(m.dir)
		}
		if ctx.Err() == nil {
			m.logger.Info("found no ZooKeeper to observe", "reason", err.Error())
		}
	}
	return "", false
}

// observe follows one leader of ZooKeeper's, and then starts a Replica again. An error is one that the member cannot go on from.
// If that leader has gone it looks for no other, since Paddock's ensemble may be waiting for this member.
func (m *Member) observe(ctx context.Context, leader string) (lasted time.Duration, err error) {
	if !observer.IsZooKeepers(m.dir) { // it joined as it was being closed
		return 0, m.startReplica(nil)
	}
	m.logger.Info("the other members still run ZooKeeper, so this one will observe them until Paddock has a majority")
	o, err := open(m.asObserver, m.asReplica.Ensemble.Roster.Voters())
	if err != nil {
		return 0, err
	}
	m.setServer(o)
	o.run(func(ctx context.Context) {
		var reason error
		lasted, reason = o.observe(ctx, func(ctx context.Context) (*link, error) { return o.dialer.callLeader(ctx, leader) })
		if ctx.Err() == nil {
			m.logger.Warn("not observing ZooKeeper, and looking for a leader of either kind", "reason", reason.Error())
		}
	})
	select {
	case <-ctx.Done():
	case <-o.stopped:
		err = m.startReplica(o.Server)
		if err == nil {
			return lasted, nil
		}
	}
	return 0, cmp.Or(m.server().Close(), err)
}

func (m *Member) server() running {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.current
}

func (m *Member) setServer(next running) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.current = next
}

// Addr returns the host:port on which the member listens for clients.
func (m *Member) Addr() string { return m.server().Addr() }

// Report describes the member, or returns nil if it has stopped.
func (m *Member) Report(parts monitor.Parts) *monitor.Report {
	select {
	case <-m.done:
		return nil
	default:
		return cmp.Or(m.server().Report(parts), &monitor.Report{Mode: monitor.NotServing}) // between two servers
	}
}

// Control carries out an operator's command, on this member alone.
func (m *Member) Control(command monitor.Command) monitor.Result { return m.server().Control(command) }

// Dir returns where the member's files are. Only read them.
func (m *Member) Dir() store.Dir { return m.dir }

// Done is closed once the member has stopped, by Close or by a failure. Close says which.
func (m *Member) Done() <-chan struct{} { return m.done }

// Close stops the member. It may be called more than once.
func (m *Member) Close() error {
	m.stop()
	<-m.done
	return m.err
}
