package zktest

import (
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pkg/errors"

	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/hosts/internal/switchboard"
)

const (
	maxMembers = 9

	// peerTimeout is how long members take, at most, to notice that another is unreachable.
	peerTimeout = time.Second

	awaitTimeout = time.Minute
	awaitPoll    = 2 * time.Millisecond
)

// An Ensemble is several servers that replicate one tree, each on a loopback port
// of its own. They reach one another in memory, and keep real time.
type Ensemble struct {
	config  config
	fail    func(error) // for the errors of controls, which return none
	board   *switchboard.Board
	members []*Member

	mu     sync.Mutex // held for the whole of a control, so that controls do not overlap
	closed bool
}

// StartEnsemble starts an ensemble that is closed when the test ends, and returns
// once every member serves. Any failure fails the test.
func StartEnsemble(t testing.TB, size int, options ...Option) *Ensemble {
	t.Helper()
	e, err := NewEnsemble(size, options...)
	if err != nil {
		t.Fatal(err)
	}
	e.fail = func(err error) { t.Error(err) }
	t.Cleanup(e.Close)
	return e
}

// NewEnsemble is StartEnsemble for examples and TestMain. The caller must call
// Close. A later failure, such as a misused control, panics.
func NewEnsemble(size int, options ...Option) (*Ensemble, error) {
	e := &Ensemble{config: newConfig(options), fail: func(err error) { panic(err) }}
	switch {
	case size < 1 || size > maxMembers:
		return nil, errors.Errorf("zktest: an ensemble has from 1 to %d members, not %d", maxMembers, size)
	case e.config.clock != nil:
		return nil, errors.New("zktest: an ensemble keeps real time: drop WithManualClock, and end sessions with ExpireSession")
	}
	e.board = switchboard.New(size)
	if err := e.start(); err != nil {
		e.Close()
		return nil, errors.Wrap(err, "zktest")
	}
	return e, nil
}

func (e *Ensemble) start() error {
	seeded, err := e.config.seed()
	if err != nil {
		return err
	}
	for _, s := range e.board.Roster().Servers {
		port, err := openClientPort(&e.config, func(err error) { e.fail(err) })
		if err != nil {
			return err
		}
		m := &Member{clientPort: port, ensemble: e, id: s.ID, fs: seeded.Clone()}
		e.members = append(e.members, m)
		if err := m.start(); err != nil {
			return err
		}
	}
	leader, err := e.awaitLeader()
	if err == nil {
		e.config.addStoredSessions(leader.running.Report(monitor.Sessions))
	}
	return err
}

// Close stops every member permanently, and frees their ports. It may be called more than once.
func (e *Ensemble) Close() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.closed = true
	for _, m := range e.members {
		m.halt()
		m.release()
	}
	e.board.Close()
}

// Members returns all the members, running or not, in the order of their ids.
func (e *Ensemble) Members() []*Member { return slices.Clone(e.members) }

// Addrs returns each member's host:port for clients. They never change.
func (e *Ensemble) Addrs() []string {
	addrs := make([]string, len(e.members))
	for i, m := range e.members {
		addrs[i] = m.Addr()
	}
	return addrs
}

// ConnectString returns Addrs, with commas between them.
func (e *Ensemble) ConnectString() string { return strings.Join(e.Addrs(), ",") }

// Leader waits until a majority has a leader, and every member that can reach it
// serves. It returns nil at once if stops and partitions have left no majority.
func (e *Ensemble) Leader() *Member {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.leader()
}

// Followers waits as Leader does, and returns the members that follow the leader.
func (e *Ensemble) Followers() []*Member {
	e.mu.Lock()
	defer e.mu.Unlock()
	leader := e.leader()
	if leader == nil {
		return nil
	}
	return slices.DeleteFunc(e.connectedTo(leader), func(m *Member) bool { return m == leader })
}

func (e *Ensemble) leader() *Member {
	leader, err := e.awaitLeader()
	if err != nil {
		e.fail(errors.Wrap(err, "zktest"))
	}
	return leader
}

func (e *Ensemble) awaitLeader() (leader *Member, err error) {
	candidates := slices.DeleteFunc(e.Members(), func(m *Member) bool { return len(e.connectedTo(m)) <= len(e.members)/2 })
	if len(candidates) == 0 {
		return nil, nil
	}
	err = await("there is still no leader that all can follow", func() bool {
		if i := slices.IndexFunc(candidates, e.isFollowed); i >= 0 {
			leader = candidates[i]
		}
		return leader != nil
	})
	return leader, err
}

// connectedTo returns the running members, itself included, that a member can both hear and reach.
func (e *Ensemble) connectedTo(m *Member) []*Member {
	return slices.DeleteFunc(e.Members(), func(other *Member) bool {
		return m.running == nil || other.running == nil || !e.board.Connects(m.id, other.id)
	})
}

func (e *Ensemble) isFollowed(leader *Member) bool {
	own := leader.running.Report(0)
	return own != nil && own.Mode == monitor.Leader && !slices.ContainsFunc(e.connectedTo(leader), func(m *Member) bool {
		report := m.running.Report(0)
		return report == nil || report.Member.Term != own.Member.Term || report.Member.LeaderID != int64(leader.id) || !m.running.Serving()
	})
}

func await(failure string, condition func() bool) error {
	for began := time.Now(); !condition(); time.Sleep(awaitPoll) {
		if time.Since(began) > awaitTimeout {
			return errors.Errorf("%s after %v: WithLogger shows why", failure, awaitTimeout)
		}
	}
	return nil
}

// Partition cuts the given members off from the rest, in both directions. Links stay
// open and carry nothing, so members find out by a timeout, within a second. Clients
// can still reach every member; a member's Stall cuts them off too.
func (e *Ensemble) Partition(side ...*Member) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, inside := range side {
		for _, other := range e.members {
			if !slices.Contains(side, other) {
				e.board.Block(inside.id, other.id)
				e.board.Block(other.id, inside.id)
			}
		}
	}
}

// PartitionOneWay holds back what one member sends another. As with TCP, no new link can be made between the two.
func (e *Ensemble) PartitionOneWay(from, to *Member) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if from == to {
		e.fail(errors.New("zktest: PartitionOneWay needs two different members"))
		return
	}
	e.board.Block(from.id, to.id)
}

// Heal ends every partition. What was held back arrives.
func (e *Ensemble) Heal() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.board.Heal()
}

// ExpireSession ends a session as if it had timed out, and returns once its ephemerals are gone from
// the leader and its followers. It reports false if there is no such session, or no majority.
func (e *Ensemble) ExpireSession(id int64) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	leader := e.leader()
	if leader == nil || !leader.running.ExpireSession(id) {
		return false
	}
	holdsSession := func(m *Member) bool {
		report := m.running.Report(monitor.Sessions)
		return report != nil && slices.ContainsFunc(report.Sessions, func(s monitor.Session) bool { return s.ID == id })
	}
	if err := await("the session is still open", func() bool { return !slices.ContainsFunc(e.connectedTo(leader), holdsSession) }); err != nil {
		e.fail(errors.Wrap(err, "zktest"))
	}
	return true
}
