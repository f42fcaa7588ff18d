package monitor

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

type word struct {
	parts Parts
	print func(*printer, *Report)
	// byDefault is true of the words that show no path, session id or secret, and change nothing.
	byDefault bool
	// anyTime is true of the words that a member answers even while it serves nobody.
	anyTime bool
}

var words = map[string]word{
	"ruok": {print: says("imok"), byDefault: true, anyTime: true},
	"isro": {print: printAccess, byDefault: true, anyTime: true},
	"srvr": {print: printServer, byDefault: true},
	"mntr": {parts: Timings, print: printMetrics, byDefault: true},
	"envi": {print: printEnvironment, byDefault: true, anyTime: true},
	"conf": {parts: DirSizes, print: printConfig, byDefault: true},
	"dirs": {parts: DirSizes, print: printDirs},
	"stat": {parts: Connections, print: printServer},
	"cons": {parts: Connections, print: printConnections},
	"dump": {parts: Connections | Sessions, print: printDump},
	"wchs": {parts: Watches, print: printWatchSummary},
	"wchc": {parts: Watches, print: printWatchesBySession},
	"wchp": {parts: Watches, print: printWatchesByPath},
	"hash": {parts: Digests, print: printDigests},
	"gtmk": {print: printTraceMask, anyTime: true},
	"stmk": {print: printTraceMask, anyTime: true},
	"srst": {print: says("Server stats reset.\n")},
	"crst": {print: says("Connection stats reset.\n")},
}

// IsWord reports whether name is a four-letter word.
func IsWord(name string) bool {
	_, ok := words[name]
	return ok
}

// Allows reports whether a whitelist lets a word through. Nil is the default list.
func Allows(whitelist []string, name string) bool {
	if whitelist == nil {
		return words[name].byDefault
	}
	return name == "srvr" || slices.Contains(whitelist, name) || slices.Contains(whitelist, "*")
}

// AllowIsro returns the whitelist for read-only mode, whose clients send isro to find a server that takes writes.
func AllowIsro(whitelist []string) []string {
	if Allows(whitelist, "isro") {
		return whitelist
	}
	return append(slices.Clip(whitelist), "isro")
}

// DefaultWordsAnd returns the default whitelist with one more word.
func DefaultWordsAnd(name string) []string {
	return append(slices.DeleteFunc(slices.Sorted(maps.Keys(words)), func(word string) bool { return !words[word].byDefault }), name)
}

// PartsFor returns what a word needs in its Report. Namespaces are names of nodes, so only a whitelist lets mntr show them.
func PartsFor(whitelist []string, name string) Parts {
	if name == "mntr" && whitelist != nil {
		return words[name].parts | Namespaces
	}
	return words[name].parts
}

// AppendAnswer appends a word's output.
func AppendAnswer(dst []byte, name string, r *Report) []byte {
	p := printer{dst}
	if w := words[name]; r.Mode != NotServing || w.anyTime {
		w.print(&p, r)
	} else {
		p.line("This ZooKeeper instance is not currently serving requests") // health checks match on this too
	}
	return p.text
}

// AppendRefusal appends the output for a word that is not allowed. Health checks match on its wording.
func AppendRefusal(dst []byte, name string) []byte {
	return fmt.Appendf(dst, "%s is not executed because it is not in the whitelist.\n", name)
}

type printer struct{ text []byte }

func (p *printer) line(format string, args ...any) {
	p.text = append(fmt.Appendf(p.text, format, args...), '\n')
}

func says(text string) func(*printer, *Report) {
	return func(p *printer, _ *Report) { p.text = append(p.text, text...) }
}

func printAccess(p *printer, r *Report) {
	says(cmp.Or(map[string]string{NotServing: "null", ReadOnly: "ro"}[r.Mode], "rw"))(p, r)
}

func printServer(p *printer, r *Report) {
	p.line("Zookeeper version: %s", FullVersion)
	if r.Mode == ReadOnly {
		p.line("READ-ONLY mode; serving only read-only clients")
	}
	if r.Connections != nil {
		p.line("Clients:")
		for i := range r.Connections {
			p.line("%s)", connectionBrief(&r.Connections[i]))
		}
		p.line("")
	}
	latency := r.Traffic.LatencyMs
	p.line("Latency min/avg/max: %d/%s/%d", latency.Min, decimal(latency.Mean()), latency.Max)
	p.line("Received: %d\nSent: %d", r.Traffic.Received, r.Traffic.Sent)
	p.line("Connections: %d\nOutstanding: %d", r.ConnectionCount, r.Outstanding)
	p.line("Zxid: %#x\nMode: %s\nNode count: %d", r.Zxid, r.Mode, r.NodeCount)
}

func printMetrics(p *printer, r *Report) {
	for _, metric := range r.Metrics() {
		if v, ok := metric.Value.(float64); ok {
			metric.Value = decimal(v)
		}
		p.line("zk_%s\t%v", metric.Name, metric.Value)
	}
}

func printEnvironment(p *printer, _ *Report) {
	p.line("Environment:\nzookeeper.version=%s\nos.name=%s\nos.arch=%s", FullVersion, runtime.GOOS, runtime.GOARCH)
}

func printConfig(p *printer, r *Report) {
	c := &r.Config
	p.line("clientPort=%d\nsecureClientPort=%d", c.PlainPort(), cmp.Or(c.SecureClientPort, -1))
	p.line("dataDir=%s\ndataDirSize=%d", Printable(c.SnapshotDir), r.SnapshotDirBytes)
	p.line("dataLogDir=%s\ndataLogSize=%d", Printable(c.LogDir), r.LogDirBytes)
	p.line("tickTime=%d\nmaxClientCnxns=%d", c.TickMs, c.MaxConnsPerAddress)
	p.line("minSessionTimeout=%d\nmaxSessionTimeout=%d", c.MinSessionTimeoutMs, c.MaxSessionTimeoutMs)
	m := cmp.Or(r.Member, &Member{})
	p.line("clientPortListenBacklog=-1\nserverId=%d", m.ID)
	if r.Member != nil {
		p.line("initLimit=%d\nsyncLimit=%d\nelectionAlg=3", m.InitLimit, m.SyncLimit)
		p.line("electionPort=%d\nquorumPort=%d", m.ElectionPort, m.PeerPort)
		p.line("peerType=%d\nmembership: ", map[bool]int{true: 1}[m.Observer])
		p.text = append(p.text, m.Membership...)
	}
}

func printDirs(p *printer, r *Report) {
	p.line("datadir_size: %d\nlogdir_size: %d", r.SnapshotDirBytes, r.LogDirBytes)
}

func printDigests(p *printer, r *Report) {
	for _, d := range r.Digests {
		p.line("%x: %d", d.Zxid, d.Digest)
	}
}

func printTraceMask(p *printer, r *Report) { p.text = strconv.AppendInt(p.text, r.TraceMask, 10) }

// decimal prints up to four places, and at least one.
func decimal(v float64) string {
	v = math.Round(v*1e4) / 1e4
	if v == math.Trunc(v) {
		return strconv.FormatFloat(v, 'f', 1, 64)
	}
	return strconv.FormatFloat(v, 'f', -1, 64)
}

// Printable quotes text that could otherwise break a line or steer a terminal.
func Printable(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsGraphic(r) }) {
		return text
	}
	return strconv.QuoteToGraphic(text)
}
