//go:build chaos && unix

package chaos

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"path"
	"reflect"
	"slices"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/paddock-zk/paddock/conformance/internal/client"
	"github.com/paddock-zk/paddock/conformance/internal/treedump"
	"github.com/paddock-zk/paddock/core/wire"
)

var (
	errLostWrite       = errors.New("an acknowledged write is lost")
	errNotLinearizable = errors.New("the history is not linearizable")
)

// judge needs the users to have stopped.
func (r *round) judge() error {
	tree, err := r.commonTree()
	for _, m := range r.members {
		m.stop()
	}
	operations := r.history.operations
	r.tally["operations"], r.tally["acknowledged writes"] = len(operations), r.history.acknowledged()
	err = errors.Join(err, judgeEach(operations, tree))
	for key := range keyCount {
		err = errors.Join(err, judgeKey(key, operations, tree))
	}
	return err
}

// commonTree tries again if the first member's tree changes meanwhile: a write that a user gave up on may come late.
func (r *round) commonTree() (treedump.Tree, error) {
	var trees []treedump.Tree
	r.await("the tree to stand still", func() bool {
		trees = nil
		for _, m := range slices.Concat(r.members, r.members[:1]) {
			tree, err := readTree(m.addr())
			if err != nil {
				return false
			}
			trees = append(trees, tree)
		}
		return reflect.DeepEqual(trees[0], trees[len(trees)-1]) // Diff is slow
	})
	for i, m := range r.members {
		if !reflect.DeepEqual(trees[0], trees[i]) {
			return trees[0], fmt.Errorf("%v and %v differ: %s", r.members[0], m, treedump.Diff(trees[0], trees[i]))
		}
	}
	return trees[0], nil
}

func readTree(addr string) (treedump.Tree, error) {
	c, err := connect(addr, client.NewSession())
	if err != nil {
		return nil, err
	}
	defer c.Close()
	if _, err := c.Do(syncRequest()); err != nil {
		return nil, err
	}
	return treedump.Walk(c.Do)
}

// judgeEach reports the first operation with each kind of fault.
func judgeEach(operations []operation, tree treedump.Tree) error {
	var lost, other error
	for _, op := range operations {
		_, happened := tree[op.receipt()]
		switch {
		case !op.answered():
		case op.acknowledged() && !happened:
			lost = cmp.Or(lost, fmt.Errorf("%w: %v", errLostWrite, op))
		case op.code != wire.OK && (op.code != wire.BadVersion || op.kind != conditionalWrite):
			other = cmp.Or(other, fmt.Errorf("an error has no cause: %v", op))
		case op.code != wire.OK && happened:
			other = cmp.Or(other, fmt.Errorf("a refused write has happened: %v", op))
		case op.code == wire.OK && op.version < op.seenVersion:
			other = cmp.Or(other, fmt.Errorf("a session has gone back in time: %v", op))
		case op.code == wire.OK && op.version > 0 && !happened:
			other = cmp.Or(other, fmt.Errorf("a value was read that is in no lasting write: %v", op))
		}
	}
	return errors.Join(lost, other)
}

type register struct {
	value   string
	version int32
}

var registerModel = porcupine.Model{
	Init: func() any { return register{} },
	Step: func(state, input, _ any) (bool, any) {
		r, op := state.(register), input.(operation)
		if !op.isWrite() {
			return r == register{op.value, op.version}, r
		}
		matches := op.kind == write || op.seenVersion == r.version
		if op.code != wire.OK {
			return !matches, r
		}
		return matches && op.version == r.version+1, register{op.value, op.version}
	},
}

// judgeKey checks the writes and synced reads, and the last tree as one more read.
func judgeKey(key int, operations []operation, tree treedump.Tree) error {
	// The order of the receipts gives an unanswered write its version, which spares the checker from guessing.
	var receipts []int64
	for _, node := range tree {
		if path.Dir(node.Path) == keyPath(key) {
			receipts = append(receipts, node.Stat.Czxid)
		}
	}
	slices.Sort(receipts)

	const end = math.MaxInt64
	last := tree[keyPath(key)]
	checked := []porcupine.Operation{{Input: operation{kind: syncedRead, value: string(last.Data), version: last.Stat.Version}, Call: end - 1, Return: end}}
	for _, op := range operations {
		switch receipt, happened := tree[op.receipt()]; {
		case op.key != key || op.kind == localRead:
		case op.answered():
			checked = append(checked, porcupine.Operation{Input: op, Call: int64(op.sentAt), Return: int64(op.answeredAt)})
		case op.isWrite() && happened:
			op.version = int32(slices.Index(receipts, receipt.Stat.Czxid) + 1)
			checked = append(checked, porcupine.Operation{Input: op, Call: int64(op.sentAt), Return: end - 2})
		}
	}
	switch porcupine.CheckOperationsTimeout(registerModel, checked, time.Minute) {
	case porcupine.Ok:
		return nil
	case porcupine.Illegal:
		return fmt.Errorf("%s: %w", keyPath(key), errNotLinearizable)
	}
	return fmt.Errorf("%s: porcupine has not finished with %d operations", keyPath(key), len(checked))
}
