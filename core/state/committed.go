package state

import (
	"iter"

	"github.com/paddock-zk/paddock/core/internal/fifo"
	"github.com/paddock-zk/paddock/core/txn"
)

const (
	// maxCommittedBytes bounds a CommittedLog of large transactions.
	maxCommittedBytes = 16 << 20
	// Payloads lie in chunks, since moving them all to a larger buffer would stop the server for tens of milliseconds.
	chunkBytes = 64 << 10
)

// A CommittedLog keeps the most recent transactions in memory.
type CommittedLog struct {
	limit int
	spans fifo.Queue[span]
	bytes int // of the payloads

	chunks        fifo.Queue[[]byte] // each holds at least one payload
	droppedChunks int
	spare         []byte // the last that was dropped, empty
}

// A span is where a payload lies. Chunks are numbered from the first that there ever was.
type span struct {
	chunk      int
	start, end int32
}

// NewCommittedLog returns a log that keeps the last limit transactions, or as many as fit in 16 MiB.
func NewCommittedLog(limit int) *CommittedLog { return &CommittedLog{limit: limit} }

// Add copies in the payload of the next transaction.
func (l *CommittedLog) Add(payload []byte) {
	for l.Len() > 0 && (l.Len() >= l.limit || l.bytes+len(payload) > maxCommittedBytes) {
		l.dropOldest()
	}
	chunk := l.chunkWithRoom(len(payload))
	start := len(*chunk)
	*chunk = append(*chunk, payload...)
	l.spans.Push(span{l.droppedChunks + l.chunks.Len() - 1, int32(start), int32(len(*chunk))})
	l.bytes += len(payload)
}

func (l *CommittedLog) dropOldest() {
	oldest := l.spans.Pop()
	l.bytes -= int(oldest.end - oldest.start)
	if l.Len() == 0 || l.spans.Front().chunk != oldest.chunk {
		l.spare = l.chunks.Pop()[:0]
		l.droppedChunks++
	}
}

func (l *CommittedLog) chunkWithRoom(size int) *[]byte {
	if l.chunks.Len() == 0 || len(*l.chunks.Back())+size > cap(*l.chunks.Back()) {
		size = max(size, chunkBytes)
		if cap(l.spare) < size || cap(l.spare) > 2*size {
			l.spare = make([]byte, 0, size)
		}
		l.chunks.Push(l.spare)
		l.spare = nil
	}
	return l.chunks.Back()
}

// Len returns the number of transactions kept.
func (l *CommittedLog) Len() int { return l.spans.Len() }

// At returns the payload of the ith oldest transaction. It is valid until the next Add.
func (l *CommittedLog) At(i int) []byte {
	s := l.spans.Items()[i]
	return l.chunks.Items()[s.chunk-l.droppedChunks][s.start:s.end]
}

// All yields each zxid with its payload, oldest first.
func (l *CommittedLog) All() iter.Seq2[int64, []byte] {
	return func(yield func(int64, []byte) bool) {
		for i := range l.Len() {
			if payload := l.At(i); !yield(txn.PeekZxid(payload), payload) {
				return
			}
		}
	}
}
