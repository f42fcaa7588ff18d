package online

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/hosts/internal/show"
)

const (
	rateHeadings = "REQUESTS/S\tREADS/S\tWRITES/S\tBYTES/S\tEVENTS/S"
	// sortLetters are the keys for sortKeys.
	sortLetters = "arwbe"

	// The terminal's second screen, without wrapped lines, and back.
	enterScreen = "\x1b[?1049h\x1b[?7l"
	leaveScreen = "\x1b[?7h\x1b[?1049l"
	clearScreen = "\x1b[H\x1b[2J"
	quitKeys    = "q\x03\x04"
)

type topFlags struct {
	sort     string
	limit    int
	once     bool
	interval time.Duration
}

func (a *app) topCommand() *cobra.Command {
	var flags topFlags
	command := &cobra.Command{
		Use:   "top",
		Short: "Show the members, and the busiest sessions and paths",
		Long: `Show each member's role and lag, and the busiest sessions and paths of the whole
ensemble, through any one member. On a terminal, the keys a, r, w, b and e sort by
all requests, reads, writes, bytes and watch events, and q quits.

It needs cons in the servers' 4lw.commands.whitelist, or the super user.`,
		Example: "  paddock top --server zk1:2181\n  paddock top --once --json --sort writes",
	}
	set := command.Flags()
	set.StringVar(&flags.sort, "sort", sortKeys[0], "sort by `column`: "+strings.Join(sortKeys, ", "))
	set.IntVarP(&flags.limit, "limit", "n", 10, "show up to `N` sessions, and N paths")
	set.BoolVar(&flags.once, "once", false, "print once, and exit")
	set.DurationVar(&flags.interval, "interval", 2*time.Second, "the time between refreshes")
	a.define(command, 0, 0, func(r *run) error { return r.top(&flags) })
	command.ValidArgsFunction = cobra.NoFileCompletions
	return command
}

func (r *run) top(flags *topFlags) error {
	switch {
	case !slices.Contains(sortKeys, flags.sort):
		return fmt.Errorf("--sort is %q: choose from %s", flags.sort, strings.Join(sortKeys, ", "))
	case flags.limit < 1:
		return fmt.Errorf("--limit is %d: make it at least 1", flags.limit)
	case flags.interval < 100*time.Millisecond:
		return fmt.Errorf("--interval is %v: make it at least 100ms", flags.interval)
	}
	ensemble := &Ensemble{remote: &r.remote}
	top, err := ensemble.Top(r.ctx, flags.sort, flags.limit)
	if err != nil {
		return err
	}
	if flags.once {
		r.printTop(top)
		return top.report(r)
	}
	// The shell has its own reader of the keys.
	if !r.json && !r.inShell && isTerminal(r.command.InOrStdin()) && isTerminal(r.command.OutOrStdout()) {
		return r.topOnScreen(ensemble, top, flags)
	}
	for {
		if err == nil {
			r.printTop(top)
			err = top.report(r)
		}
		if err != nil {
			r.note("%v", err)
		}
		if err := r.out.Flush(); err != nil {
			return errors.WithStack(err)
		}
		select {
		case <-r.ctx.Done():
			return nil
		case <-time.After(flags.interval):
		}
		top, err = ensemble.Top(r.ctx, flags.sort, flags.limit)
	}
}

func (r *run) topOnScreen(ensemble *Ensemble, top *Top, flags *topFlags) error {
	cooked, err := term.MakeRaw(int(os.Stdin.Fd()))
	if err != nil {
		return errors.Wrap(err, "cannot read keys from the terminal: pass --once")
	}
	defer term.Restore(int(os.Stdin.Fd()), cooked) //nolint:errcheck // nothing more can be done
	fmt.Fprint(r.out, enterScreen)
	defer fmt.Fprint(r.out, leaveScreen)
	// Keys are read apart, so that q works while a server is silent.
	ctx, quit := context.WithCancel(r.ctx)
	defer quit()
	sorts := make(chan string, 1)
	go readTopKeys(sorts, quit)
	for ctx.Err() == nil {
		r.drawTop(top, flags.sort, err)
		select {
		case flags.sort = <-sorts:
		case <-ctx.Done():
		case <-time.After(flags.interval):
		}
		top, err = ensemble.Top(ctx, flags.sort, flags.limit)
	}
	return nil
}

func readTopKeys(sorts chan<- string, quit func()) {
	defer quit()
	for key := make([]byte, 1); ; {
		if _, err := io.ReadFull(os.Stdin, key); err != nil || strings.Contains(quitKeys, string(key)) {
			return
		}
		if i := strings.Index(sortLetters, string(key)); i >= 0 {
			select {
			case sorts <- sortKeys[i]:
			default:
			}
		}
	}
}

func (r *run) drawTop(top *Top, key string, err error) {
	var text strings.Builder
	fmt.Fprintf(&text, "%s  by %s  (a, r, w, b, e sort; q quits)\n", time.Now().Format(time.TimeOnly), key)
	if err != nil {
		fmt.Fprintln(&text, monitor.Printable(err.Error()))
	} else {
		for _, gap := range slices.Concat(top.Problems, top.Notes) {
			fmt.Fprintln(&text, monitor.Printable(gap))
		}
		writeTop(&text, top)
	}
	lines := strings.Split(text.String(), "\n")
	if _, height, err := term.GetSize(int(os.Stdout.Fd())); err == nil && height > 0 {
		lines = lines[:min(len(lines), height)]
	}
	fmt.Fprint(r.out, clearScreen, strings.Join(lines, "\r\n"))
	_ = r.out.Flush() // the last flush reports it
}

func (r *run) printTop(top *Top) {
	r.result(top, "")
	if !r.json {
		writeTop(r.out, top)
	}
}

func writeTop(out io.Writer, top *Top) {
	table := newTable(out)
	fmt.Fprintln(table, "MEMBER\tROLE\tLAG\tCONNECTIONS\t"+rateHeadings)
	for _, m := range top.Members {
		connections := &m.Connections
		if m.Zxid == 0 && m.Rates == nil {
			connections = nil
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", cell(m.Member), cell(m.Role), figure(m.Lag), figure(connections), m.cells())
	}
	fmt.Fprintln(table, "\nSESSION\tMEMBER\tADDRESS\tUSER\t"+rateHeadings)
	for _, s := range top.Sessions {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", show.Session(s.Session), cell(s.Member), cell(s.Address), cell(s.User), s.cells())
	}
	if len(top.Paths) > 0 {
		fmt.Fprintln(table, "\n"+rateHeadings+"\tPATH")
	}
	for _, p := range top.Paths {
		fmt.Fprintf(table, "%s\t%s\n", p.cells(), cell(p.Path))
	}
	fmt.Fprintln(table)
	_ = table.Flush() // out keeps the failure
}

func (r *Rates) cells() string {
	switch {
	case r == nil:
		return "-\t-\t-\t-\t-"
	case r.Counts == nil:
		return rateText(r.Requests) + "\t-\t-\t-\t-"
	}
	return strings.Join([]string{rateText(r.Requests), rateText(r.Reads), rateText(r.Writes), rateText(r.Bytes), rateText(r.WatchEvents)}, "\t")
}

func rateText(rate float64) string {
	switch {
	case rate >= 1e6:
		return fmt.Sprintf("%.1fM", rate/1e6)
	case rate >= 1e4:
		return fmt.Sprintf("%.1fk", rate/1e3)
	case rate >= 10 || rate == 0:
		return fmt.Sprintf("%.0f", rate)
	}
	return fmt.Sprintf("%.1f", rate)
}

func newTable(out io.Writer) *tabwriter.Writer { return tabwriter.NewWriter(out, 0, 0, 2, ' ', 0) }

// cell is for text that a client or a server chose.
func cell(text string) string { return cmp.Or(monitor.Printable(text), "-") }

func figure[T int | int32 | int64](number *T) string {
	if number == nil {
		return "-"
	}
	return fmt.Sprint(*number)
}
