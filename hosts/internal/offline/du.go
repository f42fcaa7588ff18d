package offline

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/paddock-zk/paddock/core/inspect"
)

type duFlags struct {
	treeFlags
	usage inspect.UsageOptions
	by    string
}

func newDuCommand() *cobra.Command {
	var flags duFlags
	command := &cobra.Command{
		Use:   "du DIR",
		Short: "Show which subtrees hold the nodes and the bytes",
		Long: `Show which subtrees hold the nodes and the bytes, largest first.

SIZE counts paths and data. Each line includes all that is below it.
` + readOnlyHelp + momentHelp + refusalHelp,
		Example: "  paddock du /var/lib/zookeeper\n  paddock du /var/lib/zookeeper --path /clickhouse --depth 4 --by nodes",
		Args:    directories(1),
		RunE:    runner(func(out *output, args []string) error { return du(out, &flags, args[0]) }),
	}
	flags.register(command)
	set := command.Flags()
	set.IntVar(&flags.usage.Depth, "depth", 2, "how many `levels` to list")
	set.IntVar(&flags.usage.Top, "top", 10, "how many `children` to list under each node; 0 is all")
	set.StringVar(&flags.by, "by", "size", "rank by size or by nodes")
	return command
}

func du(out *output, flags *duFlags, dir string) error {
	flags.usage.ByNodes = flags.by == "nodes"
	if flags.by != "size" && flags.by != "nodes" {
		return fmt.Errorf("--by is %q: make it size or nodes", flags.by)
	} else if flags.usage.Depth < 0 || flags.usage.Top < 0 {
		return errors.New("--depth and --top cannot be negative")
	}
	_, top, err := flags.subtreeAt(out, dir, &flags.at, flags.path)
	if err != nil {
		return err
	}
	usage := inspect.Measure(top, flags.usage)
	if flags.json {
		return out.json(usage)
	}
	out.line(usageFormat, "SIZE", "DATA", "NODES", "EPHEMERAL", "", "PATH")
	printUsage(out, &usage, "")
	return nil
}

const usageFormat = "%10s %10s %9v %9v  %s%s"

func printUsage(out *output, u *inspect.Usage, indent string) {
	row := func(size inspect.Size, indent, label string) {
		out.line(usageFormat, sizeText(size.Bytes), sizeText(size.DataBytes), size.Nodes, size.Ephemerals, indent, label)
	}
	row(u.Size, indent, printable(u.Path))
	for i := range u.Children {
		printUsage(out, &u.Children[i], indent+"  ")
	}
	if u.Omitted > 0 {
		row(u.Rest, indent+"  ", fmt.Sprintf("(%d more)", u.Omitted))
	}
}
