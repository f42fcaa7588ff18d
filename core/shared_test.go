package core_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/wire"
)

func TestReceiveReadsAnswersAsReceiveDoes(t *testing.T) {
	run := func(shared bool) (output []byte, report *monitor.Report) {
		h := newHost(t)
		c := h.connect()
		c.do("OK", setData("/", 100))
		input := c.encode(getData("/"), getData("/absent"), onPath(wire.OpGetChildren2, "/", wire.Request{}), onPath(wire.OpExists, "/zookeeper", wire.Request{}))
		deliver := func(o core.Output) { output = append(output, o.Data...) }
		if !shared {
			h.Receive(c.id, input, h.now)
			h.Drain(deliver)
		} else if taken := h.ReceiveReads(c.id, input, 0, h.now, deliver); taken != len(input) || !core.OnlyReads(input) {
			t.Errorf("took %d of %d bytes", taken, len(input))
		}
		return output, h.Report(monitor.Connections, h.now)
	}
	want, wantReport := run(false)
	got, gotReport := run(true)
	if diff := cmp.Diff([]any{want, wantReport.Traffic, wantReport.ReplySizes, wantReport.Connections[0].Last},
		[]any{got, gotReport.Traffic, gotReport.ReplySizes, gotReport.Connections[0].Last}); diff != "" {
		t.Error(diff)
	}
}

func TestReceiveReadsLeavesWhatChangesTheServer(t *testing.T) {
	h := newHost(t)
	c := h.connect()
	take := func(input []byte) int { return h.ReceiveReads(c.id, input, 0, h.now, func(core.Output) {}) }
	read := c.encode(getData("/"))
	for name, other := range map[string]request{"a watch": watch("/"), "a write": setData("/", 1)} {
		input := append(read[:len(read):len(read)], c.encode(other)...)
		if taken := take(input); taken != len(read) || core.OnlyReads(input) {
			t.Errorf("of a read and %s, it took %d bytes, want %d", name, taken, len(read))
		}
	}
	c.send(setData("/", 1))
	if taken := take(read); taken != 0 {
		t.Errorf("a read overtook its connection's pending write")
	}
}
