package core_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/wire"
)

func (h *host) wantMetrics(want map[string]int64) {
	h.t.Helper()
	got := map[string]string{}
	for _, metric := range h.Report(monitor.Timings|monitor.Namespaces, h.now).Metrics() {
		got[metric.Name] = fmt.Sprint(metric.Value)
	}
	for name, value := range want {
		if got[name] != fmt.Sprint(value) {
			h.t.Errorf("%s is %q, want %d", name, got[name], value)
		}
	}
}

func TestNamespacesAndWatchesAreMeasuredAsInZooKeeper(t *testing.T) {
	h := newHost(t)
	c := h.connect()
	c.do("OK, OK, OK", create("/app", wire.ModePersistent), create("/app/xy", wire.ModeEphemeral), setData("/app", 5))
	c.do("NodeExists, NoNode, OK", create("/app", wire.ModePersistent), getData("/app/absent"), getData("/"))
	c.do("OK, OK, OK, OK, OK", getData("/app"), watch("/app"), onPath(wire.OpGetChildren, "/app", wire.Request{}),
		onPath(wire.OpGetChildren2, "/app", wire.Request{}), onPath(wire.OpGetACL, "/app", wire.Request{}))
	c.do("NodeDataChanged /app, OK", setData("/app", 1))
	c.do("OK, closed", closeSession)
	h.wantMetrics(map[string]int64{
		"cnt_app_read_per_namespace": 4, "sum_app_read_per_namespace": 4*(4+68) + 5 + 0 + 2 + 2,
		"cnt_app_write_per_namespace": 5, "sum_app_write_per_namespace": 4 + 7 + (4 + 5) + (4 + 1) + 7,
		"sum_node_changed_watch_count": 1, "cnt_node_deleted_watch_count": 0, "watch_bytes": 16 + 12 + 4,
		"cnt_propagation_latency": 7, "sum_sync_processor_batch_size": 7,
	})
	h.crash()
	h.wantMetrics(map[string]int64{"sum_startup_txns_loaded": 7, "cnt_propagation_latency": 0})
}

func TestOverlappingReadsAreCountedAsOthersAre(t *testing.T) {
	run := func(overlapping bool) *monitor.Report {
		h := newHost(t)
		var reads []request
		writer := h.connect()
		for i := range 60 {
			path := fmt.Sprint("/n", i%6)
			if i < 6 {
				writer.do("OK, OK", create(path, wire.ModePersistent), setData(path, i))
			}
			reads = append(reads, getData(path), getData(path+"/absent"), onPath(wire.OpGetChildren, path, wire.Request{}))
		}
		var calls sync.WaitGroup
		for _, c := range []*client{h.connect(), h.connect(), h.connect()} {
			if input := c.encode(reads...); overlapping {
				calls.Go(func() { h.ReceiveReads(c.id, input, 0, h.now, func(core.Output) {}) })
			} else {
				h.Receive(c.id, input, h.now)
			}
		}
		calls.Wait()
		return h.Report(monitor.Namespaces, h.now)
	}
	want, got := run(false), run(true)
	if diff := cmp.Diff([]any{want.Namespaces, want.Events}, []any{got.Namespaces, got.Events}); diff != "" || got.Namespaces[5].Reads.Count != 60 {
		t.Errorf("got %v: %s", got.Namespaces, diff)
	}
}

func TestEndsOfConnectionsAreCounted(t *testing.T) {
	h := newHost(t, func(s *core.Settings) { s.MaxConnsPerAddress = 4 })
	dropped, polite, large, _ := h.connect(), h.connect(), h.connect(), h.dial()
	h.dial()
	h.Disconnect(dropped.id)
	polite.do("OK, closed", closeSession)
	h.Disconnect(polite.id)
	large.write(wire.AppendInt32(nil, 2<<20))
	h.advance(int64(h.settings.HandshakeTimeoutMs) + 5000)
	h.wantMetrics(map[string]int64{
		"connection_rejected": 1, "connection_drop_count": 1, "large_requests_rejected": 1, "sessionless_connections_expired": 1,
		"bytes_received_count": int64(3*len(hello(wire.ConnectResponse{})) + 12),
	})
}

func TestMntrNamesNodesOnlyIfItIsWhitelisted(t *testing.T) {
	for _, whitelist := range [][]string{nil, {"mntr"}} {
		h := newHost(t, func(s *core.Settings) { s.FourLetterWords = whitelist })
		h.connect().do("OK", create("/secret", wire.ModePersistent))
		c := h.dial()
		c.write([]byte("mntr"))
		h.settle()
		if answer := string(c.received); !strings.Contains(answer, "zk_uptime") || strings.Contains(answer, "secret") != (whitelist != nil) {
			t.Errorf("with the whitelist %q:\n%s", whitelist, answer)
		}
	}
}
