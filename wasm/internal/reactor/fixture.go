package reactor

import (
	"errors"
	"fmt"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/fixture"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/wasm/abi"
	"github.com/paddock-zk/paddock/wasm/internal/testserver"
)

var (
	errNoFixture = errors.New("there is no fixture: send NewFixture first")
	errStopped   = errors.New("the server is stopped: restart it first")
)

func (r *Reactor) newFixture(text []byte) (err error) {
	if r.isOpen() {
		return errOpen
	}
	options := abi.FixtureOptions{RecordRequests: true}
	if err := abi.DecodeOptions(text, &options); err != nil {
		return err
	}
	r.engine, r.closed = nil, false
	r.fixture, err = testserver.New(options, testserver.Host{
		Files: r.hostFiles, Logger: r.newLogger(options.LogLevel), Now: func() core.Time { return r.now }, Deliver: r.addSend,
	})
	return err
}

// doOnFixture takes every command but Clock, once the instance has a fixture.
func (r *Reactor) doOnFixture(kind abi.Kind, d *wire.Decoder) error {
	switch s := r.fixture; kind {
	case abi.Connect, abi.Receive, abi.Sent, abi.Disconnect:
		return doOnConnection(s, kind, d, s.Now())
	case abi.Certify, abi.Report, abi.Control:
		if s.Engine() == nil {
			return errStopped
		}
		return r.doOnAnyEngine(s.Engine(), kind, d, s.Now())
	case abi.SeedFile:
		name, data := d.Text(), d.Buffer()
		return tryIfComplete(d, func() error { return s.SeedFile(name, data) })
	case abi.SeedNode:
		path, data := d.Text(), d.Buffer()
		return tryIfComplete(d, func() error { return s.SeedNode(path, data) })
	case abi.Start:
		entropy, err := readEntropy(d)
		if err != nil {
			return err
		}
		return s.Start(entropy)
	case abi.Stop:
		s.Stop()
	case abi.Crash:
		seed := d.Int64()
		return ifComplete(d, func() { s.Crash(seed) })
	case abi.Step:
		s.Step()
	case abi.Settle:
		s.Settle()
	case abi.Drain:
		s.Flush()
	case abi.ExportFiles:
		files, err := s.MemoryFiles()
		if err != nil {
			return err
		}
		return r.addFiles(files, fixture.Folder, len(fixture.Folder+"/"))
	default:
		return r.doControl(kind, d)
	}
	return nil
}

func (r *Reactor) doControl(kind abi.Kind, d *wire.Decoder) error {
	switch s := r.fixture; kind {
	case abi.Advance:
		ms := d.Int64()
		return tryIfComplete(d, func() error { return s.Advance(ms) })
	case abi.Now:
		r.outputs.Add(abi.Result, s.Now().WallMs)
	case abi.ExpireSession:
		id := d.Int64()
		return ifComplete(d, func() { r.outputs.Add(abi.Result, s.ExpireSession(id)) })
	case abi.DropConnections:
		sessions := readSessions(d)
		return tryIfComplete(d, func() error { return s.DropConnections(sessions) })
	case abi.Stall:
		sessions := readSessions(d)
		return tryIfComplete(d, func() error {
			stall, err := s.Stall(sessions)
			if err == nil {
				r.outputs.Add(abi.Result, int32(stall))
			}
			return err
		})
	case abi.Resume:
		stall := fixture.StallID(d.Int32())
		return ifComplete(d, func() { s.Resume(stall) })
	case abi.LoseNextReply:
		tag, path := d.Int32(), d.Text()
		return tryIfComplete(d, func() error {
			return s.LoseNextReply(path, func(write *fixture.Request) { r.outputs.Add(abi.LostReply, tag, encodeJSON(toJSON(*write))) })
		})
	case abi.Requests:
		r.outputs.Add(abi.Result, encodeJSON(listToJSON(s.Requests())))
	case abi.ClearRequests:
		s.ClearRequests()
	default:
		return fmt.Errorf("a fixture takes no command %d: see docs/abi.md, or use a paddock.wasm that is as new as its host", kind)
	}
	return nil
}

func readSessions(d *wire.Decoder) (ids []int64) {
	left := d.Int32()
	if left < 0 { // it must not pass for the empty list, which selects all
		d.Fail()
	}
	for ; left > 0 && !d.Failed(); left-- {
		ids = append(ids, d.Int64())
	}
	return ids
}
