package bench

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func TestPercentilesAreClose(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 50 {
		halves := [2]histogram{newHistogram(), newHistogram()}
		samples := make([]time.Duration, 1+random.IntN(500))
		for i := range samples {
			samples[i] = time.Duration(random.Int64N(1 << random.IntN(42)))
			halves[i%2].add(samples[i])
		}
		halves[0].merge(&halves[1])
		slices.Sort(samples)
		for _, q := range []float64{1, 50, 99, 99.9, 100} {
			rank := q / 100 * float64(len(samples))
			below, exact := samples[max(int(rank), 1)-1], samples[int(math.Ceil(rank))-1]
			if got := halves[0].percentile(q); got < below || got > exact+exact/100+resolution || q == 100 && got != exact {
				t.Fatalf("percentile %v is %d, exactly %d", q, got, exact)
			}
		}
	}
}

func TestDurationPastTheLastBucket(t *testing.T) {
	h := newHistogram()
	h.add(100 * time.Hour)
	if got := h.percentile(50); got != 100*time.Hour {
		t.Errorf("got %v", got)
	}
}

func TestMeterSkipsTheWarmupButSeesALateReply(t *testing.T) {
	m := meter{from: 100, until: 200, latencies: newHistogram()}
	m.record(0, 99)
	m.record(90, 100)
	m.record(199, 900)
	if m.completed != 1 || m.latencies.counts.TotalCount() != 2 || m.latencies.longest != 701 {
		t.Errorf("%d completed, %d timed, longest %d", m.completed, m.latencies.counts.TotalCount(), m.latencies.longest)
	}
}
