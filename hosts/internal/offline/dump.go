package offline

import (
	"github.com/spf13/cobra"

	"github.com/paddock-zk/paddock/core/inspect"
	"github.com/paddock-zk/paddock/core/zpath"
)

// treeFlags choose a subtree at a moment.
type treeFlags struct {
	commonFlags
	at   momentFlag
	path pathFlag
}

func (f *treeFlags) register(command *cobra.Command) {
	f.commonFlags.register(command)
	f.path = zpath.Root
	command.Flags().Var(&f.at, "at", "the tree as it was then, rather than now")
	command.Flags().Var(&f.path, "path", "only this node and those below it")
}

const refusalHelp = `

Exits with 2 if a server would refuse the directory, or if the files cannot give
the moment exactly.`

func newDumpCommand() *cobra.Command {
	var flags treeFlags
	command := &cobra.Command{
		Use:   "dump DIR",
		Short: "Print the tree, now or at an earlier moment",
		Long: `Print the tree, now or at an earlier moment: a line for each node, sorted by path.

The text shows the start of each node's data. With --json each line has the
path, all the data in base64, the ACL and the Stat.
` + readOnlyHelp + momentHelp + refusalHelp,
		Example: `  paddock dump /var/lib/zookeeper --path /app
  paddock dump /var/lib/zookeeper --at 2026-03-01T14:30:00Z --json`,
		Args: directories(1),
		RunE: runner(func(out *output, args []string) error { return dump(out, &flags, args[0]) }),
	}
	flags.register(command)
	return command
}

func dump(out *output, flags *treeFlags, dir string) error {
	tree, _, err := flags.subtreeAt(out, dir, &flags.at, flags.path)
	if err != nil {
		return err
	}
	for n := range inspect.Nodes(tree, string(flags.path)) {
		if !flags.json {
			out.line("%s", nodeText(&n))
		} else if err := out.json(&n); err != nil {
			return err
		}
	}
	return nil
}
