//go:build compare

package zookeeper

import (
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/paddock-zk/paddock/conformance/internal/client"
	"github.com/paddock-zk/paddock/conformance/internal/proto"
	"github.com/paddock-zk/paddock/conformance/internal/treedump"
	"github.com/paddock-zk/paddock/core/wire"
)

const (
	loadRoot       = "/load"
	writerCount    = 4
	writesInFlight = 32
	writesToStop   = 600 // by each writer
)

// A writer pipelines a known series of writes below a node of its own.
type writer struct {
	conn        *client.Conn
	root        string
	sent, acked int
	err         error // what ended the series
}

type writers []*writer

func newWriters(t *testing.T, addr string) (all writers) {
	t.Helper()
	client.Open(t, addr).Must(t, proto.Create(loadRoot, nil, wire.ModePersistent))
	for i := range writerCount {
		w := &writer{conn: client.Open(t, addr), root: fmt.Sprintf("%s/%d", loadRoot, i)}
		w.conn.Must(t, proto.Create(w.root, nil, wire.ModePersistent))
		all = append(all, w)
	}
	return all
}

// runUntil calls stopServer while every writer is in full flow, and returns when all have lost their connections.
func (all writers) runUntil(t *testing.T, stopServer func()) {
	t.Helper()
	var flowing, ended sync.WaitGroup
	for _, w := range all {
		flowing.Add(1)
		ended.Go(func() {
			done := sync.OnceFunc(flowing.Done)
			defer done()
			w.err = w.run(done)
		})
	}
	flowing.Wait()
	stopServer()
	ended.Wait()
	for _, w := range all {
		if errors.Is(w.err, errRefused) || w.acked < writesToStop {
			t.Fatalf("%s: after %d writes: %v", w.root, w.acked, w.err)
		}
	}
}

var errRefused = errors.New("a write was refused")

func (w *writer) run(flowing func()) error {
	for {
		// A failed send is not the end: replies may still be on their way, and the read after them fails too.
		for ; w.sent < w.acked+writesInFlight; w.sent++ {
			_ = w.conn.Send(w.request(w.sent))
		}
		reply, err := w.conn.Receive()
		if err != nil {
			return err
		}
		if reply.Code() != wire.OK {
			return fmt.Errorf("%w: %v", errRefused, reply)
		}
		w.acked++
		if w.acked == writesToStop {
			flowing()
		}
	}
}

// request returns write i. Each leaves a state that no earlier one left.
func (w *writer) request(i int) proto.Request {
	node, data := func(n int) string { return fmt.Sprintf("%s/%d", w.root, n) }, []byte(strconv.Itoa(i))
	switch i % 4 {
	case 0:
		return proto.Create(node(i), data, wire.ModePersistent)
	case 1:
		return proto.Request{Op: wire.OpMulti, Items: []proto.Request{
			proto.Create(node(i), data, wire.ModeEphemeral),
			{Op: wire.OpSetData, Path: w.root, Data: data, Version: int32(i / 4)},
		}}
	case 2:
		return proto.Request{Op: wire.OpSetData, Path: node(i - 2), Data: data}
	}
	return proto.Request{Op: wire.OpDelete, Path: node(i - 2)}
}

// expectAcknowledged requires the tree to show, for each writer, exactly its first n writes, with n no less than those acknowledged.
func (all writers) expectAcknowledged(t *testing.T, tree treedump.Tree) {
	t.Helper()
	for _, w := range all {
		if !w.explains(tree) {
			t.Errorf("%s is not the result of any number of writes from %d (acknowledged) to %d (sent)", w.root, w.acked, w.sent)
		}
	}
}

func (w *writer) explains(tree treedump.Tree) bool {
	got, model := map[string]string{}, map[string]string{}
	for path, node := range tree {
		if path == w.root || strings.HasPrefix(path, w.root+"/") {
			got[path] = string(node.Data)
		}
	}
	for i := range w.sent {
		applyTo(model, w.request(i))
		if i+1 >= w.acked && maps.Equal(model, got) {
			return true
		}
	}
	return false
}

func applyTo(model map[string]string, request proto.Request) {
	switch request.Op {
	case wire.OpMulti:
		for _, item := range request.Items {
			applyTo(model, item)
		}
	case wire.OpDelete:
		delete(model, request.Path)
	default:
		model[request.Path] = string(request.Data)
	}
}
