package online

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/paddock-zk/paddock/hosts/internal/show"
)

func (a *app) sessionsCommand() *cobra.Command {
	var owner, changed string
	command := &cobra.Command{
		Use:   "sessions",
		Short: "List the sessions, or find who holds or changed a node",
		Long: `List the sessions of the whole ensemble, through any one member.

It needs cons in the servers' 4lw.commands.whitelist, or the super user.`,
		Example: `  paddock sessions --server zk1:2181
  paddock sessions --owner /locks/orders
  paddock sessions --changed /app/config`,
	}
	set := command.Flags()
	set.StringVar(&owner, "owner", "", "show who holds the node at `path`, or else its ephemeral children, oldest first")
	set.StringVar(&changed, "changed", "", "show who lately created, changed or deleted the node at `path`")
	command.MarkFlagsMutuallyExclusive("owner", "changed")
	a.define(command, 0, 0, func(r *run) error {
		switch ensemble := (&Ensemble{remote: &r.remote}); {
		case set.Changed("owner"):
			return r.printOwner(ensemble, owner)
		case set.Changed("changed"):
			return r.printHistory(ensemble, changed)
		default:
			list, err := ensemble.Sessions(r.ctx, AllSessions)
			if err != nil {
				return err
			}
			return r.printSessions(list)
		}
	})
	command.ValidArgsFunction = cobra.NoFileCompletions
	command.AddCommand(a.expireCommand())
	return command
}

func (a *app) expireCommand() *cobra.Command {
	command := a.define(&cobra.Command{
		Use:   "expire ID",
		Short: "End a session, as the super user",
		Long: `End a session as if it had timed out, which deletes its ephemeral nodes. It needs the super user.

A client that is still running may act on a lock until it hears of that.`,
		Example: "  paddock sessions expire 0x19a2b3c4d5e0001 --user super",
	}, 0, 1, func(r *run) error {
		text := strings.Join(r.args, "")
		id, err := strconv.ParseUint(strings.TrimPrefix(text, "0x"), 16, 64)
		if !strings.HasPrefix(text, "0x") { // as in the JSON
			var signed int64
			signed, err = strconv.ParseInt(text, 10, 64)
			id = uint64(signed)
		}
		if err != nil || id == 0 {
			return fmt.Errorf("%q is not a session id: write it as paddock sessions does, such as 0x19a2b3c4d5e0001", text)
		}
		if err := (&Ensemble{remote: &r.remote}).Expire(r.ctx, int64(id)); err != nil {
			return err
		}
		r.result(map[string]any{"session": int64(id), "expired": true}, "session %s has ended", show.Session(int64(id)))
		return nil
	})
	command.ValidArgsFunction = cobra.NoFileCompletions
	return command
}

func (r *run) printOwner(ensemble *Ensemble, text string) error {
	path, err := r.resolve(text)
	if err != nil {
		return err
	}
	list, err := ensemble.Owner(r.ctx, path)
	if err != nil {
		return err
	}
	if len(list.Sessions) == 0 {
		return fmt.Errorf("%s: no session holds it, since neither it nor a child of it is ephemeral", path)
	}
	return r.printSessions(list)
}

func (r *run) printSessions(list *Sessions) error {
	table, heading := newTable(r.out), "SESSION\tMEMBER\tADDRESS\tSTATE\tIDENTITIES\tTIMEOUT\tEPHEMERALS\tWATCHES"
	if len(list.Sessions) > 0 && list.Sessions[0].Path != "" {
		heading += "\tNODE"
	}
	fmt.Fprintln(table, heading)
	for _, s := range list.Sessions {
		r.result(s, "")
		state, timeout, who := "connected", "-", strings.Join(s.Identities, ",")
		if !s.Connected {
			state, who = "disconnected", s.User
		}
		if !s.Connected && s.Member == "" && len(list.Problems) > 0 {
			state = "unknown"
		}
		if s.TimeoutMs != nil {
			timeout = (time.Duration(*s.TimeoutMs) * time.Millisecond).String()
		}
		cells := []string{show.Session(s.ID), cell(s.Member), cell(s.Address), state, cell(who), timeout, figure(s.Ephemerals), figure(s.Watches)}
		if s.Path != "" {
			cells = append(cells, cell(s.Path))
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	if !r.json {
		_ = table.Flush() // out keeps the failure
	}
	return list.report(r)
}

func (r *run) printHistory(ensemble *Ensemble, text string) error {
	path, err := r.resolve(text)
	if err != nil {
		return err
	}
	history, err := ensemble.History(r.ctx, path)
	if err != nil {
		return err
	}
	table := newTable(r.out)
	fmt.Fprintln(table, "TIME\tZXID\tCHANGE\tSESSION\tMEMBER\tADDRESS\tUSER")
	for _, c := range history.Changes {
		r.result(c, "")
		fmt.Fprintf(table, "%s\t%#x\t%s\t%s\t%s\t%s\t%s\n", show.Time(c.Time), c.Zxid, cell(c.Type), show.Session(c.Session), cell(c.Member), cell(c.Address), cell(c.User))
	}
	if !r.json {
		_ = table.Flush() // out keeps the failure
	}
	r.note("searched %s; paddock log --path searches a data directory's logs", history.Extent)
	return history.report(r)
}
