package offline

import (
	"errors"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/paddock-zk/paddock/core/inspect"
	"github.com/paddock-zk/paddock/core/state"
	"github.com/paddock-zk/paddock/core/store"
)

// resumeFlags are those of the two commands that write a snapshot for a server to continue from.
type resumeFlags struct {
	commonFlags
	endSessions bool
}

func (f *resumeFlags) register(command *cobra.Command) {
	f.commonFlags.register(command)
	command.Flags().BoolVar(&f.endSessions, "end-sessions", false, "expire every session, and delete the ephemeral nodes")
}

func (f *resumeFlags) resumption(from source, view *inspect.View, s *state.State) (store.Resumption, error) {
	zxid, err := view.ResumeZxid(time.Now().UnixMilli())
	return store.Resumption{State: s, Zxid: zxid, EndSessions: f.endSessions, Format: from.format()}, err
}

type restoreFlags struct {
	resumeFlags
	at momentFlag
	to string
}

func newRestoreCommand() *cobra.Command {
	var flags restoreFlags
	command := &cobra.Command{
		Use:   "restore DIR --to NEWDIR",
		Short: "Write a new data directory from a past moment, or as a hot backup",
		Long: `Write a new data directory that holds the tree and the sessions as they were
at a past moment. With no --at it holds them as they are now: a hot backup.

Paddock and ZooKeeper both start with NEWDIR as their dataDir. Its zxids
continue from a later epoch, so clients that have seen later writes can connect.
` + readOnlyHelp + momentHelp + refusalHelp,
		Example: `  paddock restore /var/lib/zookeeper --to /backups/monday
  paddock restore /var/lib/zookeeper --at 0x1c3 --to /var/lib/zookeeper-restored`,
		Args: directories(1),
		RunE: runner(func(out *output, args []string) error { return restore(out, &flags, args[0]) }),
	}
	flags.register(command)
	command.Flags().Var(&flags.at, "at", "the tree as it was then, rather than now")
	command.Flags().StringVar(&flags.to, "to", "", "the `directory` to write, which must be new or empty")
	return command
}

func restore(out *output, flags *restoreFlags, path string) error {
	if flags.to == "" {
		return errors.New("add --to NEWDIR, the directory to write")
	}
	from, view, err := flags.open(out, path)
	if err != nil {
		return err
	}
	defer view.Close()
	if err := store.CheckEmpty(from.dir.Fs, flags.to); err != nil {
		return err
	}
	dataDir := filepath.Clean(flags.to)
	if filepath.Base(dataDir) == store.VersionDir {
		dataDir = filepath.Dir(dataDir)
	}
	s, err := stateAt(out, view, &flags.at)
	if err != nil {
		return err
	}
	resumption, err := flags.resumption(from, view, s)
	if err != nil {
		return err
	}
	kept := s.LastZxid
	out.progress.say("writing the snapshot")
	if err := view.Dir().Export(resumption, from.dir.Fs, dataDir); err != nil {
		return err
	}

	result := struct {
		DataDir string          `json:"dataDir"`
		Keeps   inspect.Summary `json:"keeps"`
		Resumes int64           `json:"resumes"`
	}{dataDir, inspect.Summarise(s), resumption.Zxid}
	result.Keeps.Zxid = kept
	if flags.json {
		return out.json(result)
	}
	out.line("Wrote %s: the tree at %s.", printable(dataDir), summaryText(result.Keeps))
	out.line("Its zxids continue from %#x. To serve it: paddock serve --data-dir %s", result.Resumes, shellWord(dataDir))
	return nil
}
