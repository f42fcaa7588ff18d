package inspect

import (
	"cmp"
	"slices"

	"github.com/paddock-zk/paddock/core/tree"
)

// Usage measures a subtree, its top node included.
type Usage struct {
	Path string `json:"path"`
	Size
	// Children are the largest, largest first. Omitted counts the others, and Rest measures them.
	Children []Usage `json:"children,omitempty"`
	Omitted  int     `json:"omitted,omitempty"`
	Rest     Size    `json:"rest,omitzero"`
}

// Size is the measure of some nodes.
type Size struct {
	Nodes      int   `json:"nodes"`
	Ephemerals int   `json:"ephemerals"`
	DataBytes  int64 `json:"dataBytes"`
	// Bytes counts paths and data, as zk_approximate_data_size does.
	Bytes int64 `json:"bytes"`
}

func (s *Size) add(other Size) {
	*s = Size{s.Nodes + other.Nodes, s.Ephemerals + other.Ephemerals, s.DataBytes + other.DataBytes, s.Bytes + other.Bytes}
}

func (s *Size) count(n tree.Node) {
	data := int64(len(n.Data()))
	s.add(Size{Nodes: 1, DataBytes: data, Bytes: data + int64(len(n.Path()))})
	if n.Meta().Owner.Session() != 0 {
		s.Ephemerals++
	}
}

// UsageOptions says how much detail Measure keeps.
type UsageOptions struct {
	// Depth is how many levels of children to list, and Top how many under each parent. A Top of 0 is all.
	Depth, Top int
	// ByNodes ranks children by their nodes, rather than by their bytes.
	ByNodes bool
}

// Measure finds which subtrees of n hold the nodes and the bytes.
func Measure(n tree.Node, options UsageOptions) Usage {
	u := Usage{Path: pathOf(n)}
	options.Depth--
	if options.Depth < 0 {
		for below := range n.Subtree() {
			u.count(below)
		}
		return u
	}
	u.count(n)
	for _, child := range n.Children() {
		measured := Measure(child, options)
		u.add(measured.Size)
		u.Children = append(u.Children, measured)
		if len(u.Children)/2 == options.Top {
			u.keepLargest(options)
		}
	}
	u.keepLargest(options)
	return u
}

func (u *Usage) keepLargest(options UsageOptions) {
	slices.SortFunc(u.Children, func(a, b Usage) int {
		if options.ByNodes && a.Nodes != b.Nodes {
			return cmp.Compare(b.Nodes, a.Nodes)
		}
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.Path, b.Path))
	})
	if options.Top == 0 || len(u.Children) <= options.Top {
		return
	}
	for _, smaller := range u.Children[options.Top:] {
		u.Rest.add(smaller.Size)
		u.Omitted++
	}
	u.Children = u.Children[:options.Top]
}
