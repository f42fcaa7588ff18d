package ensemble

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/anishathalye/porcupine"

	"github.com/paddock-zk/paddock/conformance/internal/client"
	"github.com/paddock-zk/paddock/conformance/internal/proto"
	"github.com/paddock-zk/paddock/conformance/internal/treedump"
	"github.com/paddock-zk/paddock/core/store"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/wire"
)

// A history is all that the users asked and were told.
type history struct {
	operations []*operation
	sessions   []*session
	watches    []*watch
	// inherited are the nodes that were acknowledged before the ensemble began.
	inherited []string
}

type operation struct {
	session            *session
	request            proto.Request
	reply              proto.Reply
	sentAt, answeredAt int64
	sentAfterZxid      int64
	key                int

	synced bool // of a read: it came straight after a sync

	// Of a write.
	receipt  string
	version  int32
	previous *operation
	zxid     int64 // from the last tree; 0 if it never took effect
	outcome  int32 // the version that it left: as acknowledged, or else as the last tree implies
}

func (op *operation) answered() bool { return op.answeredAt != never }

type watch struct {
	key int
	// setAt is the zxid of the read that set it, and quietUntil that of the last reply before its event.
	setAt, quietUntil int64
	fired             bool
	previous          *watch // the one that fired before it, on that connection
}

// A ledger holds each key's writes that took effect, in order.
type ledger [len(keys)][]*operation

// count returns how many writes a key has had as of zxid, which is its version.
func (l *ledger) count(key int, zxid int64) int {
	n, _ := slices.BinarySearchFunc(l[key], zxid+1, func(op *operation, zxid int64) int { return cmp.Compare(op.zxid, zxid) })
	return n
}

// conclude ends all faults, and judges the run.
func (w *world) conclude() {
	w.heal()
	healedAt := w.now
	w.await("each user to be served", func() bool {
		return all(w.users, func(u *user) bool { return u.session != nil && u.session.provenAt > healedAt })
	})
	w.await("each user to have its replies", func() bool {
		for _, u := range w.users {
			u.retired = u.retired || (u.serving && len(u.pending) == 0)
		}
		return all(w.users, func(u *user) bool { return u.retired })
	})
	var tree treedump.Tree
	w.await("the ensemble to come to rest", func() bool { tree = w.commonTree(); return tree != nil })
	writes := w.judgeWrites(tree)
	w.judgeExactlyOnce(tree)
	w.judgeReads(writes)
	w.judgeWatches(writes)
	w.judgeSessions(tree)
	w.judgeLinearizable()
	w.judgeDirectories()
}

func (w *world) sameZxid() bool {
	members := w.members()
	return w.leader() != nil && all(members, func(m *machine) bool { return m.serves() && m.report().Zxid == w.leader().report().Zxid })
}

// commonTree reads every member's tree at one zxid. It returns nil if something, such as an expiry, came in between.
func (w *world) commonTree() treedump.Tree {
	var conns []*conn
	for _, m := range w.members() {
		conns = append(conns, m.connect())
	}
	w.await("the members to reach one zxid", w.sameZxid)
	zxid := w.leader().report().Zxid
	var trees []treedump.Tree
	for _, c := range conns {
		c.latency = 0
		if tree, err := treedump.Walk(func(requests ...proto.Request) ([]proto.Reply, error) {
			if frames := c.do(requests...); !c.closed {
				return frames, nil
			}
			return nil, client.ErrClosed
		}); err == nil {
			trees = append(trees, tree)
		}
	}
	if len(trees) < len(conns) || !w.sameZxid() || w.leader().report().Zxid != zxid {
		return nil
	}
	for i, other := range trees {
		if !reflect.DeepEqual(trees[0], other) {
			w.failf("the trees of members %d and %d differ: %s", conns[0].server.id, conns[i].server.id, treedump.Diff(trees[0], other))
		}
	}
	return trees[0]
}

func (w *world) judgeWrites(tree treedump.Tree) *ledger {
	for _, path := range w.history.inherited {
		if _, kept := tree[path]; !kept {
			w.failf("%s, from before the ensemble, is lost", path)
		}
	}
	var writes ledger
	for _, s := range w.history.sessions {
		var latest int64
		for _, op := range s.writes {
			op.zxid = tree[op.receipt].Stat.Czxid
			switch acknowledged := op.answered() && op.reply.Code() == wire.OK; {
			case acknowledged && op.zxid != op.reply.Zxid:
				w.failf("write %s was acknowledged at zxid %#x, and the last tree has it at %#x", op.receipt, op.reply.Zxid, op.zxid)
			case op.zxid == 0:
				continue
			case op.answered() && !acknowledged:
				w.failf("write %s was refused, and took effect", op.receipt)
			case op.zxid < latest || (op.previous != nil && op.previous.zxid == 0):
				w.failf("write %s took effect ahead of an earlier one of its session", op.receipt)
			}
			latest, writes[op.key] = op.zxid, append(writes[op.key], op)
			w.tally["a write took effect"]++
		}
	}
	for key, path := range keys {
		slices.SortFunc(writes[key], func(a, b *operation) int { return cmp.Compare(a.zxid, b.zxid) })
		for i, op := range writes[key] {
			op.outcome = int32(i + 1)
			if op.answered() {
				op.outcome = op.reply.Items[0].Stat.Version
			}
		}
		if version := tree[path].Stat.Version; int(version) != len(writes[key]) {
			w.failf("%s has version %d after %d writes", path, version, len(writes[key]))
		}
	}
	return &writes
}

func (w *world) judgeExactlyOnce(tree treedump.Tree) {
	const counterDigits = 10
	made := map[string][]string{}
	for path := range tree {
		if strings.HasPrefix(path, "/once") {
			prefix := path[:len(path)-counterDigits]
			made[prefix] = append(made[prefix], path)
		}
	}
	for _, op := range w.history.operations {
		switch nodes := made[op.request.Path]; {
		case !op.request.Mode.Sequential():
		case len(nodes) > 1:
			w.failf("the create of %s took effect %d times", op.request.Path, len(nodes))
		case op.answered() && !slices.Equal(nodes, []string{op.reply.Path}):
			w.failf("the create of %s was acknowledged, and the last tree has %v", op.reply.Path, nodes)
		case op.answered() && op.sentAfterZxid > 0 && txn.Epoch(op.reply.Zxid) > txn.Epoch(op.sentAfterZxid):
			w.tally["a write outlasted a leader"]++
		}
	}
}

// judgeReads holds each read to the zxid of its reply. Users have checked that those never go back.
func (w *world) judgeReads(writes *ledger) {
	for _, op := range w.history.operations {
		if op.request.Op != wire.OpGetData || !op.answered() {
			continue
		}
		version, value := writes.count(op.key, op.reply.Zxid), ""
		if version > 0 {
			value = writes[op.key][version-1].receipt
		}
		if int(op.reply.Stat.Version) != version || string(op.reply.Data) != value {
			w.failf("%v got %v, and at that zxid the node had %q at version %d", op.request, op.reply, value, version)
		}
	}
}

func (w *world) judgeWatches(writes *ledger) {
	triggerOf := func(watch *watch) int64 {
		if later := writes[watch.key][writes.count(watch.key, watch.setAt):]; len(later) > 0 {
			return later[0].zxid
		}
		return never
	}
	for _, watch := range w.history.watches {
		switch trigger := triggerOf(watch); {
		case trigger <= watch.quietUntil:
			w.failf("a client saw zxid %#x before the event for %s at %#x", watch.quietUntil, keys[watch.key], trigger)
		case watch.fired && trigger == never:
			w.failf("an event came for %s, which did not change after zxid %#x", keys[watch.key], watch.setAt)
		case watch.previous != nil && triggerOf(watch.previous) > trigger:
			w.failf("the event for zxid %#x came after that for %#x", trigger, triggerOf(watch.previous))
		case watch.fired:
			w.tally["a watch fired"]++
		}
	}
}

func (w *world) judgeSessions(tree treedump.Tree) {
	for _, s := range w.history.sessions {
		_, present := tree[s.ephemeralPath()]
		if present && s.ended {
			w.failf("session %#x was told that it has ended, and its node is still there", s.SessionID)
		}
		if !present && s.hasEphemeral && !s.closing && s.mustLiveAt(w.now) {
			w.failf("session %#x is alive, and its node is gone", s.SessionID)
		}
	}
}

type register struct {
	value   string
	version int32
}

var registers = porcupine.Model{
	Init: func() any { return register{} },
	Step: func(state, input, _ any) (bool, any) {
		r, op := state.(register), input.(*operation)
		matches := op.version == wire.AnyVersion || op.version == r.version
		switch {
		case op.receipt == "":
			return r == register{string(op.reply.Data), op.reply.Stat.Version}, r
		case op.zxid == 0:
			return !matches, r
		}
		return matches && op.outcome == r.version+1, register{op.receipt, r.version + 1}
	},
}

// judgeLinearizable leaves out unanswered writes that the last tree does not have.
func (w *world) judgeLinearizable() {
	var byKey [len(keys)][]porcupine.Operation
	for _, op := range w.history.operations {
		if op.zxid != 0 || (op.answered() && (op.synced || op.receipt != "")) {
			byKey[op.key] = append(byKey[op.key], porcupine.Operation{Input: op, Call: op.sentAt, Return: op.answeredAt})
		}
	}
	for key, operations := range byKey {
		if !porcupine.CheckOperations(registers, operations) {
			w.failf("the writes and synced reads of %s are not linearizable", keys[key])
		}
	}
}

// judgeDirectories cuts all power, and restores each directory as a standalone server would.
func (w *world) judgeDirectories() {
	w.await("the members to reach one zxid", w.sameZxid)
	zxid, digests := w.leader().report().Zxid, map[uint64]bool{}
	for _, m := range w.members() {
		m.cutPower()
		m.checkDirectory()
		files, err := m.dir().List()
		w.must(err)
		restored, err := m.dir().Restore(files, store.RestoreOptions{})
		w.must(err)
		if restored.State.LastZxid < zxid {
			w.failf("member %d had applied zxid %#x, and its directory ends at %#x", m.id, zxid, restored.State.LastZxid)
		} else if restored.State.LastZxid == zxid {
			digests[restored.State.Tree.Digest()] = true
		}
	}
	if len(digests) > 1 {
		w.failf("the directories have different digests at zxid %#x", zxid)
	}
}
