// Package reactor carries out the commands of package abi. It is the whole guest
// but for the exports, and is plain Go, so that it can be tested and fuzzed natively.
package reactor

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"slices"

	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/fsbackend/mem"
	"github.com/paddock-zk/paddock/wasm/abi"
	"github.com/paddock-zk/paddock/wasm/internal/inspector"
)

const laneCount = 2

var (
	errMalformed = errors.New("a command is malformed: check the host against docs/abi.md")
	errNotOpen   = errors.New("no engine is open: send Open first")
	errOpen      = errors.New("an engine is open: send Close first")
	errJobOrder  = errors.New("a job's commands are out of order: send Begin, Run and Finish, before Close")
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

	view *inspector.Inspector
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
	ready, failure := int32(0), ""
	if r.isOpen() {
		for lane := range core.Lane(laneCount) {
			if r.engine.Ready(lane) {
				ready |= 1 << lane
			}
		}
	}
	if r.engine != nil && r.engine.Err() != nil {
		failure = r.engine.Err().Error()
	}
	r.outputs.Add(abi.Status, ready, failure)
}

func (r *Reactor) do(kind abi.Kind, d *wire.Decoder) error {
	switch kind {
	case abi.Open:
		return r.open(d.Buffer(), d.Buffer())
	case abi.Clock:
		now := core.Time{WallMs: d.Int64(), ElapsedMs: d.Int64()}
		return ifWhole(d, func() { r.now = now })
	case abi.Drain:
		if r.engine != nil {
			r.engine.Drain(func(o core.Output) { r.outputs.Add(abi.Send, int32(o.Conn), o.Close, o.Paused, o.Data, o.Discard) })
		}
		return nil
	case abi.PutFile, abi.GetFiles, abi.Crash:
		return r.doOnMemoryFiles(kind, d)
	case abi.OpenView, abi.ViewTree, abi.ViewNode, abi.ViewHistory:
		return r.doOnView(kind, d)
	case 0:
		return errMalformed
	}
	if kind < abi.Open || kind > abi.Certify {
		return fmt.Errorf("this module has no command %d: use a paddock.wasm that is as new as its host", kind)
	}
	if !r.isOpen() {
		return errNotOpen
	}
	return r.doOnEngine(kind, d)
}

// ifWhole acts on a command only if all its fields were there.
func ifWhole(d *wire.Decoder, act func()) error {
	if d.Failed() {
		return errMalformed
	}
	act()
	return nil
}

func (r *Reactor) doOnEngine(kind abi.Kind, d *wire.Decoder) error {
	switch e := r.engine; kind {
	case abi.Connect:
		id := core.ConnID(d.Int32())
		peer, err := netip.ParseAddrPort(d.Text())
		if err != nil {
			return fmt.Errorf("a peer must be address:port: %w", err)
		}
		e.Connect(id, peer, r.now)
	case abi.Certify:
		id, subject := core.ConnID(d.Int32()), d.Text()
		return ifWhole(d, func() { e.Certify(id, subject) })
	case abi.Receive:
		id, data := core.ConnID(d.Int32()), d.Buffer()
		return ifWhole(d, func() { e.Receive(id, data, r.now) })
	case abi.Sent:
		id, n := core.ConnID(d.Int32()), int(d.Int32())
		return ifWhole(d, func() { e.Sent(id, n, r.now) })
	case abi.Disconnect:
		id := core.ConnID(d.Int32())
		return ifWhole(d, func() { e.Disconnect(id) })
	case abi.Tick:
		r.outputs.Add(abi.Result, e.Tick(r.now))
	case abi.ExpireSession:
		id := d.Int64()
		return ifWhole(d, func() { r.outputs.Add(abi.Result, e.ExpireSession(id, r.now)) })
	case abi.Report:
		text, err := json.Marshal(e.Report(monitor.Parts(d.Int32()), r.now))
		if err != nil {
			return err
		}
		return ifWhole(d, func() { r.outputs.Add(abi.Result, text) })
	case abi.Control:
		var order monitor.Order
		if json.Unmarshal(d.Buffer(), &order) != nil {
			return errMalformed
		}
		r.outputs.Add(abi.Result, int32(e.Control(order, r.now)))
	case abi.Begin, abi.Run, abi.Finish:
		lane := d.Int32()
		if d.Failed() || lane < 0 || lane >= laneCount {
			return errMalformed
		}
		return r.advanceJob(kind, core.Lane(lane))
	case abi.Close:
		if r.jobs[core.Commits].begun || r.jobs[core.Chores].begun {
			return errJobOrder
		}
		r.closed = true
		// The engine's own failure is in the Status, and must not drop the Drain that follows.
		if err := e.Close(r.now); e.Err() == nil {
			return err
		}
	}
	return nil
}

// advanceJob ignores Run and Finish when there is no job, so that a host can send all three at once.
func (r *Reactor) advanceJob(kind abi.Kind, lane core.Lane) error {
	switch j := &r.jobs[lane]; {
	case kind == abi.Begin:
		run := r.engine.Begin(lane)
		if r.outputs.Add(abi.Result, run != nil); run != nil {
			*j = job{begun: true, run: run}
		}
	case kind == abi.Run && j.run != nil:
		j.run()
		j.run = nil
	case kind == abi.Finish && j.run != nil:
		return errJobOrder // it would acknowledge what was never written
	case kind == abi.Finish && j.begun:
		j.begun = false
		r.engine.Finish(lane, r.now)
	}
	return nil
}

func (r *Reactor) open(entropy, text []byte) error {
	if r.isOpen() {
		return errOpen
	}
	given, decoder := abi.OpenOptions{Settings: core.DefaultSettings()}, json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&given); err != nil {
		return fmt.Errorf("cannot read the settings (%w): check their names and types against docs/abi.md, under Settings", err)
	}
	options := core.Options{
		Settings: given.Settings, Fs: r.hostFiles,
		Logger: slog.New(logHandler{outputs: &r.outputs, level: given.LogLevel}),
	}
	if len(entropy) != len(options.Entropy) {
		return fmt.Errorf("the entropy is %d bytes: give %d random ones", len(entropy), len(options.Entropy))
	}
	copy(options.Entropy[:], entropy)
	if given.Memory {
		options.Fs = r.memoryFiles
	}
	var err error
	r.engine, err = core.Open(options)
	r.closed = false
	return err
}
