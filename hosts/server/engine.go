package server

import (
	"net/netip"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/monitor"
)

// Engine is what a Server drives: a *core.Engine, whose methods these are, or one inside WebAssembly.
type Engine interface {
	Connect(id core.ConnID, peer netip.AddrPort, now core.Time)
	Certify(id core.ConnID, subject string)
	Receive(id core.ConnID, data []byte, now core.Time)
	Sent(id core.ConnID, n int, now core.Time)
	Disconnect(id core.ConnID)
	Drain(deliver func(core.Output))
	Tick(now core.Time) (nextElapsedMs int64)

	Ready(lane core.Lane) bool
	Begin(lane core.Lane) (run func())
	Finish(lane core.Lane, now core.Time)

	ExpireSession(id int64, now core.Time) bool
	Report(parts monitor.Parts, now core.Time) *monitor.Report
	Control(order monitor.Order, now core.Time) monitor.Outcome
	Err() error
	Close(now core.Time) error
}

// A parallelReader is an Engine that can answer reads on many cores.
type parallelReader interface {
	ReceiveReads(id core.ConnID, data []byte, sent int, now core.Time, deliver func(core.Output)) (taken int)
}

// A pipelinedCommitter is an Engine that can sync one batch while it applies the last.
type pipelinedCommitter interface {
	BeginAhead() (run func())
}

// OpenNative opens the engine that is compiled into this program.
func OpenNative(options core.Options) (Engine, error) {
	engine, err := core.Open(options)
	if err != nil {
		return nil, err
	}
	return engine, nil
}
