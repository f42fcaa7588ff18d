package bench

import (
	"math"
	"math/bits"
	"time"
)

const (
	// Each power of two has 1<<precisionBits buckets, so a bucket is within 1.6% of its values.
	precisionBits = 6
	// rangeBits covers 73 minutes of nanoseconds. Longer times share the last bucket.
	rangeBits   = 42
	bucketCount = (rangeBits - precisionBits + 1) << precisionBits
)

// A histogram counts durations in buckets of logarithmic width.
type histogram struct {
	buckets [bucketCount]uint64
	total   uint64
	longest time.Duration
}

func (h *histogram) add(d time.Duration) {
	shift := max(bits.Len64(uint64(d))-precisionBits-1, 0)
	h.buckets[min(shift<<precisionBits+int(d>>shift), bucketCount-1)]++
	h.total++
	h.longest = max(h.longest, d)
}

func (h *histogram) merge(other *histogram) {
	for i, count := range &other.buckets {
		h.buckets[i] += count
	}
	h.total += other.total
	h.longest = max(h.longest, other.longest)
}

// quantile rounds up, to the top of a bucket, so it never flatters the server.
func (h *histogram) quantile(q float64) time.Duration {
	rank, seen := uint64(math.Ceil(q*float64(h.total))), uint64(0)
	for i, count := range h.buckets[:bucketCount-1] {
		if seen += count; seen >= rank {
			shift := max(i>>precisionBits-1, 0)
			return min(time.Duration(i-shift<<precisionBits+1)<<shift-1, h.longest)
		}
	}
	return h.longest
}
