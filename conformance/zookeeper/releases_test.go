//go:build compare

package zookeeper

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/conformance/internal/client"
	"github.com/paddock-zk/paddock/conformance/internal/proto"
	"github.com/paddock-zk/paddock/conformance/internal/workload"
	"github.com/paddock-zk/paddock/core/wire"
)

// A release is a version of ZooKeeper. Where releases differ from one another, Paddock follows the newest.
type release [3]int

func releaseAt(t *testing.T, addr string) (r release) {
	_, err := fmt.Sscanf(client.Ask(t, addr, "srvr"), "Zookeeper version: %d.%d.%d", &r[0], &r[1], &r[2])
	must(t, err)
	return r
}

func (r release) String() string { return fmt.Sprintf("ZooKeeper %d.%d.%d", r[0], r[1], r[2]) }

func (r release) before(other ...int) bool { return slices.Compare(r[:], other) < 0 }

// skips reports whether adapt keeps a run from reaching a result.
func (r release) skips(result string) bool {
	return r.before(3, 9) && strings.HasPrefix(result, "checkWatches ")
}

// adapt takes out of a step what the release does not have.
func (r release) adapt(step *workload.Step) {
	if !r.before(3, 9) {
		return
	}
	for i := range step.Requests {
		request := &step.Requests[i]
		withoutIPv6(request)
		for j := range request.Items {
			item := &request.Items[j]
			withoutIPv6(item)
			if item.Op == wire.OpCreate2 {
				item.Op = wire.OpCreate
			}
			if item.Path == proto.Null { // for which 3.8 skips a zxid, and sends a malformed reply
				item.Path = ""
			}
		}
		withOneWatchMode(request, step.Client)
	}
}

func withoutIPv6(request *proto.Request) {
	for i, entry := range request.ACL {
		if entry.Scheme == "ip" && strings.Contains(entry.ID, ":") {
			request.ACL[i].ID = "10.0.0.1"
		}
	}
}

// withOneWatchMode is for 3.8, in which a watch replaces the client's watch of another mode on the
// same path, and cannot be removed by mode. Client 0 has persistent watches, 1 recursive, and the others one-shot.
func withOneWatchMode(request *proto.Request, client int) {
	oneShot := client > 1
	request.Watch = request.Watch && oneShot
	for i := range request.Items {
		request.Items[i].Watch = request.Items[i].Watch && oneShot
	}
	switch request.Op {
	case wire.OpAddWatch:
		request.Kind = int32(client) // for the others, an invalid one
	case wire.OpCheckWatches, wire.OpRemoveWatches:
		request.Op = wire.OpRemoveWatches // checkWatches finds other clients' watches too
		if !oneShot || request.Kind == wire.WatcherPersistent || request.Kind == wire.WatcherRecursive {
			request.Kind = wire.WatcherAny
		}
	case wire.OpSetWatches, wire.OpSetWatches2:
		w := request.Watches
		if !oneShot {
			w.Data, w.Exist, w.Child = nil, nil, nil
		}
		if client != 0 {
			w.Persistent = nil
		}
		if client != 1 {
			w.Recursive = nil
		}
	}
}

// align removes from the two answers to a step what is known to differ.
func (r release) align(want, got *workload.Outcome, checksACLs bool) {
	if r.before(3, 9) {
		withoutEventZxids(want.Frames)
		withoutEventZxids(got.Frames)
	}
	// Before 3.9.6, setWatches gives events for nodes that the client may not read. The run with skipACL compares them all.
	for i := 0; checksACLs && r.before(3, 9, 6) && i < len(want.Frames); {
		if isCatchUp(want.Frames[i:]) && (i >= len(got.Frames) || !reflect.DeepEqual(want.Frames[i], got.Frames[i])) {
			want.Frames = slices.Delete(want.Frames, i, i+1)
		} else {
			i++
		}
	}
}

// withoutEventZxids also sorts neighbouring events: with no zxid, nothing tells which came from the end of a session, in no set order.
func withoutEventZxids(frames []proto.Reply) {
	first := 0
	for i := range frames {
		if !frames[i].IsEvent() {
			first = i + 1
			continue
		}
		frames[i].Zxid = -1
		slices.SortFunc(frames[first:i+1], func(a, b proto.Reply) int {
			return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Event, b.Event))
		})
	}
}

// isCatchUp reports whether the first frame is an event that setWatches gives for a node that exists.
func isCatchUp(frames []proto.Reply) bool {
	reply := slices.IndexFunc(frames, func(frame proto.Reply) bool { return !frame.IsEvent() })
	return reply > 0 && frames[0].Zxid == -1 && frames[0].Event != wire.NodeDeleted &&
		(frames[reply].Op == wire.OpSetWatches || frames[reply].Op == wire.OpSetWatches2)
}
