package replica

import (
	"sync"
	"time"
)

// A timer is the ensemble.Timer of a real host.
type timer struct {
	began time.Time

	mu    sync.Mutex
	wake  func() // nil until the server has started, whose ticks drain the engine too
	dueAt time.Duration
}

func (t *timer) setWake(wake func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.wake = wake
}

func (t *timer) Elapsed() time.Duration { return time.Since(t.began) }

// WakeAfter adds nothing to a wake-up that comes sooner, since a member that is woken too early asks again.
func (t *timer) WakeAfter(wait time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := t.Elapsed()
	if comesSooner := now < t.dueAt && t.dueAt <= now+wait; t.wake != nil && !comesSooner {
		t.dueAt = now + wait
		time.AfterFunc(wait, t.wake)
	}
}
