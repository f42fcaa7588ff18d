package reactor

import (
	"encoding/json"
	"fmt"
	"net/netip"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/fixture"
	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/wasm/abi"
)

func (r *Reactor) open(d *wire.Decoder) error {
	if r.isOpen() {
		return errOpen
	}
	entropy, err := readEntropy(d)
	if err != nil {
		return err
	}
	given := abi.OpenOptions{Settings: core.DefaultSettings()}
	if err := abi.DecodeOptions(d.Buffer(), &given); err != nil {
		return err
	}
	options := core.Options{Settings: given.Settings, Fs: r.hostFiles, Entropy: entropy, Logger: r.newLogger(given.LogLevel)}
	if given.Memory {
		options.Fs = r.memoryFiles
	}
	r.engine, err = core.Open(options)
	r.closed = false
	return err
}

func readEntropy(d *wire.Decoder) (entropy [32]byte, err error) {
	given := d.Buffer()
	if len(given) != len(entropy) {
		return entropy, fmt.Errorf("the entropy is %d bytes: give %d random ones", len(given), len(entropy))
	}
	return [32]byte(given), nil
}

// doOnEngine takes the commands for an engine that Open opened.
func (r *Reactor) doOnEngine(kind abi.Kind, d *wire.Decoder) error {
	switch e := r.engine; kind {
	case abi.Connect, abi.Receive, abi.Sent, abi.Disconnect:
		return doOnConnection(e, kind, d, r.now)
	case abi.Tick:
		r.outputs.Add(abi.Result, e.Tick(r.now))
	case abi.ExpireSession:
		id := d.Int64()
		return ifComplete(d, func() { r.outputs.Add(abi.Result, e.ExpireSession(id, r.now)) })
	case abi.Begin, abi.Run, abi.Finish:
		lane := d.Int32()
		if d.Failed() || lane < 0 || lane >= laneCount {
			return errMalformed
		}
		return r.advanceJob(kind, core.Lane(lane))
	case abi.Settle:
		if r.hasJob() {
			return errJobOrder
		}
		fixture.Settle(e, r.now)
	case abi.Close:
		if r.hasJob() {
			return errJobOrder
		}
		r.closed = true
		// The engine's own failure is in the Status, and must not drop the Drain that follows.
		if err := e.Close(r.now); e.Err() == nil {
			return err
		}
	default:
		return r.doOnAnyEngine(e, kind, d, r.now)
	}
	return nil
}

// doOnAnyEngine takes the commands that are the same with and without a fixture.
func (r *Reactor) doOnAnyEngine(e *core.Engine, kind abi.Kind, d *wire.Decoder, now core.Time) error {
	switch kind {
	case abi.Certify:
		id, subject := core.ConnID(d.Int32()), d.Text()
		return ifComplete(d, func() { e.Certify(id, subject) })
	case abi.Report:
		text, err := json.Marshal(e.Report(monitor.Parts(d.Int32()), now))
		if err != nil {
			return err
		}
		return ifComplete(d, func() { r.outputs.Add(abi.Result, text) })
	default:
		var command monitor.Command
		if json.Unmarshal(d.Buffer(), &command) != nil {
			return errMalformed
		}
		r.outputs.Add(abi.Result, int32(e.Control(command, now)))
		return nil
	}
}

// A network takes what happens on the host's sockets. It is an engine, or the fixture in front of one.
type network interface {
	Connect(id core.ConnID, peer netip.AddrPort, now core.Time)
	Receive(id core.ConnID, data []byte, now core.Time)
	Sent(id core.ConnID, n int, now core.Time)
	Disconnect(id core.ConnID)
}

func doOnConnection(n network, kind abi.Kind, d *wire.Decoder, now core.Time) error {
	switch id := core.ConnID(d.Int32()); kind {
	case abi.Connect:
		peer, err := netip.ParseAddrPort(d.Text())
		if err != nil {
			return fmt.Errorf("a peer must be address:port: %w", err)
		}
		n.Connect(id, peer, now)
		return nil
	case abi.Receive:
		data := d.Buffer()
		return ifComplete(d, func() { n.Receive(id, data, now) })
	case abi.Sent:
		count := int(d.Int32())
		return ifComplete(d, func() { n.Sent(id, count, now) })
	default:
		return ifComplete(d, func() { n.Disconnect(id) })
	}
}

func (r *Reactor) hasJob() bool { return r.jobs[core.Commits].begun || r.jobs[core.Background].begun }

// advanceJob ignores Run and Finish when there is no job, so that a host can send all three at once.
func (r *Reactor) advanceJob(kind abi.Kind, lane core.Lane) error {
	switch j := &r.jobs[lane]; {
	case kind == abi.Begin && j.begun:
		r.outputs.Add(abi.Result, false)
	case kind == abi.Begin:
		run := r.engine.Begin(lane)
		r.outputs.Add(abi.Result, run != nil)
		if run != nil {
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
