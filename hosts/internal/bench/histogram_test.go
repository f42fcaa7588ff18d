package bench

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func TestQuantilesAreCloseAndNeverLow(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		var halves [2]histogram
		samples := make([]time.Duration, 1+random.IntN(500))
		for i := range samples {
			samples[i] = time.Duration(random.Int64N(1 << random.IntN(rangeBits)))
			halves[i%2].add(samples[i])
		}
		halves[0].merge(&halves[1])
		slices.Sort(samples)
		for _, q := range []float64{0.01, 0.5, 0.99, 0.999, 1} {
			exact := samples[int(math.Ceil(q*float64(len(samples))))-1]
			if got := halves[0].quantile(q); got < exact || got > exact+exact/64 || q == 1 && got != exact {
				t.Fatalf("quantile %v is %d, exactly %d", q, got, exact)
			}
		}
	}
}

func TestDurationPastTheLastBucket(t *testing.T) {
	var h histogram
	h.add(100 * time.Hour)
	if got := h.quantile(0.5); got != 100*time.Hour {
		t.Errorf("got %v", got)
	}
}

func TestMeterSkipsTheWarmupButSeesALateReply(t *testing.T) {
	m := meter{from: 100, until: 200}
	m.record(0, 99)
	m.record(90, 100)
	m.record(199, 900)
	if m.completed != 1 || m.latencies.total != 2 || m.latencies.longest != 701 {
		t.Errorf("%d completed, %d timed, longest %d", m.completed, m.latencies.total, m.latencies.longest)
	}
}
