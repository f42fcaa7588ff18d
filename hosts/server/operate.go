package server

import (
	"errors"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/store"
)

var errStopped = errors.New("the server has stopped")

// Control carries out an operator's command.
func (s *Server) Control(command monitor.Command) (result monitor.Result) {
	s.Drive(func(now core.Time) { result = s.engine.Control(command, now) })
	return result
}

// Dir returns where the server's files are. Only read them, except inside Reopen.
func (s *Server) Dir() store.Dir { return s.dir }

// Reopen commits what is pending, closes the engine and all connections, lets change work on the
// locked directory, and starts again on whatever that then holds, even if change failed. The ports
// stay open, so clients wait. A server that cannot start again stops. It is not for an ensemble's member.
func (s *Server) Reopen(change func(store.Dir) error) error {
	var changeErr error
	err := s.replaceEngine(func() error {
		err := s.engine.Close(s.clock())
		s.engine.Drain(s.deliver)
		if err != nil {
			return err
		}
		changeErr = s.changeDir(change)
		return s.openEngine(s.options, nil)
	})
	return errors.Join(changeErr, err)
}

// takeOver gives a running server the OpenEngine and Flush of these options.
func (s *Server) takeOver(options Options) error {
	return s.replaceEngine(func() error {
		predecessor, isNative := s.engine.(*core.Engine)
		if !isNative {
			return errors.New("only the native engine can be a predecessor")
		}
		s.options.OpenEngine, s.options.Flush = options.OpenEngine, options.Flush
		for port, expiry := range options.Expiries {
			s.expiries = s.expiries.With(port, expiry)
		}
		return s.openEngine(s.options, predecessor)
	})
}

// replaceEngine calls replace under the lock, with no job running. If that fails, the server stops.
func (s *Server) replaceEngine(replace func() error) error {
	defer s.Drive(func(core.Time) {}) // which closes the old connections and wakes the lanes
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reopening++
	for (s.working[core.Commits] || s.working[core.Background]) && !s.closed {
		s.idle.Wait()
	}
	s.reopening--
	if s.closed {
		return errStopped
	}
	if err := replace(); err != nil {
		s.err, s.closed = err, true
		s.idle.Broadcast()
		s.requestStop()
		return err
	}
	s.engine.Tick(s.clock())
	return nil
}

func (s *Server) changeDir(change func(store.Dir) error) error {
	unlock, err := s.dir.Lock()
	if err != nil {
		return err
	}
	defer unlock()
	return change(s.dir)
}
