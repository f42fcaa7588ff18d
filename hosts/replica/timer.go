package replica

import (
	"sync/atomic"
	"time"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/hosts/server"
)

// A timer is the ensemble.Timer of a real host.
type timer struct {
	began  time.Time
	server atomic.Pointer[server.Server] // nil until it has started; its ticks drain the engine too
	armed  atomic.Bool
}

func (t *timer) Elapsed() time.Duration { return time.Since(t.began) }

// WakeAfter sets no second timer while one runs. A member that is woken too early asks again.
func (t *timer) WakeAfter(wait time.Duration) {
	if s := t.server.Load(); s != nil && t.armed.CompareAndSwap(false, true) {
		time.AfterFunc(wait, func() {
			t.armed.Store(false)
			s.Drive(func(core.Time) {})
		})
	}
}
