package ensemble

import "slices"

const (
	// queueTargetMs is how long chunks should wait on a link, and heartbeats behind them. Some wait keeps the link busy.
	queueTargetMs = 100

	minWindowChunks = 2
	maxWindowChunks = 16 << 20 / chunkBytes
)

// A window says how many chunks may be on their way: as many as came in the last round trip and queueTargetMs.
// While the link has room that number grows with each round trip. Then it follows the link's speed, up and down.
type window struct {
	// roundTripMs is the shortest seen, which has no queue in it. It is 0 before the first chunk.
	roundTripMs int64
	arrivalsMs  []int64
}

func (w *window) noteArrival(requestedMs, nowMs int64) {
	if sample := max(nowMs-requestedMs, 1); w.roundTripMs == 0 || sample < w.roundTripMs {
		w.roundTripMs = sample
	}
	w.arrivalsMs = append(w.arrivalsMs, nowMs)
	if len(w.arrivalsMs) > maxWindowChunks-minWindowChunks {
		w.arrivalsMs = w.arrivalsMs[1:]
	}
}

func (w *window) chunks(nowMs int64) int64 {
	older, _ := slices.BinarySearch(w.arrivalsMs, nowMs-w.roundTripMs-queueTargetMs)
	return int64(minWindowChunks + len(w.arrivalsMs) - older)
}
