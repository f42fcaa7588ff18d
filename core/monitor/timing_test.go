package monitor

import (
	"fmt"
	"testing"
	"time"
)

func TestQuantilesDescribeOnlyRecentValues(t *testing.T) {
	var timer Timer
	timer.Add(time.Minute)
	for ms := range recentTimes {
		timer.Add(time.Duration(ms+1) * time.Millisecond)
	}
	timing := timer.Timing(ReadLatency)
	if got := fmt.Sprint(timing.Quantiles, timing.Micros.Max); got != "[{0.5 512} {0.9 922} {0.95 973} {0.99 1014} {0.999 1023}] 60000000" {
		t.Error(got)
	}
	if n := testing.AllocsPerRun(10, func() { timer.Add(1) }); n != 0 {
		t.Errorf("Add allocates %v times", n)
	}
}
