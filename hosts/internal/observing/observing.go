// Package observing runs a server as an observer of a ZooKeeper ensemble. It gives package observer its link to the leader.
package observing

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/observer"
	"github.com/paddock-zk/paddock/core/roster"
	"github.com/paddock-zk/paddock/hosts/replica"
	"github.com/paddock-zk/paddock/hosts/server"
)

const (
	diskPoll = time.Millisecond
	// The pause after a link doubles with each one that fails or is short.
	firstPause, longestPause = 50 * time.Millisecond, 30 * time.Second
)

// Ensemble is how to reach a ZooKeeper ensemble.
type Ensemble struct {
	// ID is the observer's myid.
	ID roster.ID
	// Addresses are the participants' quorum ports, as host:port.
	Addresses            []string
	InitLimit, SyncLimit int
	// TLS is set for sslQuorum, and Login for quorum SASL.
	TLS   *replica.TLS
	Login Login
}

// Options configures an Observer.
type Options struct {
	// Server is as for a standalone server, without OpenEngine.
	Server   server.Options
	Ensemble Ensemble
	// ConfigFs holds the files that Ensemble names.
	ConfigFs afero.Fs
}

// An Observer is a running server whose leader is a ZooKeeper.
type Observer struct {
	*server.Server
	core   *observer.Observer // only inside Drive
	dialer *dialer
	logger *slog.Logger

	wantsSnapshot bool
	stop          context.CancelFunc
	stopped       chan struct{}
}

// Start restores the data directory, and begins to look for the leader. Clients are served once it has caught up.
func Start(options Options) (*Observer, error) {
	o, err := open(options, nil)
	if err != nil {
		return nil, err
	}
	o.run(o.keepObserving)
	return o, nil
}

func open(options Options, voters []roster.ID) (o *Observer, err error) {
	e := &options.Ensemble
	o = &Observer{logger: cmp.Or(options.Server.Logger, slog.New(slog.DiscardHandler))}
	o.dialer, err = newDialer(&options)
	if err != nil {
		return nil, err
	}
	options.Server.OpenEngine = func(engine core.Options) (server.Engine, error) {
		opened, replicator, err := observer.Open(engine, observer.Config{ID: e.ID, InitLimit: e.InitLimit, SyncLimit: e.SyncLimit, Voters: voters})
		o.core = replicator
		return opened, err
	}
	o.Server, err = server.Start(options.Server)
	return o, err
}

// run calls work in the background, with a context that ends when the server does.
func (o *Observer) run(work func(context.Context)) {
	ctx, stop := context.WithCancel(context.Background())
	o.stop, o.stopped = stop, make(chan struct{})
	go func() {
		<-o.Done()
		stop()
	}()
	go func() {
		defer close(o.stopped)
		work(ctx)
	}()
}

// Close stops the server. It may be called more than once.
func (o *Observer) Close() error {
	o.stop()
	<-o.stopped
	return o.Server.Close()
}

func (o *Observer) keepObserving(ctx context.Context) {
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		lasted, err := o.observe(ctx, o.findLeader)
		if ctx.Err() != nil {
			return
		}
		o.logger.Warn("not observing ZooKeeper, and will try again", "reason", err.Error())
		if lasted > pause {
			pause = firstPause
		}
		sleep(ctx, pause)
	}
}

// findLeader looks among the configured members, and those that ZooKeeper has shown since.
func (o *Observer) findLeader(ctx context.Context) (*link, error) {
	var shown []string
	o.Drive(func(core.Time) { shown = o.core.Members() })
	addresses := slices.Concat(shown, o.dialer.Addresses)
	slices.Sort(addresses)
	return o.dialer.findLeader(ctx, slices.Compact(addresses))
}

// observe follows one leader, and returns how long it was up to date and why it no longer is.
func (o *Observer) observe(ctx context.Context, connect func(context.Context) (*link, error)) (lasted time.Duration, err error) {
	l, catchUp, err := o.join(ctx, connect)
	if errors.Is(err, observer.ErrNeedsSnapshot) {
		o.wantsSnapshot = true
		l, catchUp, err = o.join(ctx, connect)
	}
	if err != nil {
		return 0, err
	}
	began := time.Now()
	l.startSending()
	o.Drive(func(now core.Time) { o.core.LinkUp(l, catchUp, now) })
	for o.awaitDisk(l.ctx, func() bool { return !o.core.Busy() }) {
		packets, err := l.packets.Next()
		o.Drive(func(now core.Time) { o.core.Deliver(packets, now) })
		if err != nil {
			l.Drop(err)
		}
	}
	o.Drive(o.core.LinkDown)
	err = context.Cause(l.ctx)
	o.wantsSnapshot = errors.Is(err, observer.ErrNeedsSnapshot)
	return time.Since(began), err
}

func (o *Observer) join(ctx context.Context, connect func(context.Context) (*link, error)) (*link, *observer.CatchUp, error) {
	var (
		joiner  observer.Joiner
		delayMs int64
	)
	isReady := func() bool {
		joiner, delayMs = o.core.Joiner(), o.core.JoinDelayMs()
		return !o.core.Busy() && o.core.Saved()
	}
	if !o.awaitDisk(ctx, isReady) || !sleep(ctx, time.Duration(delayMs)*time.Millisecond) {
		return nil, nil, ctx.Err()
	}
	l, err := connect(ctx)
	if err != nil {
		return nil, nil, err
	}
	joiner.WantsSnapshot = o.wantsSnapshot
	joiner.OnSnapshot = func() { o.Drive(func(core.Time) { o.core.NoteSnapshot() }) }
	catchUp, err := joiner.Join(l.stream, l.epoch, l.packets)
	if err != nil {
		l.Drop(err)
		return nil, nil, l.explain(err)
	}
	return l, catchUp, nil
}

// awaitDisk polls a test under the engine's lock. It reports false if ctx has ended.
func (o *Observer) awaitDisk(ctx context.Context, test func() bool) bool {
	for passed := false; ctx.Err() == nil; sleep(ctx, diskPoll) {
		o.Drive(func(core.Time) { passed = test() })
		if passed {
			return true
		}
	}
	return false
}

// sleep reports false if ctx has ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}
