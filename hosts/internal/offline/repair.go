package offline

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/paddock-zk/paddock/core/inspect"
	"github.com/paddock-zk/paddock/core/store"
	"github.com/paddock-zk/paddock/hosts/internal/show"
)

// lostShown is how many of the lost transactions a plan lists.
const lostShown = 20

type repairFlags struct {
	resumeFlags
	apply, inexact, lastCopy bool
}

// A repairReport is the plan, and its result.
type repairReport struct {
	// Outcome is "unneeded", "planned", "interrupted" or "repaired".
	Outcome string `json:"outcome"`
	Refusal string `json:"refusal,omitempty"`
	// Member is true of an ensemble member's directory.
	Member bool `json:"member,omitempty"`
	*inspect.Salvage
	Resumes   int64    `json:"resumes,omitempty"`
	Originals []string `json:"originals,omitempty"`
}

func newRepairCommand() *cobra.Command {
	var flags repairFlags
	command := &cobra.Command{
		Use:   "repair DIR",
		Short: "Make a refused directory start again, after showing what that loses",
		Long: `Show what a directory that the server refuses would lose by going back to the
last moment that can be rebuilt exactly. With --apply, do it.

A repair writes one new snapshot, and moves every log and snapshot into
version-2/paddock.originals.<zxid>. It deletes nothing. If it is interrupted,
run it again. Zxids continue from a later epoch, so clients that have seen the
lost writes can connect.

With that epoch a member would be elected over the healthy members, and copy
the loss to them. So a member's directory is repaired only with --last-copy.
` + dirHelp + ` Stop the server first.

Exits with 0 once a server would start, and until then with 2.`,
		Example: "  paddock repair /var/lib/zookeeper\n  paddock repair /var/lib/zookeeper --apply",
		Args:    directories(1),
		RunE:    runner(func(out *output, args []string) error { return repair(out, &flags, args[0]) }),
	}
	flags.register(command)
	command.Flags().BoolVar(&flags.apply, "apply", false, "make the repair, rather than only show it")
	command.Flags().BoolVar(&flags.inexact, "inexact", false, "keep more, even if the tree is then not one that ever existed")
	command.Flags().BoolVar(&flags.lastCopy, "last-copy", false, "repair an ensemble member's directory, since no other member can refill it")
	return command
}

// A repairer is one run of the command.
type repairer struct {
	*repairFlags
	from source
	// out is for the report, and text for its wording, which --json silences.
	out, text *output
	report    repairReport
}

func repair(out *output, flags *repairFlags, path string) error {
	from, err := flags.locate(out, path)
	if err != nil {
		return err
	}
	files, err := from.dir.List()
	if err != nil {
		return err
	}
	// Taking the lock creates its file, which neither a plan nor a mistyped DIR should.
	if from.dir.HasLockFile() || flags.apply && len(files.Logs)+len(files.Snapshots) > 0 {
		unlock, err := from.dir.Lock()
		if err != nil {
			return err
		}
		defer unlock()
		files, err = from.dir.List()
		if err != nil {
			return err
		}
	}
	r := &repairer{repairFlags: flags, from: from, out: out, text: out}
	if flags.json {
		r.text = newOutput(io.Discard, io.Discard)
	}
	if rewind, found := from.dir.UnfinishedRepair(files); found {
		err = r.finish(rewind)
	} else {
		err = r.begin()
	}
	if err == nil && flags.json {
		err = out.json(r.report)
	}
	if err == nil && (r.report.Outcome == "planned" || r.report.Outcome == "interrupted") {
		return &exitError{code: exitRefused}
	}
	return err
}

func (r *repairer) finish(rewind store.Rewind) error {
	r.report.Outcome = "interrupted"
	r.text.line("A repair that kept history up to zxid %#x was interrupted. Finishing it loses nothing more.", rewind.Kept)
	if !r.apply {
		r.text.line("\nNothing has been changed. To finish it:\n  %s --apply", r.commandLine())
		return nil
	}
	return r.reportResult(rewind.Resumed, r.from.dir.FinishRepair(rewind.Resumed))
}

func (r *repairer) begin() error {
	view, err := r.from.open(r.out)
	if err != nil {
		return err
	}
	defer view.Close()
	current, err := view.Start()
	if err == nil {
		r.report.Outcome = "unneeded"
		r.text.line("There is nothing to repair. The files restore to %s.", summaryText(current))
		return nil
	}
	var damage *store.DamageError
	if !errors.As(err, &damage) {
		return err
	}
	r.report.Outcome, r.report.Refusal = "planned", err.Error()
	r.report.Salvage, err = view.Salvage(r.inexact)
	if err != nil {
		return err
	}
	if err := r.printPlan(view, damage); err != nil {
		return err
	}
	r.report.Member = view.IsMember()
	if r.report.Member && !r.lastCopy {
		return r.refuseMember()
	}
	if !r.apply {
		r.text.line("\nNothing has been changed. To repair, keeping the originals:\n  %s --apply", r.commandLine())
		return nil
	}
	resumption, err := r.resumption(r.from, view, r.report.State)
	if err != nil {
		return err
	}
	view.Close() // Windows does not move a file that is open
	// The plan is the only record of what is lost, so it must be printed first.
	if err := r.out.close(); err != nil {
		return err
	}
	r.out.progress.say("writing the snapshot")
	return r.reportResult(resumption.Zxid, r.from.dir.Repair(resumption))
}

func (r *repairer) refuseMember() error {
	advice := "This is an ensemble member's directory. After a repair it would be elected leader, and copy its loss to the other members.\n" +
		"To lose nothing: " + store.RefillRemedy + ".\n" +
		"If every member is damaged, or the server is now standalone, repair the one directory that keeps most:\n  " +
		r.commandLine() + " --last-copy --apply"
	if r.apply {
		return linesError{&exitError{exitRefused, "nothing has been changed. " + advice}}
	}
	r.text.line("\nNothing has been changed. %s", advice)
	return nil
}

func (r *repairer) reportResult(zxid int64, err error) error {
	if err != nil {
		return fmt.Errorf("%w; no original is lost: fix the cause, and run the repair again", err)
	}
	r.report.Outcome, r.report.Resumes, r.report.Originals = "repaired", zxid, r.from.dir.Originals(zxid)
	r.text.line("\nRepaired. Start the server; its zxids continue from %#x.", zxid)
	if r.report.Member {
		r.text.line("For an ensemble, first stop the other members and move their version-2 folders away. Then start them all.")
	}
	r.text.line("The originals are in %s.", printable(strings.Join(r.report.Originals, " and ")))
	return nil
}

func (r *repairer) commandLine() string {
	line := "paddock repair " + r.from.argument
	if r.inexact {
		line += " --inexact"
	}
	if r.endSessions {
		line += " --end-sessions"
	}
	if r.lastCopy {
		line += " --last-copy"
	}
	return line
}

func (r *repairer) printPlan(view *inspect.View, damage *store.DamageError) error {
	plan, out := r.report.Salvage, r.text
	out.line("A server does not start:\n  %s\n", printable(damage.Fault()))
	switch {
	case !plan.Exact:
		out.line("A repair keeps a tree near %s. It may be one that never existed.", summaryText(plan.Keeps))
	case plan.Keeps.Zxid == 0:
		out.line("A repair keeps NOTHING: no later tree than the empty one can be rebuilt exactly.")
	default:
		out.line("A repair keeps the tree as it was at %s.", summaryText(plan.Keeps))
	}
	if err := r.printLoss(view); err != nil {
		return err
	}
	if damage.File == r.from.dir.StatePath() {
		out.line("Sessions that Paddock opened will expire, since the key of their passwords is lost.")
	}
	if plan.Further != nil {
		out.line("\nWith --inexact it would keep a tree near %s,\nwhich may be one that never existed.", summaryText(*plan.Further))
	}
	return nil
}

var errListFull = errors.New("enough")

func (r *repairer) printLoss(view *inspect.View) error {
	kept, loss, out := r.report.Keeps.Zxid, &r.report.Loses, r.text
	if loss.Transactions == 0 && len(loss.Gaps) == 0 {
		out.line("It loses no transaction that the files hold or refer to.")
		return nil
	}
	if loss.Through == kept {
		out.line("It loses anything that came after that.")
	} else {
		out.line("It loses all that came after that, up to zxid %#x at least.", loss.Through)
	}
	if len(loss.Gaps) > 0 {
		out.line("\nLost, and not readable:")
	}
	for _, gap := range loss.Gaps {
		out.line("  %s", gapText(gap))
	}
	if loss.Transactions == 0 {
		return nil
	}
	out.line("\nLost, but readable: %s (%s), from %s to %s:",
		show.Count(loss.Transactions, "transaction"), show.Count(loss.Writes, "write"), timeText(loss.FirstTime), timeText(loss.LastTime))
	shown := 0
	err := view.History(inspect.Filter{From: inspect.AtZxid(kept + 1)}, func(e *inspect.Entry) error {
		shown++
		if shown > lostShown {
			return errListFull
		}
		printEntry(out, "  ", e)
		return nil
	}, func(inspect.Gap) {})
	if !errors.Is(err, errListFull) {
		return err
	}
	out.line("  and %d more", loss.Transactions-lostShown)
	if !r.apply {
		out.line("To list them all: paddock log %s --from %#x", r.from.argument, kept+1)
	}
	return nil
}
