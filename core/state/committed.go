package state

import (
	"iter"

	"github.com/paddock-zk/paddock/core/internal/fifo"
	"github.com/paddock-zk/paddock/core/txn"
)

// maxCommittedBytes bounds a CommittedLog of large transactions.
const maxCommittedBytes = 16 << 20

// A CommittedLog keeps the most recent transactions in memory.
type CommittedLog struct {
	limit    int
	payloads fifo.Queue[byte]
	sizes    fifo.Queue[int]
}

// NewCommittedLog returns a log that keeps the last limit transactions, or as many as fit in 16 MiB.
func NewCommittedLog(limit int) *CommittedLog { return &CommittedLog{limit: limit} }

// Add copies in the payload of the next transaction.
func (l *CommittedLog) Add(payload []byte) {
	for l.Len() > 0 && (l.Len() >= l.limit || l.payloads.Len()+len(payload) > maxCommittedBytes) {
		l.payloads.Drop(l.sizes.Pop())
	}
	l.payloads.Push(payload...)
	l.sizes.Push(len(payload))
}

// Len returns the number of transactions kept.
func (l *CommittedLog) Len() int { return l.sizes.Len() }

// All yields each zxid with its payload, oldest first.
func (l *CommittedLog) All() iter.Seq2[int64, []byte] {
	return func(yield func(int64, []byte) bool) {
		rest := l.payloads.Items()
		for _, size := range l.sizes.Items() {
			if !yield(txn.PeekZxid(rest), rest[:size]) {
				return
			}
			rest = rest[size:]
		}
	}
}
