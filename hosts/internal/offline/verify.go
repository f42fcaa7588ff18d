package offline

import (
	"fmt"
	"path/filepath"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/paddock-zk/paddock/core/inspect"
	"github.com/paddock-zk/paddock/hosts/internal/preflight"
	"github.com/paddock-zk/paddock/hosts/internal/show"
)

func newVerifyCommand() *cobra.Command {
	var flags commonFlags
	command := &cobra.Command{
		Use:   "verify DIR",
		Short: "Check every log and snapshot, and say whether a server would accept them",
		Long: `Check every log and snapshot, replay all their history against the stored
digests, and say whether a server would accept the files. paddock check says
whether it would start.
` + readOnlyHelp + `

Exits with 0 if all is sound, 2 if a server would refuse the files or the zoo.cfg,
and 3 if it would accept them although some file is damaged, missing or stray.`,
		Example: "  paddock verify /var/lib/zookeeper\n  paddock verify /etc/zookeeper/zoo.cfg --json",
		Args:    directories(1),
		RunE:    runner(func(out *output, args []string) error { return verify(out, &flags, args[0]) }),
	}
	flags.register(command)
	return command
}

func verify(out *output, flags *commonFlags, path string) error {
	from, view, err := flags.open(out, path)
	if err != nil {
		return err
	}
	defer view.Close()
	report, err := view.Verify()
	if err != nil {
		return err
	}
	next := "paddock repair " + from.argument
	if from.config != nil && report.Verdict != inspect.Refused {
		if err := preflight.CheckSecurity(from.dir.Fs, from.config); err != nil {
			report.Verdict, report.Refusal, report.Start = inspect.Refused, strings.Join(preflight.Lines(err), "; "), nil
			next = "paddock check " + shellWord(path)
		}
	}
	if flags.json {
		err = out.json(report)
	} else {
		printFiles(out, report.Files)
		printFindings(out, report, from, next)
	}
	switch report.Verdict {
	case inspect.Refused:
		return &exitError{code: exitRefused}
	case inspect.Flawed:
		return &exitError{code: exitFound}
	}
	return err
}

func printFiles(out *output, files []inspect.FileReport) {
	table := tabwriter.NewWriter(out.results, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "FILE\tHEALTH\tSIZE\tZXIDS\tHOLDS")
	for _, f := range files {
		zxids, holds := "-", f.Problem
		switch {
		case f.Kind == "state" && holds == "":
			holds = "the session secret, and how far the logs reach"
		case f.Kind == "member" && holds == "":
			holds = "this member's vote, its ensemble, and what it knows to be committed"
		case f.Kind == "log" && f.Transactions == 0 && holds == "":
			holds = "no transaction"
		case f.Transactions > 0 || f.Nodes > 0:
			zxids = fmt.Sprintf("%#x", f.FirstZxid)
			if f.LastZxid != f.FirstZxid {
				zxids += fmt.Sprintf("..%#x", f.LastZxid)
			}
			holds = contentsText(&f)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", printable(filepath.Base(f.Path)), f.Health, sizeText(f.Size), zxids, printable(holds))
	}
	_ = table.Flush() // closing the output reports it
	out.line("")
}

func contentsText(f *inspect.FileReport) string {
	text := show.Count(f.Nodes, "node") + ", " + show.Count(f.Sessions, "session")
	if f.Kind == "log" {
		text = show.Count(f.Transactions, "transaction")
	}
	if f.FirstTime != 0 {
		text += " from " + show.Time(f.FirstTime)
	}
	if f.Problem != "" {
		text += "; " + f.Problem
	}
	return text
}

func printFindings(out *output, report *inspect.Report, from source, next string) {
	for _, gap := range report.Gaps {
		out.line("Gap:         %s", gapText(gap))
	}
	for _, note := range report.Notes {
		out.line("Note:        %s", printable(note))
	}
	for _, rewind := range report.Rewinds {
		out.line("Note:        a restore or a repair kept history up to zxid %#x, and resumed at %#x", rewind.Kept, rewind.Resumed)
	}
	digests := 0
	for _, f := range report.Files {
		digests += f.Digests
	}
	if from.settings.WriteDigests {
		out.line("Digests:     %d stored, and checked over the zxids that are restorable", digests)
	} else {
		out.line("Digests:     not checked, since digest.enabled is false")
	}
	for _, span := range report.Restorable {
		out.line("Restorable:  zxids %#x to %#x", span.From, span.To)
	}
	if len(report.Restorable) == 0 {
		out.line("Restorable:  nothing")
	}
	switch report.Verdict {
	case inspect.Refused:
		out.line("\nREFUSED. A server does not start:\n  %s\nNext: %s", printable(report.Refusal), next)
	case inspect.Flawed:
		out.line("\nFLAWED, but only in files that a server does not need. The rest restore to %s.", summaryText(*report.Start))
	default:
		out.line("\nSOUND. The files restore to %s.", summaryText(*report.Start))
	}
}
