package core

import (
	"iter"

	"github.com/paddock-zk/paddock/core/tree"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/wire"
)

// Most requests and transactions start with a path. Where one does not, the guess only wastes a lookup.

// warmRequests readies the cache for the first few frames of input, and returns their size.
func warmRequests(nodes *tree.Tree, input []byte) (size int) {
	var batch [tree.WarmBatch][]byte
	paths := batch[:0]
	for d := wire.NewDecoder(input); len(paths) < len(batch); {
		frame := d.Buffer()
		if len(frame) < wire.RequestHeaderSize {
			break
		}
		paths, size = append(paths, leadingPath(frame[wire.RequestHeaderSize:])), size+4+len(frame)
	}
	if len(paths) > 1 {
		nodes.Warm(paths)
	}
	return size
}

// warmed yields the payloads of transactions, having readied the cache for each few of them.
func warmed(nodes *tree.Tree, payloads iter.Seq[[]byte]) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		var batch, paths [tree.WarmBatch][]byte
		n := 0
		flush := func() bool {
			nodes.Warm(paths[:n])
			for _, payload := range batch[:n] {
				if !yield(payload) {
					return false
				}
			}
			n = 0
			return true
		}
		for payload := range payloads {
			batch[n], paths[n] = payload, leadingPath(payload[min(txn.HeaderSize, len(payload)):])
			n++
			if n == len(batch) && !flush() {
				return
			}
		}
		flush()
	}
}

func leadingPath(body []byte) []byte {
	d := wire.NewDecoder(body)
	return d.Buffer()
}
