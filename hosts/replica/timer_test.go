package replica

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestTimerWakesByEachDeadlineAndNoMoreOften(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const ms = time.Millisecond
		wakes, clock := make(chan time.Duration, 10), &timer{began: time.Now()}
		clock.WakeAfter(ms) // before the start
		clock.setWake(func() { wakes <- clock.Elapsed() })
		clock.WakeAfter(10 * ms)
		clock.WakeAfter(2 * ms)
		clock.WakeAfter(3 * ms)
		time.Sleep(2 * ms)
		clock.WakeAfter(ms)
		time.Sleep(time.Second)
		var got []time.Duration
		for len(wakes) > 0 {
			got = append(got, <-wakes)
		}
		if want := []time.Duration{2 * ms, 3 * ms, 10 * ms}; !slices.Equal(got, want) {
			t.Errorf("woken at %v, want %v", got, want)
		}
	})
}
