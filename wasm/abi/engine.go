package abi

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"math"
	"net/netip"
	"sync"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/wire"
)

// maxQueuedBytes is how many bytes of commands may wait for a job before their caller waits too.
const maxQueuedBytes = 1 << 20

// A Transport reaches one instance of the module. Its calls never overlap.
type Transport interface {
	// Call returns outputs that are valid until the next call. After an error, such as a trap, only Close is called.
	Call(commands Batch) (outputs Batch, err error)
	// Close discards the instance, and closes the files that it left open.
	Close() error
}

// An Engine is a core.Engine behind a Transport, with the same methods and rules.
//
// The module has one thread, so nothing else runs in it during a job. Commands
// that need no answer are queued meanwhile, and are sent together when the job is over.
type Engine struct {
	logger *slog.Logger

	queued  Batch
	now     core.Time
	drained Batch // Send records for the next Drain
	result  []byte
	ready   int32
	failure error
	closed  bool

	mu        sync.Mutex // held while the module runs
	transport Transport
	trap      error
}

// OpenEngine opens an engine in the instance, and owns the transport from then on, even if it fails.
// options.Fs is not used: the module's files are whatever the transport has preopened.
func OpenEngine(transport Transport, options core.Options) (*Engine, error) {
	return openEngine(transport, options, false)
}

// OpenEngineInMemory is OpenEngine on the files inside the module.
func OpenEngineInMemory(transport Transport, options core.Options) (*Engine, error) {
	return openEngine(transport, options, true)
}

func openEngine(transport Transport, options core.Options, memory bool) (*Engine, error) {
	e := &Engine{transport: transport, logger: cmp.Or(options.Logger, slog.New(slog.DiscardHandler))}
	level := slog.LevelDebug
	for level <= slog.LevelError && !e.logger.Enabled(context.Background(), level) {
		level++
	}
	text, err := json.Marshal(OpenOptions{Settings: options.Settings, Memory: memory, LogLevel: level})
	if err == nil {
		e.request(Open, options.Entropy[:], text)
		err = e.failure
	}
	if err != nil {
		return nil, errors.Join(err, transport.Close())
	}
	return e, nil
}

// Connect tells the engine of a new connection.
func (e *Engine) Connect(id core.ConnID, peer netip.AddrPort, now core.Time) {
	e.setClock(now)
	e.queued.Add(Connect, int32(id), peer.String())
}

// Certify tells the engine the subject of a connection's verified certificate.
func (e *Engine) Certify(id core.ConnID, subject string) { e.queued.Add(Certify, int32(id), subject) }

// Receive gives the engine bytes from a connection.
func (e *Engine) Receive(id core.ConnID, data []byte, now core.Time) {
	e.setClock(now)
	e.queued.Add(Receive, int32(id), data)
	if len(e.queued) > maxQueuedBytes {
		e.flush()
	}
}

// Sent tells the engine that n more of a connection's bytes have left the host.
func (e *Engine) Sent(id core.ConnID, n int, now core.Time) {
	e.setClock(now)
	e.queued.Add(Sent, int32(id), int32(n))
}

// Disconnect tells the engine that a connection is gone.
func (e *Engine) Disconnect(id core.ConnID) { e.queued.Add(Disconnect, int32(id)) }

// Drain delivers the output. While a job is running, that is left for the Drain after its Finish.
func (e *Engine) Drain(deliver func(core.Output)) {
	if e.mu.TryLock() {
		e.queued.Add(Drain)
		e.flushLocked()
		e.mu.Unlock()
	}
	for _, d := range e.drained.Records() {
		deliver(core.Output{Conn: core.ConnID(d.Int32()), Close: d.Bool(), Paused: d.Bool(), Data: d.Buffer(), Discard: d.Bool()})
	}
	e.drained.Reset()
}

// Tick does the work that is due, and returns the ElapsedMs at which to call it again.
func (e *Engine) Tick(now core.Time) (nextElapsedMs int64) {
	e.setClock(now)
	result := e.request(Tick)
	if e.failure == nil {
		return result.Int64()
	}
	return math.MaxInt64
}

// Ready reports whether a lane is idle and has work.
func (e *Engine) Ready(lane core.Lane) bool {
	if len(e.queued) > 0 && e.mu.TryLock() {
		e.flushLocked()
		e.mu.Unlock()
	}
	return e.failure == nil && e.ready&(1<<lane) != 0
}

// Begin starts the next job of a lane, or returns nil if it is not Ready.
func (e *Engine) Begin(lane core.Lane) (run func()) {
	result := e.request(Begin, int32(lane))
	if !result.Bool() {
		return nil
	}
	return func() {
		var command Batch
		command.Add(Run, int32(lane))
		e.mu.Lock()
		defer e.mu.Unlock()
		for kind, d := range e.call(command).Records() {
			if kind == Log {
				e.log(d.Buffer())
			}
		}
	}
}

// Finish takes the result of a lane's job. It waits for the other lane's, so that jobs cannot starve replies.
func (e *Engine) Finish(lane core.Lane, now core.Time) {
	e.setClock(now)
	e.queued.Add(Finish, int32(lane))
	e.request(Drain)
}

// ExpireSession ends a session as if it had timed out. It reports false if there is no such session.
func (e *Engine) ExpireSession(id int64, now core.Time) bool {
	e.setClock(now)
	result := e.request(ExpireSession, id)
	return result.Bool()
}

// Report describes the server, or returns nil after a trap.
func (e *Engine) Report(parts monitor.Parts, now core.Time) *monitor.Report {
	e.setClock(now)
	result, report := e.request(Report, int32(parts)), new(monitor.Report)
	if err := json.Unmarshal(result.Buffer(), report); err != nil {
		e.failure = cmp.Or(e.failure, err)
		return nil
	}
	return report
}

// Control carries out an operator's command.
func (e *Engine) Control(command monitor.Command, now core.Time) monitor.Result {
	e.setClock(now)
	text, _ := json.Marshal(command) // it holds nothing that JSON cannot
	result := e.request(Control, text)
	return monitor.Result(result.Int32())
}

// Err returns the failure or trap that stopped the engine, if any. After a trap the host must close the connections itself.
func (e *Engine) Err() error { return e.failure }

// Close commits what is pending and discards the instance. Afterwards only Drain may be called.
func (e *Engine) Close(now core.Time) error {
	e.setClock(now)
	e.queued.Add(Close)
	e.request(Drain)
	e.closed = true
	return cmp.Or(e.failure, e.transport.Close())
}

func (e *Engine) setClock(now core.Time) {
	if now != e.now {
		e.now = now
		e.queued.Add(Clock, now.WallMs, now.ElapsedMs)
	}
}

// request sends a command after those that are queued, and returns its result: empty if it gave none.
func (e *Engine) request(kind Kind, fields ...any) wire.Decoder {
	e.queued.Add(kind, fields...)
	e.flush()
	result := wire.NewDecoder(e.result)
	e.result = nil
	return result
}

func (e *Engine) flush() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.flushLocked()
}

func (e *Engine) flushLocked() {
	defer e.queued.Reset()
	if e.closed {
		return
	}
	for kind, d := range e.call(e.queued).Records() {
		switch kind {
		case Send:
			e.drained.Add(Send, d.Int32(), d.Bool(), d.Bool(), d.Buffer(), d.Bool())
		case Result:
			e.result = bytes.Clone(d.Rest())
		case Log:
			e.log(d.Buffer())
		case Status:
			e.ready = d.Int32()
			e.fail(d.Text())
		case Refusal:
			e.fail(d.Text())
		}
	}
	e.failure = cmp.Or(e.failure, e.trap)
}

func (e *Engine) fail(reason string) {
	if e.failure == nil && reason != "" {
		e.failure = errors.New(reason)
	}
}

// call never enters an instance that has trapped: it would answer, from a state that is half changed.
func (e *Engine) call(commands Batch) (outputs Batch) {
	if e.trap == nil {
		outputs, e.trap = e.transport.Call(commands)
	}
	return outputs
}

func (e *Engine) log(text []byte) {
	record, decoder := LogRecord{Level: slog.LevelWarn}, json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber() // a float64 would round zxids
	if err := decoder.Decode(&record); err != nil {
		record.Message, record.Fields = "the module wrote a malformed log record", []any{"error", err}
	}
	e.logger.Log(context.Background(), record.Level, record.Message, record.Fields...)
}
