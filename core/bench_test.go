package core_test

import (
	"fmt"
	"testing"

	"github.com/paddock-zk/paddock/core"
)

// BenchmarkRequests is the engine alone: batches of 100 requests on 1,000 nodes of 100 bytes.
// Its clock moves as if 100,000 requests came each second.
func BenchmarkRequests(b *testing.B) {
	for _, name := range []string{"read", "write"} {
		b.Run(name, func(b *testing.B) {
			h := newHost(b)
			c := h.connect()
			var batches [10][]byte
			for i := range 1000 {
				path := fmt.Sprintf("/node-%010d", i)
				c.do("OK, OK", create(path, 0), setData(path, 100))
				batches[i/100] = append(batches[i/100], c.encode(map[string]request{"read": getData(path), "write": setData(path, 100)}[name])...)
			}
			deliver := func(core.Output) {}
			for i := 0; b.Loop(); i++ {
				if name == "read" {
					h.ReceiveReads(c.id, batches[i%10], core.OutputWindow, h.now, deliver)
				} else {
					h.Receive(c.id, batches[i%10], h.now)
					h.Settle(h.now)
					h.Drain(deliver)
					h.Sent(c.id, core.OutputWindow, h.now)
				}
				h.now.ElapsedMs++
				h.Tick(h.now)
			}
		})
	}
}
