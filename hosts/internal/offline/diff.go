package offline

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/paddock-zk/paddock/core/inspect"
	"github.com/paddock-zk/paddock/core/state"
	"github.com/paddock-zk/paddock/core/zpath"
	"github.com/paddock-zk/paddock/hosts/internal/show"
)

type diffFlags struct {
	commonFlags
	from, to    momentFlag
	path        pathFlag
	otherLogDir string
}

func newDiffCommand() *cobra.Command {
	flags := diffFlags{path: zpath.Root}
	command := &cobra.Command{
		Use:   "diff DIR [OTHER]",
		Short: "Compare the tree at two moments, or in two directories",
		Long: `Compare the tree of DIR at --from with the tree at --to, of OTHER if it is given
and otherwise of DIR. Each moment is now, unless it is set.

A line starts with + for a node that was added, - for one removed, and ~ for one
whose data, ACL or Stat changed.
` + readOnlyHelp + momentHelp + refusalHelp + ` Exits with 3 if the trees differ.`,
		Example: `  paddock diff /var/lib/zookeeper --from "1h ago"
  paddock diff /var/lib/zookeeper --from 0x1c3 --to 0x1d0 --path /app
  paddock diff /backups/monday /var/lib/zookeeper`,
		Args: directories(2),
		RunE: runner(func(out *output, args []string) error { return diff(out, &flags, args) }),
	}
	flags.register(command)
	set := command.Flags()
	set.Var(&flags.from, "from", "the moment of the first tree")
	set.Var(&flags.to, "to", "the moment of the second tree")
	set.Var(&flags.path, "path", "only this node and those below it")
	set.StringVar(&flags.otherLogDir, "other-log-dir", "", "as --log-dir, for the `directory` of OTHER's logs")
	return command
}

func (f *diffFlags) states(out *output, dirs []string) (before, after *state.State, err error) {
	if len(dirs) == 1 && f.from.text == "" {
		return nil, nil, errors.New("there is nothing to compare with: add --from MOMENT, or name a second directory")
	}
	if len(dirs) == 1 && f.otherLogDir != "" {
		return nil, nil, errors.New("--other-log-dir is for a second directory: name one, or use --log-dir")
	}
	_, view, err := f.open(out, dirs[0])
	if err != nil {
		return nil, nil, err
	}
	defer view.Close()
	otherView := view
	if len(dirs) == 2 {
		other := commonFlags{logDir: f.otherLogDir, properties: f.properties}
		_, otherView, err = other.open(out, dirs[1])
		if err != nil {
			return nil, nil, err
		}
		defer otherView.Close()
	}
	before, err = stateAt(out, view, &f.from)
	if err == nil {
		after, err = stateAt(out, otherView, &f.to)
	}
	return before, after, err
}

func diff(out *output, flags *diffFlags, dirs []string) error {
	before, after, err := flags.states(out, dirs)
	if err != nil {
		return err
	}
	_, inBefore := before.Tree.Lookup([]byte(flags.path))
	if _, inAfter := after.Tree.Lookup([]byte(flags.path)); !inBefore && !inAfter {
		return fmt.Errorf("neither tree has a node %q", flags.path)
	}
	counts := map[string]int{}
	for d := range inspect.Diff(before.Tree, after.Tree, string(flags.path)) {
		counts[d.Change]++
		if !flags.json {
			out.line("%s", differenceText(&d))
		} else if err := out.json(&d); err != nil {
			return err
		}
	}
	if !flags.json {
		out.note("%d added, %d removed and %d changed, from zxid %#x to %#x",
			counts["added"], counts["removed"], counts["changed"], before.LastZxid, after.LastZxid)
	}
	if len(counts) > 0 {
		return &exitError{code: exitFound}
	}
	return nil
}

// differenceText names the changes that explain the others: a new version, say, and not the mzxid that goes with it.
func differenceText(d *inspect.Difference) string {
	a, b := d.Before, d.After
	if a == nil {
		return "+ " + nodeText(b)
	} else if b == nil {
		return "- " + nodeText(a)
	}
	var parts []string
	describe := func(field, label string, before, after any) {
		if slices.Contains(d.Fields, field) {
			parts = append(parts, fmt.Sprintf("%s %v -> %v", label, before, after))
		}
	}
	describe("czxid", "created again: czxid", fmt.Sprintf("%#x", a.Stat.Czxid), fmt.Sprintf("%#x", b.Stat.Czxid))
	describe("data", "data", dataText(a.Data), dataText(b.Data))
	describe("version", "version", a.Stat.Version, b.Stat.Version)
	describe("acl", "acl", show.ACL(a.ACL), show.ACL(b.ACL))
	describe("ephemeralOwner", "owner", show.Session(a.Stat.EphemeralOwner), show.Session(b.Stat.EphemeralOwner))
	describe("numChildren", "children", a.Stat.NumChildren, b.Stat.NumChildren)
	if len(parts) == 0 {
		parts = d.Fields
	}
	return "~ " + printable(d.Path) + "  " + strings.Join(parts, ", ")
}
