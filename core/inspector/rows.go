package inspector

import (
	"bytes"
	"slices"
	"strings"

	"github.com/paddock-zk/paddock/core/inspect"
	"github.com/paddock-zk/paddock/core/tree"
	"github.com/paddock-zk/paddock/core/zpath"
)

// maxRows keeps a list within the height that browsers can scroll.
const maxRows = 500_000

// Rows is a list of nodes, in columns. It has no 64-bit value.
type Rows struct {
	Paths    []string `json:"paths"`
	Children []int32  `json:"children"`
	Kinds    []string `json:"kinds"`
	// Omitted counts the rows past the limit.
	Omitted int `json:"omitted"`
	// Nodes and Sessions measure the whole state.
	Nodes    int `json:"nodes"`
	Sessions int `json:"sessions"`
	// Deleted has the paths that match a search, of nodes that the logs had deleted by then.
	Deleted []string `json:"deleted"`
}

// Tree lists the root as of zxid, and the children of each expanded node below it. Given a
// search, it lists the nodes whose path or data holds that text, in upper or lower case.
func (i *Inspector) Tree(zxid int64, search string, expanded []string) (*Rows, error) {
	s, err := i.stateAt(zxid)
	if err != nil {
		return nil, err
	}
	var nodes []tree.Node
	deleted := []string{}
	if search == "" {
		nodes = outline(s.Tree.Root(), expanded)
	} else {
		nodes = matches(s.Tree, bytes.ToLower([]byte(search)))
		deleted = i.deletedMatches(s.Tree, zxid, strings.ToLower(search))
	}
	n := min(len(nodes), maxRows)
	rows := &Rows{make([]string, n), make([]int32, n), make([]string, n), len(nodes) - n, s.Tree.Len(), len(s.Sessions), deleted[:min(len(deleted), maxRows-n)]}
	for row, found := range nodes[:n] {
		node := inspect.NodeOf(found)
		rows.Paths[row], rows.Children[row], rows.Kinds[row] = node.Path, node.Stat.NumChildren, node.Kind
	}
	return rows, nil
}

func outline(root tree.Node, paths []string) (nodes []tree.Node) {
	expanded := map[string]bool{}
	for _, path := range paths {
		expanded[path] = true
	}
	for pending := []tree.Node{root}; len(pending) > 0; {
		last := len(pending) - 1
		node := pending[last]
		nodes, pending = append(nodes, node), pending[:last]
		if expanded[string(node.Path())] || node == root && expanded[zpath.Root] {
			for _, child := range node.Children() {
				pending = append(pending, child)
			}
			slices.SortFunc(pending[last:], func(a, b tree.Node) int { return byPath(b, a) })
		}
	}
	return nodes
}

func matches(t *tree.Tree, lower []byte) (nodes []tree.Node) {
	for node := range t.Root().Subtree() {
		if bytes.Contains(bytes.ToLower(node.Path()), lower) || bytes.Contains(bytes.ToLower(node.Data()), lower) {
			nodes = append(nodes, node)
		}
	}
	slices.SortFunc(nodes, byPath)
	return nodes
}

func (i *Inspector) deletedMatches(t *tree.Tree, zxid int64, lower string) []string {
	paths := []string{}
	for path, deletedAt := range i.firstDeleted {
		if deletedAt > zxid || !strings.Contains(strings.ToLower(path), lower) {
			continue
		}
		if _, exists := t.Lookup([]byte(path)); !exists {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

func byPath(a, b tree.Node) int { return bytes.Compare(a.Path(), b.Path()) }
