package admin

import (
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/paddock-zk/paddock/core/monitor"
)

// notServing is matched by health checks.
const notServing = "This ZooKeeper instance is not currently serving requests"

// An object is an answer, or part of one. A command that has written its own response returns nil.
type object = map[string]any

type command struct {
	names string // the first is the primary one
	parts monitor.Parts
	run   func(*call) object
	// anyTime is true of those that a member answers even while it serves no clients.
	anyTime bool
}

func (c *command) primaryName() string { return strings.Fields(c.names)[0] }

var commands = []command{
	{names: "configuration conf config", run: configuration},
	{names: "connection_stat_reset crst", run: controls(monitor.Command{ResetConnections: true})},
	{names: "connections cons", parts: monitor.Connections, run: connections},
	{names: "dirs", parts: monitor.DirSizes, run: dirs},
	{names: "dump", parts: monitor.Sessions, run: dump},
	{names: "environment env envi", run: environment, anyTime: true},
	{names: "get_trace_mask gtmk", run: getTraceMask, anyTime: true},
	{names: "hash", parts: monitor.Digests, run: digests},
	{names: "initial_configuration icfg", run: initialConfiguration},
	{names: "is_read_only isro", run: isReadOnly},
	{names: "last_snapshot lsnp", run: lastSnapshot},
	{names: "leader lead", run: leader},
	{names: "monitor mntr", parts: monitor.Timings | monitor.Namespaces, run: metrics, anyTime: true},
	{names: "observer_connection_stat_reset orst", run: controls(monitor.Command{})}, // no such figures are kept
	{names: "observers obsr", run: observers},
	{names: "restore rest", run: restore, anyTime: true},
	{names: "ruok", run: controls(monitor.Command{})},
	{names: "server_stats srvr", parts: monitor.DirSizes | monitor.Timings, run: serverStats},
	{names: "set_trace_mask stmk", run: setTraceMask, anyTime: true},
	{names: "snapshot snap", run: takeSnapshot},
	{names: "stat_reset srst", run: controls(monitor.Command{ResetStats: true})},
	{names: "stats stat", parts: monitor.DirSizes | monitor.Timings | monitor.Connections, run: stats},
	{names: "system_properties sysp", run: systemProperties, anyTime: true},
	{names: "trace", run: trace, anyTime: true},
	{names: "voting_view", run: votingView},
	{names: "watch_summary wchs", parts: monitor.Watches, run: watchSummary},
	{names: "watches wchc", parts: monitor.Watches, run: watches},
	{names: "watches_by_path wchp", parts: monitor.Watches, run: watchesByPath},
	{names: "zabstate", run: zabState, anyTime: true},
}

// A call is one request for a command.
type call struct {
	*Server
	node    Node
	report  *monitor.Report
	request *http.Request
	writer  http.ResponseWriter
	status  int
}

// fail returns the answer for an error. ZooKeeper gives most of them the status 200.
func (c *call) fail(status int, format string, args ...any) object {
	c.status = status
	return object{"error": fmt.Sprintf(format, args...)}
}

func controls(command monitor.Command) func(*call) object {
	return func(c *call) object { return c.control(command, object{}) }
}

// control returns answer if the order is carried out, and else why not.
func (c *call) control(command monitor.Command, answer object) object {
	if c.node.Control(command) != monitor.Done {
		return c.fail(http.StatusOK, notServing)
	}
	return answer
}

func (s *Server) routeCommand(w http.ResponseWriter, r *http.Request) {
	rest, found := strings.CutPrefix(r.URL.Path, s.options.CommandURL)
	switch {
	case !found || (rest != "" && rest[0] != '/'):
		http.Error(w, "not found: try "+s.options.CommandURL+"/, /metrics, /live or /ready", http.StatusNotFound)
	case r.Method != http.MethodGet && r.Method != http.MethodHead && r.Method != http.MethodPost:
		w.Header().Set("Allow", "GET, HEAD, POST")
		http.Error(w, "use GET or POST", http.StatusMethodNotAllowed)
	case len(rest) <= 1:
		s.listCommands(w)
	default:
		c := &call{Server: s, request: r, writer: w, status: http.StatusOK}
		c.answer(c.run(rest[1:]))
	}
}

func (s *Server) listCommands(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	for _, command := range commands {
		fmt.Fprintf(w, "<a href=\"%s/%s\">%[2]s</a>\n<br/>\n", html.EscapeString(s.options.CommandURL), command.primaryName())
	}
}

func (c *call) run(name string) (answeredAs string, answer object) {
	i := slices.IndexFunc(commands, func(c command) bool { return slices.Contains(strings.Fields(c.names), name) })
	if i < 0 {
		return name, c.fail(http.StatusOK, "Unknown command: %s", name)
	}
	command := &commands[i]
	c.report = c.Server.report(command.parts)
	if c.report == nil || (c.report.Mode == monitor.NotServing && !command.anyTime) {
		if command.primaryName() == "snapshot" || command.primaryName() == "restore" {
			return name, c.fail(http.StatusServiceUnavailable, notServing) // or a script would keep this text as its backup
		}
		return name, c.fail(http.StatusOK, notServing)
	}
	c.node = *c.Server.node.Load()
	return command.primaryName(), command.run(c)
}

func (c *call) answer(name string, answer object) {
	if answer == nil {
		return
	}
	answer["command"] = name
	if _, failed := answer["error"]; !failed {
		answer["error"] = nil
	}
	c.extendDeadlines()
	c.writer.Header().Set("Content-Type", "application/json")
	c.writer.WriteHeader(c.status)
	_, _ = c.writer.Write(spacedJSON(answer)) // a client that has left needs no answer
}

var keyAtLineStart = regexp.MustCompile(`(?m)^( *"(?:[^"\\]|\\.)*"):`)

// spacedJSON puts ZooKeeper's space before each key's colon, since health checks grep for `"error" : null`.
func spacedJSON(answer object) []byte {
	text, _ := json.MarshalIndent(answer, "", "  ") // answers hold only plain, finite values
	return append(keyAtLineStart.ReplaceAll(text, []byte("$1 :")), '\n')
}
