//go:build chaos && unix

package chaos

import (
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/paddock-zk/paddock/conformance/internal/proto"
	"github.com/paddock-zk/paddock/core/wire"
)

type kind string

const (
	write            kind = "write"
	conditionalWrite kind = "conditional write" // of the version that the session last saw
	syncedRead       kind = "synced read"
	localRead        kind = "local read"
)

// An operation is a request on one key, and its result. A write also creates
// a node, its receipt, so the last tree shows whether an unanswered one happened.
type operation struct {
	user, key   int
	kind        kind
	seenVersion int32
	value       string // written, or read

	sentAt, answeredAt time.Duration // the second is 0 without an answer
	code               wire.Code
	version            int32 // that was made, or read
}

func (op operation) isWrite() bool  { return op.kind == write || op.kind == conditionalWrite }
func (op operation) answered() bool { return op.answeredAt != 0 }

func (op operation) acknowledged() bool { return op.isWrite() && op.answered() && op.code == wire.OK }

func (op operation) receipt() string { return keyPath(op.key) + "/" + op.value }

func (op operation) requests() []proto.Request {
	get := proto.Request{Op: wire.OpGetData, Path: keyPath(op.key)}
	set := proto.Request{Op: wire.OpSetData, Path: keyPath(op.key), Data: []byte(op.value), Version: wire.AnyVersion}
	switch op.kind {
	case localRead:
		return []proto.Request{get}
	case syncedRead:
		return []proto.Request{syncRequest(), get}
	case conditionalWrite:
		set.Version = op.seenVersion
	}
	return []proto.Request{{Op: wire.OpMulti, Items: []proto.Request{set, proto.Create(op.receipt(), nil, wire.ModePersistent)}}}
}

func (op *operation) take(replies []proto.Reply, now time.Duration) {
	for _, reply := range replies {
		if reply.Code() == wire.SessionExpired || reply.Code() == wire.SessionMoved {
			return // which tells nothing of the key
		}
		if reply.Code() != wire.OK {
			op.answeredAt, op.code = now, reply.Code()
			return
		}
	}
	op.answeredAt = now
	if last := replies[len(replies)-1]; op.isWrite() {
		op.version = last.Items[0].Stat.Version
	} else {
		op.value, op.version = string(last.Data), last.Stat.Version
	}
}

func (op operation) String() string {
	request := fmt.Sprintf("user %d at %v: %s of %s, having seen version %d", op.user, op.sentAt, op.kind, keyPath(op.key), op.seenVersion)
	if !op.answered() {
		return fmt.Sprintf("%s: %q, no answer", request, op.value)
	}
	return fmt.Sprintf("%s: %v at %v, %q, version %d", request, op.code, op.answeredAt, op.value, op.version)
}

type history struct {
	began time.Time

	mu                 sync.Mutex
	operations         []operation
	acknowledgedWrites int
}

func (h *history) now() time.Duration { return time.Since(h.began) }

func (h *history) add(op operation) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.operations = append(h.operations, op)
	if op.acknowledged() {
		h.acknowledgedWrites++
	}
}

func (h *history) acknowledged() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.acknowledgedWrites
}

func (h *history) String() string {
	var text strings.Builder
	fmt.Fprintln(&text, "times count from", h.began.Format("15:04:05.000"))
	for _, op := range h.operations {
		fmt.Fprintln(&text, op)
	}
	return text.String()
}
