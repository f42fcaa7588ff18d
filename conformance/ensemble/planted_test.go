package ensemble

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.etcd.io/raft/v3/raftpb"
	protobuf "google.golang.org/protobuf/proto"

	"github.com/paddock-zk/paddock/conformance/internal/proto"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/fsbackend/fault"
)

// forgeAcknowledgements makes a follower's answer to a heartbeat say that it has synced all that was sent to it.
func (w *world) forgeAcknowledgements() {
	sent := map[[2]uint64]uint64{} // by term and follower
	w.network.tamper = func(message []byte) []byte {
		m, entries := w.raftMessage(message)
		if entries > 0 {
			sent[[2]uint64{m.GetTerm(), m.GetTo()}] = m.GetIndex() + uint64(entries)
		}
		if m.GetType() != raftpb.MsgHeartbeatResp {
			return message
		}
		m.Type, m.Index = raftpb.MsgAppResp.Enum(), new(sent[[2]uint64{m.GetTerm(), m.GetFrom()}])
		forged, err := protobuf.Marshal(m)
		w.must(err)
		return wire.AppendInt32(wire.AppendBuffer(message[:bodyOffset], forged), 0)
	}
}

// repeatForwardedItems makes a leader take a member's requests twice.
func (w *world) repeatForwardedItems() {
	const itemsOffset = bodyOffset + 3*8
	w.network.tamper = func(message []byte) []byte {
		if kindOf(message) == kindForward && bytes.Contains(message, []byte("/once")) && !bytes.Contains(message, []byte("/k")) {
			return append(message, message[itemsOffset:]...)
		}
		return message
	}
}

// dropSessionsFromPings makes members answer for sessions that the leader does not hear of.
func (w *world) dropSessionsFromPings() {
	const sessionsOffset = bodyOffset + 5*8
	w.network.tamper = func(message []byte) []byte {
		if kindOf(message) == kindPing {
			return message[:sessionsOffset]
		}
		return message
	}
	w.addHolder(2*tickMs, w.others(w.leader())[0])
	w.sleep(2 * silence)
}

func (w *world) dropLogSyncs() {
	for _, m := range w.machines {
		m.disk.watch = func(call fault.Call) error {
			if call.Kind == fault.SyncFile && strings.HasPrefix(filepath.Base(call.Path), "log.") {
				return fault.ErrDrop
			}
			return nil
		}
	}
}

func (w *world) dropSyncRequests() {
	w.network.tamperRequest = func(request *proto.Request) {
		if request.Op == wire.OpSync {
			*request = exists("/")
		}
	}
}

func (w *world) sendEventsLate() {
	w.network.tamperReplies = func(frames []proto.Reply) {
		if len(frames) == 2 && frames[0].IsEvent() && frames[1].Op == wire.OpMulti {
			slices.Reverse(frames)
		}
	}
}

// blackout cuts all power while some members' disks are behind.
func blackout(w *world) {
	for _, m := range w.others(w.leader()) {
		m.disk.slowness = 100 * ms
	}
	for range 100 {
		w.sendRequests()
	}
	leader := w.leader()
	for _, m := range w.machines {
		m.kill()
		m.disk.fs, m.disk.watch = m.disk.fs.CrashLosingAll(), nil
	}
	w.network.tamper = nil
	w.isolate(leader)
	w.awaitServing(w.others(leader)...)
}

func TestPlantedFaultsAreCaught(t *testing.T) {
	for name, c := range map[string]struct {
		plant     func(*world)
		objection string
	}{
		"the leader acknowledges before a quorum has synced": {(*world).forgeAcknowledgements, "was acknowledged"},
		"no member syncs its log":                            {(*world).dropLogSyncs, "was acknowledged"},
		"a write is prepared twice":                          {(*world).repeatForwardedItems, "took effect 2 times"},
		"a member answers for an expired session":            {(*world).dropSessionsFromPings, "a rival can take the lock"},
		"sync does nothing":                                  {(*world).dropSyncRequests, "not linearizable"},
		"an event comes after the reply":                     {(*world).sendEventsLate, "before the event"},
	} {
		run := func(seed uint64, plant func(*world)) error {
			return simulate(t, seed, tally{}, func(w *world) {
				w.build(3, rosterOf(firstIDs(3)))
				for _, m := range w.machines {
					m.enable()
				}
				w.heal()
				w.addUsers(4)
				w.sleep(second)
				plant(w)
				blackout(w)
				w.conclude()
			})
		}
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(30) {
				if err := run(seed, c.plant); err != nil && strings.Contains(err.Error(), c.objection) {
					t.Logf("seed %d: %v", seed, err)
					if run(seed, func(*world) {}) != nil {
						t.Error("the run fails without the fault too")
					}
					return
				}
			}
			t.Error("no judge objected")
		})
	}
}
