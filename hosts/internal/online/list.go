package online

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/hosts/internal/client"
	"github.com/paddock-zk/paddock/hosts/internal/show"
)

const unlimitedDepth = -1

// An entry is a node in a listing.
type entry struct {
	Path string     `json:"path"`
	Stat *wire.Stat `json:"stat,omitempty"` // nil if it may not be read
}

func (a *app) lsCommand() *cobra.Command {
	var long bool
	command := &cobra.Command{
		Use:   "ls [PATH]",
		Short: "List a node's children",
		Example: `  paddock ls --server zk1:2181 /app
  paddock ls -l /app/locks`,
	}
	command.Flags().BoolVarP(&long, "long", "l", false, "also show each one's bytes, children, last change and owner")
	return a.define(command, 0, 1, onNode(func(r *run) error { return r.ls(long) }))
}

func (r *run) ls(long bool) error {
	listing := r.session.Do(r.ctx, wire.Request{Op: wire.OpGetChildren2}, r.path)
	if listing.Err != nil {
		return listing.Err
	}
	slices.Sort(listing.Children)
	const columns = "%8v  %8v  %-24s  %s"
	if long && !r.json {
		r.result(nil, columns, "BYTES", "CHILDREN", "MODIFIED", "NAME")
	}
	pipeline := r.session.Pipeline(r.ctx)
	for _, name := range listing.Children {
		child, name := client.Join(r.path, name), monitor.Printable(name)
		if !long {
			r.result(entry{Path: child}, "%s", name)
			continue
		}
		pipeline.Send(wire.Request{Op: wire.OpExists}, child, func(reply client.Reply) error {
			switch stat := &reply.Stat; {
			case reply.Err == nil:
				r.result(entry{child, stat}, columns, stat.DataLength, stat.NumChildren, show.Time(stat.Mtime), name+ownerText(stat))
			case reply.Code == wire.NoAuth:
				r.result(entry{Path: child}, columns, "?", "?", "(not permitted)", name)
			case reply.Code != wire.NoNode:
				return reply.Err
			}
			return nil
		})
	}
	return pipeline.Wait()
}

func ownerText(stat *wire.Stat) string {
	if stat.EphemeralOwner == 0 {
		return ""
	}
	return "  ephemeral=" + show.Session(stat.EphemeralOwner)
}

func (a *app) treeCommand() *cobra.Command {
	var depth uint
	command := &cobra.Command{
		Use:   "tree [PATH]",
		Short: "Draw a node and all below it",
		Long: `Draw a node and all below it. With --json each line has a path and its Stat.

Exits with 3 if an ACL hides part of the tree.`,
		Example: `  paddock tree /app
  paddock tree --depth 2
  paddock tree /app --json | jq -r .path`,
	}
	command.Flags().UintVar(&depth, "depth", 0, "go down at most `N` levels")
	return a.define(command, 0, 1, onNode(func(r *run) error {
		if !command.Flags().Changed("depth") {
			return r.tree(unlimitedDepth)
		}
		return r.tree(int(depth))
	}))
}

func (r *run) tree(depth int) error {
	var top entry
	children, hidden := map[string][]entry{}, 0
	err := r.session.Walk(r.ctx, r.path, depth, func(at string, listing client.Reply) {
		e := entry{at, new(listing.Stat)}
		if listing.Err != nil {
			e.Stat = nil
			hidden++
		}
		if at == r.path {
			top = e
		} else {
			children[path.Dir(at)] = append(children[path.Dir(at)], e)
		}
	})
	if err != nil {
		return err
	}
	r.draw(top, children, "", "")
	if hidden > 0 {
		return findingError(fmt.Sprintf("%s: the ACL of %s hides what is below; check --user and its password", r.path, show.Count(hidden, "node")))
	}
	return nil
}

func (r *run) draw(e entry, children map[string][]entry, branch, indent string) {
	name, remark, below := path.Base(e.Path), "  (not permitted)", children[e.Path]
	if branch == "" {
		name = e.Path
	}
	if e.Stat != nil {
		remark = ownerText(e.Stat)
		if len(below) == 0 && e.Stat.NumChildren > 0 {
			remark = fmt.Sprintf("  (+%d)", e.Stat.NumChildren)
		}
	}
	r.result(e, "%s%s%s", branch, monitor.Printable(name), remark)
	slices.SortFunc(below, func(a, b entry) int { return strings.Compare(a.Path, b.Path) })
	for i, child := range below {
		if i < len(below)-1 {
			r.draw(child, children, indent+"├── ", indent+"│   ")
		} else {
			r.draw(child, children, indent+"└── ", indent+"    ")
		}
	}
}

// subtree returns the run's node and all that can be seen below it, each parent before its children.
func (r *run) subtree() (paths []string, err error) {
	err = r.session.Walk(r.ctx, r.path, unlimitedDepth, func(at string, _ client.Reply) { paths = append(paths, at) })
	return paths, err
}
