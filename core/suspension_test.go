package core

import (
	"testing"

	"github.com/paddock-zk/paddock/core/acl"
	"github.com/paddock-zk/paddock/core/tree"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/watch"
)

func TestChangesThatAWatchWouldHaveSeen(t *testing.T) {
	create := func(nodes *tree.Tree, path string, zxid int64) {
		nodes.Create([]byte(path), nil, []byte(acl.Open), 0, txn.NextCversion, tree.Stamp{Zxid: zxid})
	}
	old, next := tree.New(), tree.New()
	for i, path := range []string{"/same", "/set", "/gone", "/again", "/brief", "/deep", "/deep/a"} {
		create(old, path, int64(1+i))
		create(next, path, int64(1+i))
	}
	next.SetData([]byte("/set"), nil, 1, tree.Stamp{Zxid: 11})
	next.Delete([]byte("/gone"), 12)
	next.Delete([]byte("/again"), 13)
	create(next, "/again", 14)
	create(next, "/brief/a", 15)
	next.Delete([]byte("/brief/a"), 16)
	create(next, "/deep/a/new", 17)

	const data, children, persistent, recursive = watch.Data, watch.Children, watch.Persistent, watch.Recursive
	changes := treeChanges{old: old, next: next, afterZxid: 10, subtrees: map[string]bool{}}
	for path, want := range map[string]watch.Mode{
		"/same": 0, "/same/never": 0, "/set": data | persistent | recursive, "/gone": watch.Any, "/again": watch.Any,
		"/brief": children | persistent | recursive, "/brief/a": watch.Any, "/deep": recursive, "/deep/a/new": watch.Any,
	} {
		for _, mode := range []watch.Mode{data, children, persistent, recursive} {
			if got := changes.wouldFire(path, mode); got != (want&mode != 0) {
				t.Errorf("a watch of mode %d on %s: got %v", mode, path, got)
			}
		}
	}
}
