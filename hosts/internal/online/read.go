package online

import (
	"cmp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/paddock-zk/paddock/core/inspect"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/hosts/internal/client"
	"github.com/paddock-zk/paddock/hosts/internal/show"
)

func (a *app) getCommand() *cobra.Command {
	return a.define(&cobra.Command{
		Use:   "get PATH",
		Short: "Print a node's data",
		Long: `Print a node's data. A pipe or a file gets the exact bytes. On a terminal,
control characters and bytes that are not UTF-8 are escaped.

With --json it prints the node as export does.`,
		Example: `  paddock get /app/config
  paddock get /app/keystore > keystore.p12`,
	}, 1, 1, onNode((*run).get))
}

func (r *run) get() error {
	if r.json {
		pipeline := r.session.Pipeline(r.ctx)
		readNode(pipeline, r.path, func(node *inspect.Node, reply client.Reply) error {
			if reply.Err == nil {
				r.result(node, "")
			}
			return reply.Err
		})
		return pipeline.Wait()
	}
	reply := r.session.Do(r.ctx, wire.Request{Op: wire.OpGetData}, r.path)
	if reply.Err != nil {
		return reply.Err
	}
	data := string(reply.Data)
	if r.inShell || isTerminal(r.command.OutOrStdout()) {
		data = strings.TrimSuffix(escaped(data), "\n") + "\n"
	}
	_, err := r.out.WriteString(data)
	return err
}

// escaped keeps lines and tabs, so that a file of settings reads as one.
func escaped(data string) string {
	var text strings.Builder
	for data != "" {
		r, size := utf8.DecodeRuneInString(data)
		piece := data[:size]
		if r != '\n' && r != '\t' && (r == utf8.RuneError || !strconv.IsGraphic(r)) {
			piece = strings.Trim(strconv.QuoteToGraphic(piece), `"`)
		}
		text.WriteString(piece)
		data = data[size:]
	}
	return text.String()
}

// readNode asks for a node's data and ACL. The reply that it passes on is the first to fail, if either does.
func readNode(pipeline *client.Pipeline, path string, handle func(*inspect.Node, client.Reply) error) {
	var content client.Reply
	pipeline.Send(wire.Request{Op: wire.OpGetData}, path, func(reply client.Reply) error {
		content = reply
		return nil
	})
	pipeline.Send(wire.Request{Op: wire.OpGetACL}, path, func(reply client.Reply) error {
		node := &inspect.Node{Path: path, Data: content.Data, ACL: ACLFromWire(reply.ACL), Stat: content.Stat}
		return handle(node, client.Reply{Code: cmp.Or(content.Code, reply.Code), Err: cmp.Or(content.Err, reply.Err)})
	})
}

func (a *app) statCommand() *cobra.Command {
	return a.define(&cobra.Command{
		Use:   "stat PATH",
		Short: "Print a node's versions, times and owner",
		Example: `  paddock stat /app/leader
  paddock stat /app/config --json | jq .stat.version`,
	}, 1, 1, onNode((*run).stat))
}

func (r *run) stat() error {
	reply := r.session.Do(r.ctx, wire.Request{Op: wire.OpExists}, r.path)
	if s := &reply.Stat; reply.Err == nil {
		r.result(entry{r.path, s}, `czxid           %#x
mzxid           %#x
pzxid           %#x
ctime           %s
mtime           %s
version         %d
cversion        %d
aversion        %d
ephemeralOwner  %s
dataLength      %d
numChildren     %d`, s.Czxid, s.Mzxid, s.Pzxid, show.Time(s.Ctime), show.Time(s.Mtime), s.Version, s.Cversion, s.Aversion,
			show.Session(s.EphemeralOwner), s.DataLength, s.NumChildren)
	}
	return reply.Err
}
