package online

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/paddock-zk/paddock/core/inspect"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/core/zpath"
	"github.com/paddock-zk/paddock/hosts/internal/client"
	"github.com/paddock-zk/paddock/hosts/internal/show"
)

func (a *app) exportCommand() *cobra.Command {
	return a.define(&cobra.Command{
		Use:   "export [PATH]",
		Short: "Print a subtree as JSON, for import",
		Long: `Print a subtree as paddock dump --json does: a line for each node, sorted by
path, with its data in base64, its ACL and its Stat.

Nodes are read one after another, so a tree that is changing is not caught at
one moment. For a backup that is, see paddock restore.

Exits with 3 if an ACL hid a node or a password hash. Each such node is named.`,
		Example: `  paddock export /app > app.jsonl
  paddock export --server old:2181 /app | paddock import --server new:2181`,
	}, 0, 1, onNode((*run).export))
}

func (r *run) export() error {
	paths, err := r.subtree()
	if err != nil {
		return err
	}
	slices.Sort(paths)
	r.json = true
	incomplete, pipeline := 0, r.session.Pipeline(r.ctx)
	for _, path := range paths {
		if path != r.path && r.session.ServerPath(path) == zpath.Config {
			continue
		}
		readNode(pipeline, path, func(node *inspect.Node, reply client.Reply) error {
			switch {
			case reply.Code == wire.NoNode:
			case reply.Code == wire.NoAuth && path != r.path:
				incomplete++
				r.note("%s: left out with all below it, as its ACL does not permit reading", path)
			case reply.Err != nil:
				return reply.Err
			default:
				r.result(node, "")
				if slices.ContainsFunc(node.ACL, IsRedacted) {
					incomplete++
					r.note("%s: its ACL lacks the password hashes, which take the admin permission to read", path)
				}
			}
			return nil
		})
	}
	if err := pipeline.Wait(); err != nil || incomplete == 0 {
		return err
	}
	return findingError(fmt.Sprintf("the export is incomplete at %s; authenticate as the owner or the super user", show.Count(incomplete, "node")))
}
