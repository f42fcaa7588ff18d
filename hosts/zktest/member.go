package zktest

import (
	"github.com/pkg/errors"

	"github.com/paddock-zk/paddock/core/roster"
	"github.com/paddock-zk/paddock/fsbackend/mem"
	"github.com/paddock-zk/paddock/hosts/replica"
	"github.com/paddock-zk/paddock/hosts/server"
)

// A Member is one server of an Ensemble. It has a Server's controls over its own clients.
type Member struct {
	*clientPort
	ensemble *Ensemble
	id       roster.ID

	// These are guarded by ensemble.mu.
	fs      *mem.Fs
	running *replica.Replica // nil while the member is down
}

// ID returns the member's myid. They count from 1.
func (m *Member) ID() int { return int(m.id) }

func (m *Member) start() error {
	e := m.ensemble
	limit := max(int(peerTimeout.Milliseconds())/max(e.config.settings.TickMs, 1), 1)
	options := server.Options{Settings: e.config.settings, Fs: m.fs}
	if e.config.logger != nil {
		options.Logger = e.config.logger.With("member", m.id)
	}
	return m.beginRun(options, func(options server.Options) (err error) {
		m.running, err = replica.Start(replica.Options{
			Server:       options,
			Ensemble:     replica.Ensemble{ID: m.id, Roster: e.board.Roster(), SyncLimit: limit, InitLimit: 10 * limit},
			PeerListener: e.board.Listen(m.id), DialPeer: e.board.Dialer(m.id),
		})
		return err
	})
}

func (m *Member) stopBy(stop func(*replica.Replica) error) {
	if m.running == nil {
		return
	}
	m.endRun()
	err := stop(m.running)
	m.running = nil
	if err != nil {
		m.ensemble.fail(errors.Wrapf(err, "zktest: member %d failed", m.id))
	}
}

func (m *Member) halt() { m.stopBy((*replica.Replica).Halt) }

// Stop shuts the member down cleanly. A leader first transfers its leadership.
func (m *Member) Stop() {
	m.ensemble.mu.Lock()
	defer m.ensemble.mu.Unlock()
	m.stopBy((*replica.Replica).Close)
}

// Crash is Stop by a power cut: leadership is not transferred, and all that the member
// had not synced is lost. The others see its links close, unless it is partitioned from them.
func (m *Member) Crash() {
	m.ensemble.mu.Lock()
	defer m.ensemble.mu.Unlock()
	m.stopBy(func(running *replica.Replica) error {
		m.fs = m.fs.CrashLosingAll()
		_ = running.Halt() // it fails, since its filesystem is gone
		return nil
	})
}

// Restart stops the member if it is running, and starts it on the same files and
// address. It does not wait for the member to serve; the Ensemble's Leader does.
func (m *Member) Restart() {
	e := m.ensemble
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.closed {
		e.fail(errors.New("zktest: Restart after Close: use Stop for a member that is to come back"))
		return
	}
	m.stopBy((*replica.Replica).Close)
	if err := m.start(); err != nil {
		e.fail(errors.Wrapf(err, "zktest: cannot restart member %d", m.id))
	}
}
