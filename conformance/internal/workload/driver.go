package workload

import (
	"bytes"
	"errors"
	"fmt"
	"testing"

	"github.com/paddock-zk/paddock/conformance/internal/client"
	"github.com/paddock-zk/paddock/conformance/internal/proto"
	"github.com/paddock-zk/paddock/core/wire"
)

// Driver plays the clients' part against one server.
type Driver struct {
	addr       string
	conns      [Clients]*client.Conn
	sessions   [Clients]wire.ConnectResponse
	normaliser normaliser

	othersWrite bool // see client.Conn
}

// NewDriver returns a driver whose connections close when the test ends.
func NewDriver(t testing.TB, addr string) *Driver {
	d := &Driver{addr: addr, normaliser: newNormaliser()}
	t.Cleanup(func() {
		for _, conn := range d.conns {
			if conn != nil {
				conn.Close()
			}
		}
	})
	return d
}

// Play runs the first steps of a seed against addr, whatever its tree holds, and leaves its sessions open.
func Play(t testing.TB, addr string, seed uint64, steps int) {
	t.Helper()
	PlayExcept(t, addr, seed, steps, func(Step) bool { return false })
}

// PlayExcept is Play without some of the steps.
func PlayExcept(t testing.TB, addr string, seed uint64, steps int, skips func(Step) bool) {
	t.Helper()
	NewDriver(t, addr).play(t, seed, steps, skips)
}

// PlayBesideWriters is PlayExcept while other clients write, so that an event may come just before a close.
func PlayBesideWriters(t testing.TB, addr string, seed uint64, steps int, skips func(Step) bool) {
	t.Helper()
	driver := NewDriver(t, addr)
	driver.othersWrite = true
	driver.play(t, seed, steps, skips)
}

func (d *Driver) play(t testing.TB, seed uint64, steps int, skips func(Step) bool) {
	t.Helper()
	generator := NewGenerator(seed)
	for i := range steps {
		step := generator.Next()
		if skips(step) {
			continue
		}
		outcome, err := d.exchange(step)
		if err != nil {
			t.Fatalf("seed %d, step %d: %v\n%v\n%v", seed, i, err, step, outcome)
		}
		generator.Observe(step, outcome)
	}
}

// Run carries out a step. An error means that the server broke the protocol or did not close when it had to.
// The server must have started empty.
func (d *Driver) Run(step Step) (Outcome, error) {
	outcome, err := d.exchange(step)
	return outcome, errors.Join(err, d.normaliser.frames(outcome.Frames))
}

func (d *Driver) exchange(step Step) (outcome Outcome, err error) {
	conn := d.conns[step.Client]
	switch step.Action {
	case Send, SendLast:
		outcome.Frames, err = conn.Exchange(step.Requests...)
		if err == nil && step.Action == SendLast {
			d.conns[step.Client], err = nil, conn.AwaitClose()
		}
	case HangUp:
		outcome.Frames, err = collectEvents(conn)
		if err == nil {
			d.conns[step.Client], err = nil, conn.HangUp()
		}
	case Open, Resume, GuessPassword:
		outcome.Frames, err = collectEvents(conn)
		if err == nil {
			outcome.Handshake, err = d.shakeHands(step)
		}
		if err == nil && conn != nil {
			err = conn.AwaitClose()
		}
	}
	return outcome, err
}

// collectEvents reads what a connection is owed, which closing it might discard.
func collectEvents(conn *client.Conn) ([]proto.Reply, error) {
	if conn == nil {
		return nil, nil
	}
	return conn.Exchange(proto.Request{Op: wire.OpPing})
}

func (d *Driver) shakeHands(step Step) (*Handshake, error) {
	previous := d.sessions[step.Client]
	request := client.Resume(previous)
	switch step.Action {
	case Open:
		request = client.NewSession()
	case GuessPassword:
		request.Password = bytes.Repeat([]byte{1}, wire.PasswordSize)
	}
	request.TimeoutMs = step.TimeoutMs
	conn, err := client.Connect(d.addr, request)
	if err != nil {
		return nil, err
	}
	conn.OthersWrite = d.othersWrite
	answer := conn.Session
	if answer.TimeoutMs == 0 {
		d.conns[step.Client], err = nil, conn.AwaitClose()
	} else {
		d.conns[step.Client], d.sessions[step.Client] = conn, answer
	}
	return &Handshake{
		TimeoutMs: answer.TimeoutMs, Session: d.normaliser.session(answer.SessionID),
		Password:    describePassword(answer.Password, previous.Password),
		HasReadOnly: answer.HasReadOnly, ReadOnly: answer.ReadOnly,
	}, err
}

func describePassword(password, previous []byte) string {
	switch {
	case bytes.Equal(password, make([]byte, wire.PasswordSize)):
		return "zeros"
	case bytes.Equal(password, previous):
		return "unchanged"
	}
	return fmt.Sprintf("%d new bytes", len(password))
}
