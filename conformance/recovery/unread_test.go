package recovery

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/conformance/internal/client"
	"github.com/paddock-zk/paddock/conformance/internal/proto"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/fsbackend/mem"
)

// Not parallel: it measures the whole process.
func TestUnreadListingsHoldOnlyThatClientBack(t *testing.T) {
	const requests, children, readBack = 3000, 500, 200
	list := proto.Request{Op: wire.OpGetChildren, Path: "/big"}
	write := proto.Request{Op: wire.OpSetData, Path: "/big", Version: wire.AnyVersion}
	fill := proto.Request{Op: wire.OpMulti}
	for i := range children {
		fill.Items = append(fill.Items, proto.Create(fmt.Sprintf("/big/%01000d", i), nil, wire.ModePersistent))
	}
	for name, test := range map[string]struct{ before, first, repeated []proto.Request }{
		"only reads":                       {before: []proto.Request{fill}, repeated: []proto.Request{list}},
		"a write before each read":         {before: []proto.Request{fill}, repeated: []proto.Request{write, list}},
		"behind one write":                 {before: []proto.Request{fill}, first: []proto.Request{write}, repeated: []proto.Request{list}},
		"behind the making of the listing": {first: []proto.Request{fill}, repeated: []proto.Request{list}},
	} {
		t.Run(name, func(t *testing.T) {
			s := serve(t, mem.New(), defaultSettings())
			greedy, other := client.Open(t, s.Addr()), client.Open(t, s.Addr())
			other.Must(t, proto.Create("/big", nil, wire.ModePersistent))
			for _, request := range test.before {
				other.Must(t, request)
			}
			flood := test.first
			for range requests {
				flood = append(flood, test.repeated...)
			}

			before, received := allocated(), s.Report(0).Traffic.Received
			must(t, greedy.Send(flood...))
			for s.Report(0).Traffic.Received == received { // or what follows could take a slow start for the end
				time.Sleep(time.Millisecond)
			}
			// The server has taken all that it will once it stays put through some writes of another client.
			for taken, quiet := int64(0), 0; quiet < 50; quiet++ {
				other.Must(t, write)
				now := s.Report(0).Traffic.Received
				if now != taken+1 {
					quiet = 0
				}
				taken = now
				runtime.Gosched()
			}
			// All that was allocated bounds the growth of the heap, whenever the collector ran.
			grown := allocated() - before
			t.Logf("allocated %.1f MiB", float64(grown)/mebibyte)
			if grown > 128*mebibyte {
				t.Error("that is over 128 MiB")
			}
			if got := other.Must(t, list); len(got.Names) != children {
				t.Errorf("another client got %d names", len(got.Names))
			}
			for listings := 0; listings < readBack; {
				reply, err := greedy.Receive()
				if err != nil || reply.Code() != wire.OK {
					t.Fatalf("after %d listings: %v, %v", listings, reply.Code(), err)
				}
				if len(reply.Names) == children {
					listings++
				}
			}
			greedy.Close()
		})
	}
}
