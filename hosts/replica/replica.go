// Package replica runs one member of an ensemble inside a Go program.
//
// It joins three parts: package server has the clients' sockets and the clock,
// package ensemble has the engine and Raft, and a transport has the links to the
// other members. Members that are not all on loopback must authenticate.
package replica

import (
	"cmp"
	"context"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/pkg/errors"
	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/ensemble"
	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/store"
	"github.com/paddock-zk/paddock/fsbackend/disk"
	"github.com/paddock-zk/paddock/hosts/replica/internal/transport"
	"github.com/paddock-zk/paddock/hosts/server"
)

const (
	// handOverTime bounds how long a member waits for a successor and for its pending writes.
	handOverTime = 2 * time.Second
	handOverPoll = 2 * time.Millisecond

	// queuedMessages is how many messages of the largest size may wait on one link.
	queuedMessages = 8
)

// Options configures a Replica.
type Options struct {
	// Server is as for a standalone server, without OpenEngine and Flush.
	Server   server.Options
	Ensemble Ensemble
	// ConfigFs holds the files that Ensemble names. Nil is the real disk.
	ConfigFs afero.Fs
	// PeerListener, if set, is used in place of the ports in the member's server line. The Replica closes it.
	PeerListener net.Listener
	// DialPeer, if set, replaces TCP. It is given the host:port from a server line.
	DialPeer func(ctx context.Context, address string) (net.Conn, error)
}

// A Replica is a running member of an ensemble.
type Replica struct {
	server  *server.Server
	member  *ensemble.Member // only inside server.Drive
	network *network
	done    chan struct{}

	handOverOnce sync.Once
}

// Start restores the data directory, and begins to look for the other members.
// It does not wait for them: clients are served once there is a quorum.
func Start(options Options) (*Replica, error) {
	options.Server.Logger = cmp.Or(options.Server.Logger, slog.New(slog.DiscardHandler))
	if options.ConfigFs == nil {
		options.ConfigFs = disk.New()
	}
	// The port comes first: if a ZooKeeper still holds it, its directory must not be touched.
	network, err := openNetwork(&options)
	if err != nil {
		for _, listener := range []net.Listener{options.PeerListener, options.Server.Listener} {
			if listener != nil {
				_ = listener.Close() // it never served
			}
		}
		return nil, err
	}
	if certificates, ok := network.Auth.(*transport.Certificates); ok {
		options.Server.Expiries = options.Server.Expiries.With("peer", certificates.Expiry)
	}
	options.Server.Flush = network.Flush
	r, e := &Replica{network: network, done: make(chan struct{})}, options.Ensemble
	fineTimer := &timer{began: time.Now()}
	options.Server.OpenEngine = func(engine core.Options) (server.Engine, error) {
		if e.ReadOnlyMode {
			engine.Settings.FourLetterWords = monitor.AllowIsro(engine.Settings.FourLetterWords)
		}
		opened, member, err := ensemble.Open(engine, ensemble.Config{
			ID: e.ID, Roster: e.Roster, SyncLimit: e.SyncLimit, InitLimit: e.InitLimit,
			ReadOnlyMode: e.ReadOnlyMode, AllowLoneVoter: e.AllowLoneVoter, Network: network, Timer: fineTimer,
		})
		r.member = member
		return opened, err
	}
	r.server, err = server.Start(options.Server)
	if err != nil {
		network.close()
		return nil, err
	}
	fineTimer.setWake(func() { r.server.Drive(func(core.Time) {}) })
	network.Start(receiver{r.server, r.member})
	go func() {
		<-r.server.Done()
		network.close()
		close(r.done)
	}()
	return r, nil
}

func newTransport(options *Options) (*transport.Transport, error) {
	e, settings := &options.Ensemble, &options.Server.Settings
	if options.Server.OpenEngine != nil {
		return nil, errors.New("a member of an ensemble runs only on the native engine")
	}
	if err := cmp.Or(e.check(settings.TickMs), e.CheckAuth(options.PeerListener)); err != nil {
		return nil, err
	}
	auth, err := e.auth(options.ConfigFs, options.Server.Logger)
	if err != nil {
		return nil, err
	}
	largest := ensemble.MaxMessageBytes(settings.MaxFrameBytes)
	return transport.New(transport.Options{
		ID: e.ID, ClusterName: e.ClusterName, Auth: auth, Dial: options.DialPeer, Logger: options.Server.Logger,
		Silence:         2 * time.Duration(e.SyncLimit) * time.Duration(settings.TickMs) * time.Millisecond,
		MaxMessageBytes: largest, MaxQueuedBytes: queuedMessages * largest,
	}), nil
}

// Addr returns the host:port on which the member listens for clients.
func (r *Replica) Addr() string { return r.server.Addr() }

// SecureAddr returns the host:port on which the member speaks TLS to clients, or "" if it does not.
func (r *Replica) SecureAddr() string { return r.server.SecureAddr() }

// Done is closed once the member has stopped, by Close or by a failure. Close says which.
func (r *Replica) Done() <-chan struct{} { return r.done }

// Report describes the member, or returns nil if it has stopped.
func (r *Replica) Report(parts monitor.Parts) *monitor.Report { return r.server.Report(parts) }

// ExpireSession ends a session as if it had timed out. Call it on the leader.
func (r *Replica) ExpireSession(id int64) (found bool) { return r.server.ExpireSession(id) }

// Control carries out an operator's command, on this member alone.
func (r *Replica) Control(command monitor.Command) monitor.Result { return r.server.Control(command) }

// Dir returns where the member's files are. Only read them.
func (r *Replica) Dir() store.Dir { return r.server.Dir() }

// Serving reports whether the member is part of a quorum, or observes one.
func (r *Replica) Serving() bool {
	report := r.Report(0)
	return report != nil && report.Mode != monitor.NotServing && report.Mode != monitor.ReadOnly
}

func (r *Replica) handedOver() bool {
	done := true
	r.server.Drive(func(core.Time) { done = r.member.HandedOver() })
	return done
}

// Close stops the member. It first passes on the leadership, if it has it, and answers its clients' pending
// writes, waiting two seconds at most. It may be called more than once.
func (r *Replica) Close() error {
	r.handOverOnce.Do(func() {
		r.server.Drive(r.member.HandOver)
		for began := time.Now(); !r.handedOver() && time.Since(began) < handOverTime; {
			time.Sleep(handOverPoll)
		}
	})
	return r.Halt()
}

// Halt is Close with no handing over, for when the whole ensemble stops.
func (r *Replica) Halt() error {
	err := r.server.Close()
	<-r.done
	return err
}
