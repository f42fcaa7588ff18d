package online

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"

	"github.com/paddock-zk/paddock/core/inspect"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/core/zpath"
	"github.com/paddock-zk/paddock/hosts/internal/client"
	"github.com/paddock-zk/paddock/hosts/internal/show"
)

func (a *app) importCommand() *cobra.Command {
	var job importJob
	command := &cobra.Command{
		Use:   "import [FILE]",
		Short: "Create the nodes of an export or a dump",
		Long: `Create the nodes that export or dump --json printed, from FILE or standard input.

All the input is checked, and compared with the server, before any write. A node
that exists and differs stops the import, unless --existing says otherwise.
Nothing is deleted. Ephemeral nodes and /zookeeper are left out. Each node gets
its data and ACL, and a new Stat. Missing parents are made empty, with the ACL of
the nodes below them. Counters for sequential names move past the imported names.`,
		Example: `  paddock import app.jsonl
  paddock import app.jsonl --existing overwrite --dry-run
  paddock dump /var/lib/zookeeper --at "1h ago" --path /app --json | paddock import --existing keep`,
	}
	set := command.Flags()
	set.StringVar(&job.existing, "existing", "fail", "the `rule` for a node that exists and differs: fail, keep or overwrite")
	set.StringVar(&job.sequence, "sequence", "auto", "the `rule` for moving sequence counters: auto (up to a million steps), force or skip")
	set.BoolVar(&job.noACL, "no-acl", false, "ignore the input's ACLs: new nodes are open to all")
	set.BoolVar(&job.DryRun, "dry-run", false, "check and count, but write nothing")
	a.define(command, 0, 1, func(r *run) error {
		job.run = r
		return job.perform()
	})
	command.ValidArgsFunction = nil // a file
	return command
}

// An importJob's exported fields are its result.
type importJob struct {
	*run     `json:"-"`
	existing string
	noACL    bool
	sequence string
	changes  []change
	advances map[string]int64 // by parent, the steps that its sequence counter must move
	written  int
	newACLs  []change // made last and children first, since one may lock the importer out

	Created       int   `json:"created"`
	Overwritten   int   `json:"overwritten"`
	Same          int   `json:"same"`
	Kept          int   `json:"kept"`
	Ephemeral     int   `json:"ephemeral"`
	Reserved      int   `json:"reserved"`
	SequenceSteps int64 `json:"sequenceSteps"`
	DryRun        bool  `json:"dryRun"`
}

type change struct {
	*record
	request wire.Request
}

func (j *importJob) perform() error {
	if !slices.Contains([]string{"fail", "keep", "overwrite"}, j.existing) {
		return fmt.Errorf("--existing is %q: make it fail, keep or overwrite", j.existing)
	}
	if !slices.Contains([]string{"auto", "force", "skip"}, j.sequence) {
		return fmt.Errorf("--sequence is %q: make it auto, force or skip", j.sequence)
	}
	records, err := j.read()
	if err == nil {
		j.session, err = j.remote.connect(j.ctx)
	}
	if err == nil {
		err = j.plan(records)
	}
	if err != nil {
		return fmt.Errorf("%w; nothing was written", err)
	}
	heading := "Dry run"
	if !j.DryRun {
		heading = "Imported"
		if err := j.write(); err != nil {
			return err
		}
	}
	j.result(j, "%s: %d created, %d overwritten, %d the same, %d kept. Left out: %d ephemeral, %d of /zookeeper.",
		heading, j.Created, j.Overwritten, j.Same, j.Kept, j.Ephemeral, j.Reserved)
	if j.SequenceSteps > 0 && !j.json {
		j.result(nil, "Sequence counters: %s in %s.", show.Count(int(j.SequenceSteps), "step"), show.Count(len(j.advances), "parent"))
	}
	return nil
}

func (j *importJob) read() ([]*record, error) {
	name := "-"
	if len(j.args) > 0 {
		name = j.args[0]
	} else if isTerminal(j.command.InOrStdin()) {
		return nil, errors.New("name a file, or pipe an export in")
	}
	input, err := j.open(name)
	if err != nil {
		return nil, err
	}
	defer input.Close() //nolint:errcheck // only read
	return readRecords(input)
}

func (j *importJob) plan(records []*record) error {
	var wanted []*record
	for _, c := range records {
		if j.noACL {
			c.acl = nil
		}
		switch {
		case j.isReserved(c.path) || c.path == zpath.Reserved || isWithin(c.path, zpath.Quota):
			j.Reserved++
		case c.ephemeral:
			j.Ephemeral++
		case slices.ContainsFunc(c.acl, IsRedacted):
			return c.withLine(fmt.Errorf("%s: its ACL lacks a password hash, and would lock that user out: export with the admin permission, or pass --no-acl", c.path))
		default:
			wanted = append(wanted, c)
		}
	}
	last, pipeline := lastSequential(records, wanted), j.session.Pipeline(j.ctx)
	for _, c := range withParents(wanted) {
		readNode(pipeline, c.path, func(present *inspect.Node, reply client.Reply) error { return c.withLine(j.compare(c, present, reply)) })
	}
	if err := pipeline.Wait(); err != nil || j.sequence == "skip" {
		return err
	}
	return j.planAdvances(last)
}

// compare plans what makes the server's node match the record.
func (j *importJob) compare(c *record, present *inspect.Node, reply client.Reply) error {
	sameData, sameACL := bytes.Equal(c.data, present.Data), c.acl == nil || slices.Equal(c.acl, present.ACL)
	isEphemeral := present.Stat.EphemeralOwner != 0
	switch {
	case reply.Code == wire.NoNode && c.conflict != nil:
		return fmt.Errorf("%s: this parent is missing, and would take the ACL of the nodes below it, but line %d has another: create it first, or add a line for it", c.path, c.conflict.line)
	case reply.Code == wire.NoNode:
		j.Created++
		j.changes = append(j.changes, change{c, wire.Request{Op: wire.OpCreate, Data: c.data, ACL: encodeACL(c.newACL())}})
	case reply.Err != nil && reply.Code != wire.NoAuth:
		return reply.Err
	case c.implied:
	case reply.Err == nil && sameData && sameACL && !isEphemeral:
		j.Same++
	case j.existing == "keep":
		j.Kept++
	case reply.Err != nil:
		return reply.Err
	case isEphemeral:
		return fmt.Errorf("%s: the node exists and is ephemeral, so it would not last: delete it, or pass --existing keep", c.path)
	case j.existing == "fail":
		return fmt.Errorf("%s: the node exists with other data or another ACL: pass --existing keep or --existing overwrite", c.path)
	default:
		j.Overwritten++
		if !sameData {
			j.changes = append(j.changes, change{c, wire.Request{Op: wire.OpSetData, Data: c.data, Version: present.Stat.Version}})
		}
		if !sameACL {
			j.newACLs = append(j.newACLs, change{c, wire.Request{Op: wire.OpSetACL, ACL: encodeACL(c.acl), Version: present.Stat.Aversion}})
		}
	}
	return nil
}

func (j *importJob) write() error {
	parents := newParents{run: j.run}
	err := j.apply(j.changes, &parents)
	if err == nil {
		err = j.advanceCounters()
	}
	if err == nil {
		slices.Reverse(j.newACLs)
		err = j.apply(j.newACLs, &parents)
	}
	return parents.finish(err)
}

func (j *importJob) apply(changes []change, parents *newParents) error {
	pipeline := j.session.Pipeline(j.ctx)
	var failure error
	for _, c := range changes {
		handle := func(reply client.Reply) error {
			switch {
			case reply.Err == nil:
				j.written++
			case reply.Code == wire.NoAuth && c.request.Op == wire.OpCreate:
				return c.withLine(fmt.Errorf("%w; its parent's ACL is in force, even if just imported, for all but the super user", reply.Err))
			}
			return c.withLine(reply.Err)
		}
		if need := j.permissionsUsedIn(c.path); !c.implied || surelyPermits(c.newACL(), need) {
			pipeline.Send(c.request, c.path, handle)
		} else if pipeline.Wait() == nil {
			failure = handle(parents.create(c.path, c.newACL(), need))
		}
		if failure != nil {
			break
		}
	}
	if err := cmp.Or(pipeline.Wait(), failure); err != nil {
		return fmt.Errorf("%w; stopped after %d of %s, and a second run continues", err, j.written, show.Count(len(j.changes)+len(j.newACLs), "write"))
	}
	return nil
}

func (j *importJob) permissionsUsedIn(parent string) wire.Perm {
	if j.advances[parent] > 0 {
		return wire.PermCreate | wire.PermDelete
	}
	return wire.PermCreate
}
