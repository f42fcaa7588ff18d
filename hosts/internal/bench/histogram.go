package bench

import (
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
)

const (
	// A latency is known to this many digits, or to the resolution if that is coarser.
	significantDigits = 2
	resolution        = 128 * time.Nanosecond
	longestBucket     = time.Hour
)

// A histogram counts latencies, and keeps the longest exactly.
type histogram struct {
	counts  *hdrhistogram.Histogram
	longest time.Duration
}

func newHistogram() histogram {
	return histogram{counts: hdrhistogram.New(int64(resolution), int64(longestBucket), significantDigits)}
}

func (h *histogram) add(d time.Duration) {
	_ = h.counts.RecordValue(int64(min(d, longestBucket))) // fails only out of range
	h.longest = max(h.longest, d)
}

func (h *histogram) merge(other *histogram) {
	h.counts.Merge(other.counts)
	h.longest = max(h.longest, other.longest)
}

// percentile gives the top of a bucket, so that rounding does not favour the server.
func (h *histogram) percentile(p float64) time.Duration {
	d := time.Duration(h.counts.ValueAtPercentile(p))
	if d >= longestBucket {
		return h.longest
	}
	return min(d, h.longest)
}
