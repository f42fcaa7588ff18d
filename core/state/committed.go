package state

import (
	"iter"

	"github.com/paddock-zk/paddock/core/internal/fifo"
	"github.com/paddock-zk/paddock/core/txn"
)

// maxCommittedBytes bounds a CommittedLog of large transactions.
const maxCommittedBytes = 16 << 20

// keptBytes is the room that is kept after large transactions have left.
const keptBytes = 4 << 20

// A CommittedLog keeps the most recent transactions in memory.
type CommittedLog struct {
	limit    int
	payloads fifo.Queue[byte]
	spans    fifo.Queue[span]
	added    int64 // bytes, ever
}

// A span is where a payload lies among all that were ever added.
type span struct{ start, end int64 }

// NewCommittedLog returns a log that keeps the last limit transactions, or as many as fit in 16 MiB.
func NewCommittedLog(limit int) *CommittedLog { return &CommittedLog{limit: limit} }

// Add copies in the payload of the next transaction.
func (l *CommittedLog) Add(payload []byte) {
	for l.Len() > 0 && (l.Len() >= l.limit || l.payloads.Len()+len(payload) > maxCommittedBytes) {
		oldest := l.spans.Pop()
		l.payloads.Drop(int(oldest.end - oldest.start))
	}
	l.payloads.Shrink(keptBytes)
	l.payloads.Push(payload...)
	l.spans.Push(span{l.added, l.added + int64(len(payload))})
	l.added += int64(len(payload))
}

// Len returns the number of transactions kept.
func (l *CommittedLog) Len() int { return l.spans.Len() }

// At returns the payload of the ith oldest transaction. It is valid until the next Add.
func (l *CommittedLog) At(i int) []byte {
	base, s := l.spans.Front().start, l.spans.Items()[i]
	return l.payloads.Items()[s.start-base : s.end-base]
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
