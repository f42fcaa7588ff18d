package inspect

import (
	"bytes"
	"iter"
	"slices"

	"github.com/paddock-zk/paddock/core/tree"
)

// A Difference is a path at which two trees differ.
type Difference struct {
	Path string `json:"path"`
	// Change is "added", "removed" or "changed".
	Change string `json:"change"`
	// Fields names what changed: "data", "acl", "kind", or a field of the Stat.
	Fields []string `json:"fields,omitempty"`
	Before *Node    `json:"before"`
	After  *Node    `json:"after"`
}

// Diff yields the differences at and below path, in the order of Nodes.
func Diff(before, after *tree.Tree, path string) iter.Seq[Difference] {
	return func(yield func(Difference) bool) {
		take := func(nodes *[]tree.Node) *Node {
			n := NodeOf((*nodes)[0])
			*nodes = (*nodes)[1:]
			return &n
		}
		for a, b := sortedSubtree(before, path), sortedSubtree(after, path); len(a)+len(b) > 0; {
			var d Difference
			switch {
			case len(b) == 0 || len(a) > 0 && byPath(a[0], b[0]) < 0:
				d = Difference{Path: pathOf(a[0]), Change: "removed"}
				d.Before = take(&a)
			case len(a) == 0 || byPath(a[0], b[0]) > 0:
				d = Difference{Path: pathOf(b[0]), Change: "added"}
				d.After = take(&b)
			default:
				d = Difference{Change: "changed", Before: take(&a), After: take(&b)}
				d.Path, d.Fields = d.After.Path, changedFields(d.Before, d.After)
				if len(d.Fields) == 0 {
					continue
				}
			}
			if !yield(d) {
				return
			}
		}
	}
}

func changedFields(a, b *Node) (fields []string) {
	x, y := &a.Stat, &b.Stat
	for _, field := range [...]struct {
		name string
		same bool
	}{
		{"data", bytes.Equal(a.Data, b.Data) && (a.Data == nil) == (b.Data == nil)},
		{"acl", slices.Equal(a.ACL, b.ACL)},
		{"kind", a.Lifetime == b.Lifetime},
		{"czxid", x.Czxid == y.Czxid},
		{"mzxid", x.Mzxid == y.Mzxid},
		{"ctime", x.Ctime == y.Ctime},
		{"mtime", x.Mtime == y.Mtime},
		{"version", x.Version == y.Version},
		{"cversion", x.Cversion == y.Cversion},
		{"aversion", x.Aversion == y.Aversion},
		{"ephemeralOwner", x.EphemeralOwner == y.EphemeralOwner},
		{"numChildren", x.NumChildren == y.NumChildren},
		{"pzxid", x.Pzxid == y.Pzxid},
	} {
		if !field.same {
			fields = append(fields, field.name)
		}
	}
	return fields
}
