package online

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"

	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/hosts/internal/client"
)

// maxDataBytes is far above what a server takes by default, and stops an endless input.
const maxDataBytes = 64 << 20

const dataHelp = `

The data is DATA, or the exact bytes of --file. Standard input gives it if DATA
is -, or is left out while standard input is a pipe or a file. Put -- before
DATA that starts with a dash.`

func dataFileFlag(command *cobra.Command) *string {
	return command.Flags().StringP("file", "f", "", "take the data from `file`")
}

func versionFlag(command *cobra.Command, version *int32, which string) {
	command.Flags().Int32Var(version, "version", wire.AnyVersion, "only if the node's "+which+" is `N`")
}

// data returns nil if none was given.
func (r *run) data(file string) ([]byte, error) {
	switch hasArgument := len(r.args) > 1; {
	case hasArgument && file != "":
		return nil, errors.New("there is both DATA and --file: drop one of the two")
	case hasArgument && (r.args[1] != "-" || r.command.ArgsLenAtDash() >= 0):
		return []byte(r.args[1]), nil
	case hasArgument, file == "" && r.hasPipedInput():
		file = "-"
	case file == "":
		return nil, nil
	}
	input, err := r.open(file)
	if err != nil {
		return nil, err
	}
	defer input.Close() //nolint:errcheck // only read
	data, err := io.ReadAll(io.LimitReader(input, maxDataBytes+1))
	if len(data) > maxDataBytes {
		return nil, fmt.Errorf("%s: the data is over %d MiB, far more than a node can hold", r.path, maxDataBytes>>20)
	}
	return data, errors.Wrap(err, "cannot read the data")
}

// hasPipedInput is false for a terminal, and for the /dev/null of a cron job.
func (r *run) hasPipedInput() bool {
	info, err := os.Stdin.Stat()
	return !r.inShell && err == nil && info.Mode()&fs.ModeCharDevice == 0
}

func (a *app) setCommand() *cobra.Command {
	request := wire.Request{Op: wire.OpSetData}
	command := &cobra.Command{
		Use:   "set PATH [DATA]",
		Short: "Replace a node's data",
		Long:  "Replace a node's data." + dataHelp,
		Example: `  paddock set /app/mode active
  paddock set /app/config --version 7 < config.json`,
	}
	file := dataFileFlag(command)
	versionFlag(command, &request.Version, "version")
	return a.define(command, 1, 2, onNode(func(r *run) (err error) {
		request.Data, err = r.data(*file)
		if err != nil {
			return err
		}
		// An empty pipe is more often a command that failed than a request to erase the data.
		if len(request.Data) == 0 && len(r.args) == 1 && *file == "" {
			return fmt.Errorf("%s: there is no data: give DATA, --file or standard input, or '' to empty the node", r.path)
		}
		reply := r.session.Do(r.ctx, request, r.path)
		if reply.Err == nil {
			r.result(entry{r.path, &reply.Stat}, "")
		}
		return reply.Err
	}))
}

type createFlags struct {
	parents, sequential, ephemeral, container bool
	ttl                                       time.Duration
	acl                                       string
}

func (a *app) createCommand() *cobra.Command {
	var flags createFlags
	command := &cobra.Command{
		Use:   "create PATH [DATA]",
		Short: "Create a node",
		Long:  "Create a node, and print its path." + dataHelp + aclHelp,
		Example: `  paddock create --server zk1:2181 /app value
  paddock create -p /app/db/url < url.txt
  paddock create --sequential /app/jobs/job- payload
  paddock create --user alice --acl auth::cdrwa /app/secret --file secret.txt`,
	}
	file, set := dataFileFlag(command), command.Flags()
	set.BoolVarP(&flags.parents, "parents", "p", false, "create missing parents, empty and with the same ACL")
	set.BoolVar(&flags.sequential, "sequential", false, "have the server append a counter to the name")
	set.BoolVarP(&flags.ephemeral, "ephemeral", "e", false, "end the node with the session; only in paddock shell")
	set.BoolVar(&flags.container, "container", false, "have the server delete the node once its last child is gone")
	set.DurationVar(&flags.ttl, "ttl", 0, "have the server delete the node once it is childless, and unchanged for this long")
	set.StringVar(&flags.acl, "acl", "world:anyone:cdrwa", "the node's `ACL`")
	command.MarkFlagsMutuallyExclusive("ephemeral", "container", "ttl")
	command.MarkFlagsMutuallyExclusive("sequential", "container")
	return a.define(command, 1, 2, onNode(func(r *run) error { return r.create(&flags, *file) }))
}

func (f *createFlags) request() wire.Request {
	request, sequential := wire.Request{Op: wire.OpCreate}, wire.ModePersistentSequential
	switch {
	case f.ephemeral:
		request.Mode, sequential = wire.ModeEphemeral, wire.ModeEphemeralSequential
	case f.container:
		request.Op, request.Mode = wire.OpCreateContainer, wire.ModeContainer
	case f.ttl != 0:
		request.Op, request.Mode, request.TTL, sequential = wire.OpCreateTTL, wire.ModeTTL, f.ttl.Milliseconds(), wire.ModeTTLSequential
	}
	if f.sequential {
		request.Mode = sequential
	}
	return request
}

func (r *run) create(flags *createFlags, file string) (err error) {
	switch {
	case flags.ephemeral && !r.inShell:
		return fmt.Errorf("%s: an ephemeral node would end with this command: create it in paddock shell", r.path)
	case r.command.Flags().Changed("ttl") && flags.ttl < time.Millisecond:
		return fmt.Errorf("--ttl is %v: make it 1ms or more", flags.ttl)
	}
	request, path := flags.request(), r.path
	list, err := parseACL(flags.acl)
	if err != nil {
		return err
	}
	request.ACL = encodeACL(list)
	request.Data, err = r.data(file)
	if err != nil {
		return err
	}
	if given := r.args[0]; flags.sequential && given[len(given)-1] == '/' {
		path = client.Join(path, "") // the counter is the whole name
	}
	reply := r.session.Do(r.ctx, request, path)
	if reply.Code == wire.NoNode && flags.parents {
		parents := newParents{run: r}
		defer func() { err = parents.finish(err) }()
		if err := parents.createAbove(path, list); err != nil {
			return err
		}
		reply = r.session.Do(r.ctx, request, path)
	}
	if reply.Code == wire.NoNode {
		return fmt.Errorf("%w; -p creates parents", reply.Err)
	}
	if reply.Err == nil {
		r.result(entry{Path: reply.Path}, "%s", monitor.Printable(reply.Path))
	}
	return reply.Err
}
