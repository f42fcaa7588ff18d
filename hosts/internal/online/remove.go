package online

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/core/zpath"
	"github.com/paddock-zk/paddock/hosts/internal/client"
	"github.com/paddock-zk/paddock/hosts/internal/show"
)

type removeFlags struct {
	recursive, force, everything bool
	version                      int32
}

func (a *app) rmCommand() *cobra.Command {
	var flags removeFlags
	command := &cobra.Command{
		Use:   "rm PATH",
		Short: "Delete a node, or a subtree",
		Long: `Delete a node, or with -r a subtree, children first. That is not atomic.

The root is emptied only with --everything. /zookeeper is always kept.`,
		Example: `  paddock rm /app/lock --version 3
  paddock rm -rf /app/staging`,
	}
	set := command.Flags()
	set.BoolVarP(&flags.recursive, "recursive", "r", false, "delete all below the node too")
	set.BoolVarP(&flags.force, "force", "f", false, "succeed if there is no such node")
	set.BoolVar(&flags.everything, "everything", false, "let rm -r / empty the tree")
	versionFlag(command, &flags.version, "version")
	command.MarkFlagsMutuallyExclusive("recursive", "version")
	return a.define(command, 1, 1, onNode(func(r *run) error { return r.remove(&flags) }))
}

func (r *run) remove(flags *removeFlags) (err error) {
	switch {
	case r.path == zpath.Root && (!flags.recursive || !flags.everything):
		return fmt.Errorf("%s: the root cannot be deleted; to delete every node below it, pass -r --everything", r.path)
	case r.session.ServerPath(r.path) != zpath.Root && zpath.IsBuiltIn([]byte(r.session.ServerPath(r.path))):
		return fmt.Errorf("%s: the node belongs to the server, and neither it nor all below it can be deleted", r.path)
	}
	paths := []string{r.path}
	if flags.recursive {
		paths, err = r.subtree()
		if err != nil {
			if !flags.force || r.session.Do(r.ctx, wire.Request{Op: wire.OpExists}, r.path).Code != wire.NoNode {
				return err
			}
		}
	}
	if r.path == zpath.Root {
		paths = slices.DeleteFunc(paths, func(path string) bool { return path == zpath.Root || r.isReserved(path) })
	}
	deleted, pipeline := 0, r.session.Pipeline(r.ctx)
	for _, path := range slices.Backward(paths) {
		pipeline.Send(wire.Request{Op: wire.OpDelete, Version: flags.version}, path, func(reply client.Reply) error {
			switch {
			case reply.Err == nil:
				deleted++
			case reply.Code == wire.NoNode && (flags.force || flags.recursive):
				return nil
			case reply.Code == wire.NotEmpty && flags.recursive:
				return fmt.Errorf("%w, which are new or hidden by its ACL", reply.Err)
			case reply.Code == wire.NotEmpty:
				return fmt.Errorf("%w; -r deletes them too", reply.Err)
			}
			return reply.Err
		})
	}
	err = pipeline.Wait()
	if err == nil {
		r.result(map[string]any{"path": r.path, "deleted": deleted}, "")
	} else if flags.recursive {
		return fmt.Errorf("%w; stopped after deleting %d of %s", err, deleted, show.Count(len(paths), "node"))
	}
	return err
}

// isReserved reports whether a node is the server's own /zookeeper, or below it.
func (r *run) isReserved(path string) bool {
	return isWithin(r.session.ServerPath(path), zpath.Reserved)
}
