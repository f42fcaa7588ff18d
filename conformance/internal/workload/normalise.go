package workload

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/paddock-zk/paddock/conformance/internal/proto"
	"github.com/paddock-zk/paddock/core/wire"
)

// clockSlack allows for a clock that is adjusted during a run.
const clockSlack = time.Minute

// normaliser removes from one server's replies what another may rightly give differently:
// times, session ids, and the orders that ZooKeeper takes from its hash tables.
type normaliser struct {
	started     time.Time
	sessions    map[int64]int64 // id to number
	times       map[int64]int64 // zxid to the time first shown for it
	closingTxns map[int64]bool  // the zxids that closed a session
}

func newNormaliser() normaliser {
	return normaliser{
		started: time.Now(), sessions: map[int64]int64{0: 0}, times: map[int64]int64{0: 0}, closingTxns: map[int64]bool{},
	}
}

func (n *normaliser) session(id int64) int64 {
	if _, known := n.sessions[id]; !known {
		n.sessions[id] = int64(len(n.sessions))
	}
	return n.sessions[id]
}

func (n *normaliser) frames(frames []proto.Reply) (err error) {
	for i := range frames {
		err = errors.Join(err, n.reply(&frames[i]))
	}
	// A session's ephemerals are deleted in no set order.
	sortRuns(frames,
		func(a, b proto.Reply) bool {
			return a.IsEvent() && b.IsEvent() && a.Zxid == b.Zxid && n.closingTxns[a.Zxid]
		},
		func(a, b proto.Reply) int { return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Event, b.Event)) })
	return err
}

func (n *normaliser) reply(reply *proto.Reply) (err error) {
	if reply.Op == wire.OpCloseSession {
		n.closingTxns[reply.Zxid] = true
	}
	slices.Sort(reply.Names)
	// The auth scheme expands to a connection's identities in no set order.
	sortRuns(reply.ACL,
		func(a, b wire.ACL) bool { return a.Scheme == "digest" && b.Scheme == "digest" && a.Perms == b.Perms },
		func(a, b wire.ACL) int { return cmp.Compare(a.ID, b.ID) })
	if stat := reply.Stat; stat != nil {
		stat.EphemeralOwner = n.session(stat.EphemeralOwner)
		err = errors.Join(n.clearTime(&stat.Ctime, stat.Czxid), n.clearTime(&stat.Mtime, stat.Mzxid))
	}
	for i := range reply.Items {
		err = errors.Join(err, n.reply(&reply.Items[i]))
	}
	return err
}

// clearTime first checks that a transaction has one time, and that it falls within the run.
func (n *normaliser) clearTime(ms *int64, zxid int64) error {
	shown := *ms
	*ms = 0
	if first, known := n.times[zxid]; known {
		if shown != first {
			return fmt.Errorf("zxid %#x had the time %d and now has %d", zxid, first, shown)
		}
		return nil
	}
	n.times[zxid] = shown
	if at := time.UnixMilli(shown); at.Before(n.started.Add(-clockSlack)) || time.Until(at) > clockSlack {
		return fmt.Errorf("zxid %#x has the time %v, outside the run", zxid, at)
	}
	return nil
}

// sortRuns sorts each stretch of neighbours that belong together.
func sortRuns[T any](items []T, together func(a, b T) bool, compare func(a, b T) int) {
	for len(items) > 0 {
		n := 1
		for n < len(items) && together(items[0], items[n]) {
			n++
		}
		slices.SortFunc(items[:n], compare)
		items = items[n:]
	}
}
