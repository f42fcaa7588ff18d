package offline

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/paddock-zk/paddock/core/inspect"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/hosts/internal/show"
)

type logFlags struct {
	commonFlags
	filter   inspect.Filter
	from, to momentFlag
}

func newLogCommand() *cobra.Command {
	var flags logFlags
	command := &cobra.Command{
		Use:   "log DIR",
		Short: "List transactions: who changed a node, and when",
		Long: `List transactions, oldest first: zxid, time in UTC, session, and what changed.

Each step of a multi, and each node that the end of a session deleted, has a
line of its own, so --path and --type find those too. With --json there is one
object for each transaction, with its data in full.
` + readOnlyHelp + momentHelp + `

Reads on past damage, and then exits with 3.`,
		Example: `  paddock log /var/lib/zookeeper --path /app/leader --type delete
  paddock log /var/lib/zookeeper --session 0x1000a3f52c70004 --from "2h ago"`,
		Args: directories(1),
		RunE: runner(func(out *output, args []string) error { return listLog(out, &flags, args[0]) }),
	}
	flags.register(command)
	set := command.Flags()
	set.Var((*pathFlag)(&flags.filter.Path), "path", "only changes to this node and those below it")
	set.BoolVar(&flags.filter.Exact, "exact", false, "leave out the nodes below --path")
	set.Var((*sessionsFlag)(&flags.filter.Sessions), "session", "only these sessions; 0 is the server itself")
	set.StringSliceVar(&flags.filter.Types, "type", nil, "only these `types`, such as create, delete, setData, setACL, multi, closeSession, error or marker")
	set.Var(&flags.from, "from", "only from this moment on")
	set.Var(&flags.to, "to", "only up to this moment")
	return command
}

func listLog(out *output, flags *logFlags, path string) error {
	if flags.filter.Exact && flags.filter.Path == "" {
		return errors.New("--exact needs --path")
	}
	if flags.from.isAfter(&flags.to) {
		return errors.New("the range ends before it begins: swap --from and --to")
	}
	_, view, err := flags.open(out, path)
	if err != nil {
		return err
	}
	defer view.Close()
	flags.filter.From, flags.filter.To = flags.from.Moment, flags.to.Moment
	var outcome error
	found := false
	err = view.History(flags.filter, func(e *inspect.Entry) error {
		found = true
		if flags.json {
			return out.json(e)
		}
		printEntry(out, "", e)
		return nil
	}, func(gap inspect.Gap) {
		out.note("cannot read %s", gapText(gap))
		outcome = &exitError{code: exitFound}
	})
	if err != nil {
		return err
	}
	if !found && !flags.json {
		out.note("no transaction in the logs that are kept matches")
	}
	return outcome
}

// printEntry repeats the start of the line for each change, so that any line can be searched for alone.
func printEntry(out *output, indent string, e *inspect.Entry) {
	who := "server"
	if e.Session != 0 {
		who = show.Session(e.Session)
	}
	when := show.Time(e.Time)
	if e.Type == inspect.MarkerType {
		when = timeText(e.Time)
	}
	start := fmt.Sprintf("%s%#x  %-24s  %s  ", indent, e.Zxid, when, who)
	switch {
	case e.Type == inspect.MarkerType && e.Time == 0:
		out.line("%smarker: a new leader begins its epoch", start)
	case e.Type == inspect.MarkerType && e.Cxid == 0:
		out.line("%smarker: a client's sync", start)
	case e.Type == inspect.MarkerType && e.Cxid > 0:
		out.line("%smarker: a client asked to resume the session", start)
	case e.Type == inspect.MarkerType && e.Cxid == txn.MarkerAddLearner:
		out.line("%smarker: a member's data directory begins to copy the log", start)
	case e.Type == inspect.MarkerType && e.Cxid == txn.MarkerPromoteLearner:
		out.line("%smarker: a member's new data directory takes over its vote", start)
	case e.Type == inspect.MarkerType:
		out.line("%smarker: the change of membership is complete", start)
	case e.Type == "error":
		out.line("%serror: a write was refused with %s", start, e.Error)
	case e.Error != "":
		start += fmt.Sprintf("%s, refused with %s", e.Type, e.Error)
		for _, c := range e.Changes {
			out.line("%s: did not %s %s", start, c.Type, printable(c.Path))
		}
		if len(e.Changes) == 0 {
			out.line("%s", start)
		}
	case e.Type == "createSession":
		out.line("%screateSession  timeout=%v", start, time.Duration(e.TimeoutMs)*time.Millisecond)
	case len(e.Changes) == 0 && !e.Incomplete:
		out.line("%s%s", start, e.Type)
	default:
		if e.Type == "multi" || e.Type == "closeSession" {
			start += e.Type + ": "
		}
		for i := range e.Changes {
			out.line("%s%s", start, changeText(&e.Changes[i]))
		}
		if e.Incomplete {
			out.line("%smay have deleted ephemeral nodes that are older than the logs", start)
		}
	}
}

func changeText(c *inspect.Change) string {
	text := c.Type + " " + printable(c.Path)
	if c.Data != nil {
		text += "  " + dataText(*c.Data)
	}
	switch {
	case strings.HasPrefix(c.Type, "create"):
		text += attributesText(c.Lifetime, 0, c.ACL)
	case c.Type == "setACL":
		text += "  acl=" + show.ACL(c.ACL)
	case c.Version != nil:
		text += fmt.Sprintf("  version=%d", *c.Version)
	}
	return text
}
