// Package reactor carries out the commands of package abi. It is the whole guest
// except the exports, and is plain Go, so that it can be tested and fuzzed natively.
package reactor

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/inspector"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/fsbackend/mem"
	"github.com/paddock-zk/paddock/wasm/abi"
	"github.com/paddock-zk/paddock/wasm/internal/testserver"
)

const laneCount = 2

var (
	errMalformed = errors.New("a command is malformed: check the host against docs/abi.md")
	errNotOpen   = errors.New("no engine is open: send Open first")
	errOpen      = errors.New("an engine is open: send Close first")
	errJobOrder  = errors.New("a job's commands are out of order: send Begin, Run and Finish, before Close or Settle")
)

// A Reactor is one instance's state. It holds one engine at a time; its memory files outlive each.
type Reactor struct {
	hostFiles   afero.Fs
	memoryFiles *mem.Fs

	commands, outputs abi.Batch

	engine *core.Engine
	closed bool // the engine has only its last replies to drain
	now    core.Time
	jobs   [laneCount]job

	view    *inspector.Inspector
	fixture *testserver.Server // once it is set, it takes the place of all the above but the clock
}

type job struct {
	begun bool
	run   func() // nil once it has run
}

// New returns a Reactor with no engine open.
func New(hostFiles afero.Fs) *Reactor { return &Reactor{hostFiles: hostFiles, memoryFiles: mem.New()} }

// Buffer returns room for the commands of the next Call.
func (r *Reactor) Buffer(size int) []byte {
	r.commands.Reset()
	r.commands = slices.Grow(r.commands, size)[:size]
	return r.commands
}

// Call carries out the commands, and returns the outputs after their length.
func (r *Reactor) Call() []byte {
	r.outputs.Reset()
	var mark int
	r.outputs, mark = wire.BeginFrame(r.outputs)
	for kind, fields := range r.commands.Records() {
		if err := r.do(kind, &fields); err != nil {
			r.outputs.Add(abi.Refusal, err.Error())
			break
		}
	}
	r.commands.Reset()
	r.addStatus()
	return wire.EndFrame(r.outputs, mark)
}

func (r *Reactor) isOpen() bool { return r.engine != nil && !r.closed }

func (r *Reactor) addStatus() {
	engine, waitMs := r.engine, int64(-1)
	var failure error
	if r.fixture != nil {
		waitMs = r.fixture.Flush()
		engine, failure = r.fixture.Engine(), r.fixture.Err()
	} else if engine != nil {
		failure = engine.Err()
	}
	ready, reason := int32(0), ""
	for lane := range core.Lane(laneCount) {
		if engine != nil && !r.closed && engine.Ready(lane) {
			ready |= 1 << lane
		}
	}
	if failure != nil {
		reason = failure.Error()
	}
	r.outputs.Add(abi.Status, ready, reason, waitMs)
}

func (r *Reactor) addSend(o core.Output) {
	r.outputs.Add(abi.Send, int32(o.Conn), o.Close, o.Paused, o.Data, o.Discard)
}

func (r *Reactor) do(kind abi.Kind, d *wire.Decoder) error {
	switch {
	case kind == 0:
		return errMalformed
	case kind == abi.Clock:
		now := core.Time{WallMs: d.Int64(), ElapsedMs: d.Int64()}
		return ifComplete(d, func() { r.now = now })
	case r.fixture != nil:
		return r.doOnFixture(kind, d)
	case kind == abi.NewFixture:
		return r.newFixture(d.Buffer())
	case kind > abi.NewFixture && kind <= abi.ExportFiles:
		return errNoFixture
	case kind >= abi.OpenView && kind <= abi.ViewTime:
		return r.doOnView(kind, d)
	case kind < abi.Open || kind > abi.Settle:
		return fmt.Errorf("this module has no command %d: use a paddock.wasm that is as new as its host", kind)
	case kind == abi.PutFile || kind == abi.GetFiles || kind == abi.Crash:
		return r.doOnMemoryFiles(kind, d)
	case kind == abi.Open:
		return r.open(d)
	case kind == abi.Drain:
		if r.engine != nil {
			r.engine.Drain(r.addSend)
		}
		return nil
	case !r.isOpen():
		return errNotOpen
	}
	return r.doOnEngine(kind, d)
}

// ifComplete acts on a command only if all its fields were there.
func ifComplete(d *wire.Decoder, act func()) error {
	if d.Failed() {
		return errMalformed
	}
	act()
	return nil
}

// tryIfComplete is ifComplete for an action that can fail.
func tryIfComplete(d *wire.Decoder, act func() error) error {
	if d.Failed() {
		return errMalformed
	}
	return act()
}
