package online

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/roster"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/core/zpath"
	"github.com/paddock-zk/paddock/hosts/internal/client"
)

func (a *app) statusCommand() *cobra.Command {
	command := a.define(&cobra.Command{
		Use:   "status",
		Short: "Show each member's role and lag",
		Long: `Show each member's role, and its lag in transactions behind the leader.

It asks the servers of --server, and the members whose client address is in
/zookeeper/config. Exits with 3 if some do not serve, and with 1 if none does.`,
		Example: `  paddock status --server zk1:2181
  paddock status --server zk1:2181,zk2:2181,zk3:2181 --json`,
	}, 0, 0, (*run).status)
	command.ValidArgsFunction = cobra.NoFileCompletions
	return command
}

// A member is a server, with its answer to srvr.
type member struct {
	Server      string    `json:"server"`
	ID          roster.ID `json:"id,omitempty"`
	Role        string    `json:"role"`
	Zxid        int64     `json:"zxid"`
	Lag         *int64    `json:"lag"` // nil without a leader of the same epoch
	Nodes       int64     `json:"nodes"`
	Connections int64     `json:"connections"`
	Version     string    `json:"version"`
	// KeyedSessions is nil if the server does not answer mntr, or is a ZooKeeper.
	KeyedSessions *int64 `json:"keyedSessions,omitempty"`
	// DigestsMatched and LagMs are nil unless the server observes ZooKeeper.
	DigestsMatched *int64 `json:"digestsMatched,omitempty"`
	LagMs          *int64 `json:"lagMs,omitempty"`
	Problem        string `json:"problem,omitempty"`
	reached        string // the address behind the name, or else the name
}

func (r *run) status() error {
	options, err := r.remote.options()
	if err != nil {
		return err
	}
	options.Chroot = ""
	var config client.Reply
	// Without a quorum there is no session, and srvr is then most useful.
	session, err := client.Dial(r.ctx, options)
	if err == nil {
		defer session.Close() // only afterwards, since that is a write, which would show as lag
		config = session.Do(r.ctx, wire.Request{Op: wire.OpGetData}, zpath.Config)
	}
	members, note := askMembers(r.ctx, options, config.Data, cmp.Or(err, config.Err))
	var asking sync.WaitGroup
	for _, m := range members {
		if m.Problem == "" {
			asking.Go(func() {
				answer, _, _ := options.Ask(r.ctx, m.Server, "mntr") // without an answer the value is nil
				m.KeyedSessions = mntrValue(answer, "zk_paddock_keyed_sessions")
				m.DigestsMatched, m.LagMs = mntrValue(answer, "zk_paddock_observer_digests_matched"), mntrValue(answer, "zk_paddock_observer_lag_ms")
			})
		}
	}
	asking.Wait()
	r.printMembers(members)
	if note != "" {
		r.note("%s", note)
	}
	return statusError(members)
}

// askMembers sends srvr to the servers of options, and to those that config lists. The note says if there may be others.
func askMembers(ctx context.Context, options client.Options, config []byte, configErr error) (members []*member, note string) {
	listed := parseMembers(config)
	for _, server := range listed {
		if address := clientAddress(server); address != "" && options.TLS == nil { // the ports listed are not those for TLS
			members = append(members, &member{Server: address, ID: server.ID})
		}
	}
	for _, server := range options.Servers {
		members = append(members, &member{Server: server})
	}
	var asking sync.WaitGroup
	for _, m := range members {
		asking.Go(func() {
			answer, reached, err := options.Ask(ctx, m.Server, "srvr")
			m.reached = cmp.Or(reached, m.Server)
			m.read(answer, err)
		})
	}
	asking.Wait()
	members = distinct(members)
	measureLag(members)
	isMember := func(m *member) bool { return m.Role != "standalone" && m.Role != "unreachable" }
	switch {
	case len(members) < len(listed):
		note = fmt.Sprintf("the ensemble has %d members, but does not list an address to ask each at: name them all in --server", len(listed))
	case len(listed) == 0 && slices.ContainsFunc(members, isMember):
		note = fmt.Sprintf("could not learn of other members (%v): name them all in --server", cmp.Or(configErr, errors.New(zpath.Config+" lists none")))
	}
	return members, note
}

func parseMembers(config []byte) (servers []roster.Server) {
	for line := range strings.Lines(string(config)) {
		if server, err := roster.ParseServer(strings.TrimSpace(line)); err == nil {
			servers = append(servers, server)
		}
	}
	return servers
}

// clientAddress puts the member's host in place of "every interface".
func clientAddress(server roster.Server) string {
	if host, port, err := net.SplitHostPort(server.ClientAddr); err == nil && net.ParseIP(host).IsUnspecified() {
		return net.JoinHostPort(server.Host, port)
	}
	return server.ClientAddr
}

func (m *member) read(answer string, err error) {
	fields := map[string]string{}
	for line := range strings.Lines(answer) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), ": ")
		fields[key] = value
	}
	m.Role = fields["Mode"]
	switch {
	case m.Role == "" && err != nil:
		m.Role, m.Problem = "unreachable", err.Error()
	case m.Role == "":
		first, _, _ := strings.Cut(answer, "\n")
		m.Role, m.Problem = "not serving", cmp.Or(first, "it closed the connection without an answer")
	case m.Role == "read-only":
		m.Problem = "it has no quorum"
	}
	m.Version, _, _ = strings.Cut(fields["Zookeeper version"], ",")
	for key, number := range map[string]*int64{"Zxid": &m.Zxid, "Node count": &m.Nodes, "Connections": &m.Connections} {
		*number, _ = strconv.ParseInt(fields[key], 0, 64) // 0 if it is missing
	}
}

// mntrValue returns a number from the answer to mntr, or nil.
func mntrValue(answer, name string) *int64 {
	for line := range strings.Lines(answer) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "\t")
		if number, err := strconv.ParseInt(value, 10, 64); key == name && err == nil {
			return &number
		}
	}
	return nil
}

func distinct(members []*member) []*member {
	seen := map[string]bool{}
	return slices.DeleteFunc(members, func(m *member) bool {
		repeated := seen[m.reached]
		seen[m.reached] = true
		return repeated
	})
}

func measureLag(members []*member) {
	for _, leader := range members {
		for _, m := range members {
			if leader.Role == "leader" && m.Problem == "" && m.Role != "standalone" && m.Zxid>>32 == leader.Zxid>>32 {
				m.Lag = new(max(leader.Zxid-m.Zxid, 0)) // one that was asked a moment later can be ahead
			}
		}
	}
}

func (r *run) printMembers(members []*member) {
	table := tabwriter.NewWriter(r.out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "SERVER\tID\tROLE\tZXID\tLAG\tNODES\tCONNECTIONS\tVERSION\tKEYED")
	for _, m := range members {
		r.result(m, "")
		id, lag, keyed := "-", "-", "-"
		if m.ID != 0 {
			id = fmt.Sprint(m.ID)
		}
		if m.Lag != nil {
			lag = fmt.Sprint(*m.Lag)
		}
		if m.KeyedSessions != nil {
			keyed = fmt.Sprint(*m.KeyedSessions)
		}
		figures := "-\t-\t-\t-\t-"
		if m.Version != "" {
			figures = fmt.Sprintf("%#x\t%s\t%d\t%d\t%s", m.Zxid, lag, m.Nodes, m.Connections, monitor.Printable(m.Version))
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", monitor.Printable(m.Server), id, monitor.Printable(m.Role), figures, keyed)
	}
	if !r.json {
		_ = table.Flush() // out keeps the failure
		for _, m := range members {
			if m.DigestsMatched != nil && m.LagMs != nil {
				fmt.Fprintf(r.out, "%s observes ZooKeeper: %d digests have matched, and it is %d ms behind\n", monitor.Printable(m.Server), *m.DigestsMatched, *m.LagMs)
			}
		}
	}
}

func statusError(members []*member) error {
	var problems []string
	for _, m := range members {
		if m.Problem != "" {
			problems = append(problems, m.Server+": "+monitor.Printable(m.Problem))
		}
	}
	switch len(problems) {
	case 0:
		return nil
	case len(members):
		return fmt.Errorf("no server is serving: %s", strings.Join(problems, "; "))
	}
	return findingError(strings.Join(problems, "; "))
}
