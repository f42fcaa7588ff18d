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
	Control(command monitor.Command, now core.Time) monitor.Result
	Err() error
	Close(now core.Time) error
}

// A parallelEngine can answer reads on many cores, and takes other calls while a job runs. One inside WebAssembly cannot.
type parallelEngine interface {
	ReceiveReads(id core.ConnID, data []byte, sent int, now core.Time, deliver func(core.Output)) (taken int)
}

// OpenNative opens the engine that is compiled into this program.
func OpenNative(options core.Options) (Engine, error) {
	engine, err := core.Open(options)
	if err != nil {
		return nil, err
	}
	return engine, nil
}
