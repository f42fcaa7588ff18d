package online

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/paddock-zk/paddock/core/inspect"
	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/core/zpath"
	"github.com/paddock-zk/paddock/hosts/internal/client"
	"github.com/paddock-zk/paddock/hosts/internal/show"
)

const aclHelp = `

An ACL is entries of SCHEME:ID:PERMISSIONS with commas between them, such as
world:anyone:r,ip:10.0.0.0/8:rw. The permissions are create, delete, read, write
and admin, by first letter. auth::cdrwa stands for whoever you authenticate as.`

func (a *app) aclCommand() *cobra.Command {
	var recursive bool
	request := wire.Request{Op: wire.OpSetACL}
	command := &cobra.Command{
		Use:   "acl PATH [ACL]",
		Short: "Print or replace a node's ACL",
		Long:  "Print or replace a node's ACL. Only --json shows password hashes." + aclHelp,
		Example: `  paddock acl /app
  paddock acl -r /app auth::cdrwa,world:anyone:r --user alice`,
	}
	command.Flags().BoolVarP(&recursive, "recursive", "r", false, "also every node below it; from the root, /zookeeper is not changed")
	versionFlag(command, &request.Version, "aversion")
	command.MarkFlagsMutuallyExclusive("recursive", "version")
	return a.define(command, 1, 2, onNode(func(r *run) (err error) {
		if len(r.args) == 2 {
			list, err := parseACL(r.args[1])
			if err != nil {
				return err
			}
			request.ACL = encodeACL(list)
		}
		paths := []string{r.path}
		if recursive {
			paths, err = r.subtree()
			if err != nil {
				return err
			}
			slices.Sort(paths)
		}
		if request.ACL == nil {
			return r.printACLs(paths, recursive)
		}
		return r.setACLs(paths, request, recursive)
	}))
}

func (r *run) printACLs(paths []string, withPaths bool) error {
	pipeline := r.session.Pipeline(r.ctx)
	for _, path := range paths {
		pipeline.Send(wire.Request{Op: wire.OpGetACL}, path, func(reply client.Reply) error {
			if reply.Code == wire.NoNode && path != r.path {
				return nil
			}
			list, label := ACLFromWire(reply.ACL), ""
			if withPaths {
				label = monitor.Printable(path) + "  "
			}
			if reply.Err == nil {
				r.result(map[string]any{"path": path, "acl": list, "aversion": reply.Stat.Aversion}, "%s%s", label, show.ACL(list))
			}
			return reply.Err
		})
	}
	return pipeline.Wait()
}

func (r *run) setACLs(paths []string, request wire.Request, recursive bool) error {
	changed, pipeline := 0, r.session.Pipeline(r.ctx)
	for _, path := range slices.Backward(paths) {
		if r.path == zpath.Root && r.isReserved(path) {
			continue
		}
		pipeline.Send(request, path, func(reply client.Reply) error {
			switch {
			case reply.Code == wire.NoNode && path != r.path:
				return nil
			case reply.Err != nil:
				return reply.Err
			}
			changed++
			if recursive {
				return checkListed(path, &reply.Stat, paths)
			}
			return nil
		})
	}
	err := pipeline.Wait()
	if err == nil {
		r.result(map[string]any{"path": r.path, "changed": changed}, "")
	} else if changed > 0 {
		return fmt.Errorf("%w; stopped after changing %s", err, show.Count(changed, "node"))
	}
	return err
}

// checkListed fails for a node that has children, none of which is among the sorted paths.
func checkListed(path string, stat *wire.Stat, paths []string) error {
	i, _ := slices.BinarySearch(paths, client.Join(path, "\x00"))
	if stat.NumChildren > 0 && (i == len(paths) || !isWithin(paths[i], path)) {
		return fmt.Errorf("%s: its children are new, or were hidden by its ACL, and so keep their own; run this again", path)
	}
	return nil
}

// An id may hold colons and commas, as those of IPv6 and x509 do.
var aclEntry = regexp.MustCompile(`^([\w-]+):(?:(.*?):)??([` + show.PermLetters + `]*)(?:, *([\w-]+:.*))?$`)

// mergedEntry finds an id that has taken in the next entry, because the permissions are misspelt.
var mergedEntry = regexp.MustCompile(`, *[\w-]+:`)

// ParseACL reads an ACL as the commands take it, and encodes it for a request.
func ParseACL(text string) ([]byte, error) {
	list, err := parseACL(text)
	return encodeACL(list), err
}

func parseACL(text string) ([]inspect.ACL, error) {
	var list []inspect.ACL
	for rest := text; rest != "" || list == nil; {
		match := aclEntry.FindStringSubmatch(rest)
		if match == nil || (match[2] == "") != (match[1] == "auth") || mergedEntry.MatchString(match[2]) {
			return nil, errors.New("cannot read the ACL: write SCHEME:ID:PERMISSIONS, such as world:anyone:r or auth::cdrwa, with commas between entries")
		}
		entry := inspect.ACL{Scheme: match[1], ID: match[2]}
		for _, letter := range match[3] {
			entry.Perms |= show.Perms[strings.IndexRune(show.PermLetters, letter)]
		}
		if IsRedacted(entry) {
			return nil, fmt.Errorf("the x in %q stands for a hidden hash, and would match nobody: take the hash from --json, or write auth:: with --user", entry.ID)
		}
		list, rest = append(list, entry), match[4]
	}
	return list, nil
}

// IsRedacted reports whether an entry is as a server shows it to those without the admin permission.
func IsRedacted(entry inspect.ACL) bool {
	return entry.Scheme == "digest" && strings.HasSuffix(entry.ID, ":x")
}

func encodeACL(list []inspect.ACL) []byte {
	entries := make([]wire.ACL, len(list))
	for i, entry := range list {
		entries[i] = wire.ACL{Perms: entry.Perms, Scheme: entry.Scheme, ID: entry.ID}
	}
	return wire.AppendACLs(nil, entries)
}

// ACLFromWire gives entries the form that JSON shows.
func ACLFromWire(entries []wire.ACL) []inspect.ACL {
	list := make([]inspect.ACL, len(entries))
	for i, entry := range entries {
		list[i] = inspect.ACL{Scheme: entry.Scheme, ID: entry.ID, Perms: entry.Perms}
	}
	return list
}
