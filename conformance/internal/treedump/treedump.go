// Package treedump reads a server's whole tree, in the form of an archive's expected.jsonl.
package treedump

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/pkg/errors"

	"github.com/paddock-zk/paddock/conformance/internal/client"
	"github.com/paddock-zk/paddock/conformance/internal/proto"
	"github.com/paddock-zk/paddock/core/wire"
)

const (
	configPath = "/zookeeper/config" // describes the ensemble, so it is no part of a dump
	batchNodes = 100
	maxDiffs   = 5
)

// Node is one line of expected.jsonl.
type Node struct {
	Path string     `json:"path"`
	Data []byte     `json:"data"` // nil is null
	ACL  []wire.ACL `json:"acl"`
	Stat wire.Stat  `json:"stat"`
}

// Tree holds nodes by path.
type Tree map[string]Node

// Parse reads an expected.jsonl.
func Parse(r io.Reader) (Tree, error) {
	tree := Tree{}
	decoder := json.NewDecoder(r)
	decoder.DisallowUnknownFields()
	for decoder.More() {
		var node Node
		if err := decoder.Decode(&node); err != nil {
			return nil, errors.Wrapf(err, "line %d", len(tree)+1)
		}
		tree[node.Path] = node
	}
	return tree, nil
}

// Walk reads a tree that is not changing. Given requests, do returns one reply for each.
func Walk(do func(...proto.Request) ([]proto.Reply, error)) (Tree, error) {
	tree := Tree{}
	for todo := []string{"/"}; len(todo) > 0; {
		batch := todo[:min(len(todo), batchNodes)]
		todo = todo[len(batch):]
		var requests []proto.Request
		for _, p := range batch {
			for _, op := range []wire.Op{wire.OpGetData, wire.OpGetACL, wire.OpGetChildren} {
				requests = append(requests, proto.Request{Op: op, Path: p})
			}
		}
		replies, err := do(requests...)
		if err != nil {
			return nil, err
		}
		for i, reply := range replies {
			if reply.Err != wire.OK {
				return nil, errors.Errorf("%v: %v", requests[i], reply.Err)
			}
		}
		for i, p := range batch {
			data, acl, children := replies[3*i], replies[3*i+1], replies[3*i+2]
			tree[p] = Node{Path: p, Data: data.Data, ACL: acl.ACL, Stat: *data.Stat}
			for _, name := range children.Names {
				if child := path.Join(p, name); child != configPath {
					todo = append(todo, child)
				}
			}
		}
	}
	return tree, nil
}

// Fetch reads the tree at addr, as the digest identity of login. It opens and closes a session.
func Fetch(t testing.TB, addr, login string) Tree {
	t.Helper()
	c := client.Open(t, addr, login)
	tree, err := Walk(c.Do)
	if err != nil {
		t.Fatal(err)
	}
	c.Must(t, proto.Request{Op: wire.OpCloseSession})
	return tree
}

// Diff describes the first few nodes that differ. It is empty if the trees are equal.
func Diff(want, got Tree) string {
	all := Tree{}
	maps.Copy(all, want)
	maps.Copy(all, got)
	var diffs []string
	for _, p := range slices.Sorted(maps.Keys(all)) {
		if diff := cmp.Diff(want[p], got[p]); diff != "" {
			diffs = append(diffs, fmt.Sprintf("%q (-want +got):\n%s", p, diff))
		}
	}
	if len(diffs) == 0 {
		return ""
	}
	return fmt.Sprintf("%d of %d nodes differ\n%s", len(diffs), len(all), strings.Join(diffs[:min(len(diffs), maxDiffs)], ""))
}
