package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/roster"
	"github.com/paddock-zk/paddock/core/store"
	"github.com/paddock-zk/paddock/hosts/internal/admin"
	"github.com/paddock-zk/paddock/hosts/internal/config"
	"github.com/paddock-zk/paddock/hosts/internal/observing"
	"github.com/paddock-zk/paddock/hosts/internal/switchboard"
	"github.com/paddock-zk/paddock/hosts/replica"
	"github.com/paddock-zk/paddock/hosts/server"
)

const (
	maxLocalMembers = 9
	// A local member's folder names the ensemble's size, so that a restart cannot change it unnoticed.
	localFolder = "member-%d-of-%d"
	// The limits in ZooKeeper's sample zoo.cfg.
	localInitLimit, localSyncLimit = 10, 5

	quorumPoll = 5 * time.Millisecond
)

// A node is a standalone server, a member of an ensemble, or a whole local one.
type node interface {
	admin.Node
	Addr() string
	Close() error
}

func (f *serveFlags) start(ctx context.Context, options server.Options, cfg *config.Config) (node, error) {
	switch {
	case f.isLocalEnsemble:
		return startLocalEnsemble(ctx, options, f.localMembers)
	case cfg.Observed != nil:
		return observing.Start(observing.Options{Server: options, Ensemble: *cfg.Observed, ConfigFs: f.configFs})
	case cfg.Ensemble != nil:
		return observing.StartMember(replica.Options{Server: options, Ensemble: *cfg.Ensemble}, cfg.Unswapped)
	}
	return server.Start(options)
}

func (f *serveFlags) checkEnsemble(cfg *config.Config) error {
	switch {
	case f.engine.engine != "native" && (cfg.Ensemble != nil || cfg.Observed != nil || f.isLocalEnsemble):
		return errors.New("the wasm engine runs only standalone: remove --engine=wasm to run an ensemble")
	case !f.isLocalEnsemble:
		return nil
	case f.localMembers < 1 || f.localMembers > maxLocalMembers:
		return fmt.Errorf("--local-ensemble is %d: make it from 1 to %d, such as 3", f.localMembers, maxLocalMembers)
	case cfg.TLS != nil:
		return errors.New("--local-ensemble has no secure ports: remove secureClientPort, or give each member a zoo.cfg")
	case cfg.Ensemble != nil || cfg.Observed != nil:
		return errors.New("--local-ensemble makes its own members: remove it, or the server lines and --observe")
	}
	if host, _, _ := net.SplitHostPort(cfg.Listen); cfg.Listen != "" && !net.ParseIP(host).IsLoopback() && host != "localhost" {
		return errors.New("--local-ensemble runs only on loopback: pass --listen 127.0.0.1:2181")
	}
	return nil
}

// A localEnsemble is all the members of an ensemble, in this process. It stops when any of them does.
type localEnsemble struct {
	board   *switchboard.Board
	members []*replica.Replica
	done    <-chan struct{}
	stop    func() // closes done
}

// startLocalEnsemble returns once every member serves, one has stopped, or ctx has ended.
func startLocalEnsemble(ctx context.Context, options server.Options, size int) (node, error) {
	if options.Fs == nil {
		if err := checkLocalSize(options.Settings.DataDir, size); err != nil {
			return nil, err
		}
	}
	listeners, err := listenOnConsecutivePorts(options.Listen, size)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(ctx)
	e := &localEnsemble{board: switchboard.New(size), done: ctx.Done(), stop: stop}
	for i, listener := range listeners {
		if err := e.startMember(options, roster.ID(i+1), listener); err != nil {
			closeAll(listeners)
			return nil, errors.Join(err, e.Close())
		}
	}
	for slices.ContainsFunc(e.members, func(m *replica.Replica) bool { return !m.Serving() }) && ctx.Err() == nil {
		time.Sleep(quorumPoll)
	}
	if ctx.Err() == nil {
		fmt.Println(e.Addr())
	}
	return e, nil
}

func (e *localEnsemble) startMember(options server.Options, id roster.ID, listener net.Listener) error {
	members, s := e.board.Roster(), &options.Settings
	folder := fmt.Sprintf(localFolder, id, len(members.Servers))
	s.DataDir = filepath.Join(s.DataDir, folder)
	if s.DataLogDir != "" {
		s.DataLogDir = filepath.Join(s.DataLogDir, folder)
	}
	options.Listener, options.Logger = listener, options.Logger.With("member", id)
	member, err := replica.Start(replica.Options{
		Server: options, PeerListener: e.board.Listen(id), DialPeer: e.board.Dialer(id),
		Ensemble: replica.Ensemble{ID: id, Roster: members, InitLimit: localInitLimit, SyncLimit: localSyncLimit},
	})
	if err != nil {
		return err
	}
	e.members = append(e.members, member)
	go func() {
		<-member.Done()
		e.stop()
	}()
	return nil
}

func checkLocalSize(dataDir string, size int) error {
	entries, _ := os.ReadDir(dataDir) // if it matters, starting a member fails too
	for _, entry := range entries {
		var id, before int
		if _, err := fmt.Sscanf(entry.Name(), localFolder, &id, &before); err == nil && before != size {
			return fmt.Errorf("%q holds an ensemble of %d: pass --local-ensemble %d, or another --data-dir", dataDir, before, before)
		}
	}
	return nil
}

// listenOnConsecutivePorts binds every port before any directory is touched.
func listenOnConsecutivePorts(address string, count int) (listeners []net.Listener, err error) {
	host, portText, _ := net.SplitHostPort(address) // the configuration has checked it
	first, _ := strconv.Atoi(portText)
	if first+count-1 > math.MaxUint16 {
		return nil, fmt.Errorf("there are not %d ports from %d up: choose a lower one", count, first)
	}
	for i := range count {
		port := 0
		if first != 0 {
			port = first + i
		}
		listener, err := net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(port)))
		if err != nil {
			closeAll(listeners)
			return nil, fmt.Errorf("cannot listen for clients: stop the program that uses the address, or choose another: %w", err)
		}
		listeners = append(listeners, listener)
	}
	return listeners, nil
}

func closeAll(listeners []net.Listener) {
	for _, listener := range listeners {
		_ = listener.Close() // some may be closed already
	}
}

// Addr returns the connect string.
func (e *localEnsemble) Addr() string {
	addresses := make([]string, len(e.members))
	for i, member := range e.members {
		addresses[i] = member.Addr()
	}
	return strings.Join(addresses, ",")
}

// Report is the first member's, or nil once the ensemble is to stop.
func (e *localEnsemble) Report(parts monitor.Parts) *monitor.Report {
	select {
	case <-e.done:
		return nil
	default:
		return e.members[0].Report(parts)
	}
}

// Control and Dir are the first member's too.
func (e *localEnsemble) Control(command monitor.Command) monitor.Result {
	return e.members[0].Control(command)
}

func (e *localEnsemble) Dir() store.Dir { return e.members[0].Dir() }

func (e *localEnsemble) Done() <-chan struct{} { return e.done }

func (e *localEnsemble) Close() (err error) {
	for _, member := range e.members {
		err = cmp.Or(err, member.Halt())
	}
	e.board.Close()
	return err
}
