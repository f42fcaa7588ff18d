// Package monitor describes a running server, and prints that in the formats of ZooKeeper's four-letter words.
package monitor

import (
	"net/netip"
	"slices"

	"github.com/paddock-zk/paddock/core/wire"
)

const (
	// Release is Paddock's own version.
	Release = "0.2.0"
	// Version is the version that clients are told. They choose features by its leading digits.
	Version = "3.9.4-paddock-" + Release
	// FullVersion has the date that tools expect after the version.
	FullVersion = Version + ", built on 2026-12-31 00:00 UTC"

	// NotServing is the Mode of a member that has no quorum.
	NotServing = "looking"
	// ReadOnly is the Mode of one that serves reads all the same.
	ReadOnly = "read-only"
	// Leader is the Mode of an ensemble's leader.
	Leader = "leader"

	// DefaultTraceMask is what gtmk reports until stmk changes it.
	DefaultTraceMask = 306
)

// Parts chooses the costly parts of a Report.
type Parts uint8

// The parts.
const (
	DirSizes Parts = 1 << iota
	Connections
	Watches // implies Connections
	Sessions
	Digests
	Timings // and the host's figures
)

// A Report is a server's state at one moment.
type Report struct {
	Mode     string
	UptimeMs int64
	Zxid     int64
	Config   Config
	// Member is nil for a standalone server.
	Member *Member

	Traffic      Traffic
	ReplySizes   Summary
	Outstanding  int
	AuthFailures int64
	TraceMask    int64
	Trace        Trace
	Events       Events

	ConnectionCount, SessionCount, WatchCount    int
	NodeCount, EphemeralCount, CommittedLogCount int
	DataBytes                                    int64
	// KeyedSessionCount is how many open sessions have a password that ZooKeeper would refuse.
	KeyedSessionCount int

	SnapshotDirBytes, LogDirBytes int64
	Connections                   []Connection
	Sessions                      []Session
	Digests                       []Digest
	Timings                       []Timing
	// Host is nil unless the host has given its figures.
	Host *Host
}

// Events counts what has happened since the start.
type Events struct {
	Handshakes, Resumptions, Expiries int64
	// Elections counts the times that a member has lost its leader.
	Elections int64
}

// Member is a server's place in its ensemble.
type Member struct {
	ID, Term               int64
	LeaderID               int64 // -1 if there is none
	InitLimit, SyncLimit   int
	PeerPort, ElectionPort int
	Observer               bool
	Membership             string // as in /zookeeper/config
	Voters                 int
	// A leader counts the members that it can reach, and those of them that keep up with its log.
	Learners, SyncedFollowers, SyncedObservers int
	ObserverIDs                                []int64 // of the SyncedObservers
}

// Config is the settings that are safe to show.
type Config struct {
	SecureClientPort                         int // 0 if there is none
	ClientPort, TickMs, MaxConnsPerAddress   int
	MinSessionTimeoutMs, MaxSessionTimeoutMs int
	SnapshotDir, LogDir                      string
}

// PlainPort is ClientPort, with ZooKeeper's -1 for a server that has only the secure port.
func (c *Config) PlainPort() int {
	if c.ClientPort == 0 && c.SecureClientPort != 0 {
		return -1
	}
	return c.ClientPort
}

// Traffic counts frames, and times requests.
type Traffic struct {
	Received, Sent int64
	LatencyMs      Summary
}

// A Summary sums up a series of values.
type Summary struct{ Count, Total, Min, Max, Last int64 }

// Add takes in one more value.
func (s *Summary) Add(v int64) {
	if s.Count == 0 || v < s.Min {
		s.Min = v
	}
	s.Count, s.Total, s.Max, s.Last = s.Count+1, s.Total+v, max(s.Max, v), v
}

// Merge takes in a later series, which is not empty.
func (s *Summary) Merge(later Summary) {
	if s.Count == 0 || later.Min < s.Min {
		s.Min = later.Min
	}
	s.Count, s.Total, s.Max, s.Last = s.Count+later.Count, s.Total+later.Total, max(s.Max, later.Max), later.Last
}

// Mean returns the average, or 0 for no values.
func (s Summary) Mean() float64 { return float64(s.Total) / float64(max(s.Count, 1)) }

// A Connection is one client's socket.
type Connection struct {
	ID                          uint32
	Secure                      bool // set by the host, which does the TLS
	Peer                        netip.AddrPort
	Reading                     bool
	OpenedWallMs, ExpiresWallMs int64
	SessionID                   int64 // 0 before the handshake
	TimeoutMs                   int32
	Queued                      int
	Traffic                     Traffic
	Last                        LastReply
	DataWatches                 []string
}

// LastReply is the latest reply on a connection.
type LastReply struct {
	Op           wire.Op
	Cxid         int32
	Zxid, WallMs int64
}

// A Session is one that is open.
type Session struct {
	ID, ExpiresWallMs int64
	Ephemerals        []string
}

// A Digest is the tree's digest at one zxid.
type Digest struct{ Zxid, Digest int64 }

// A Metric is one line of mntr, named without its "zk_".
type Metric struct {
	Name  string
	Value any // a string, an integer or a float64
}

// Metrics returns the figures that mntr prints, under ZooKeeper's names.
func (r *Report) Metrics() []Metric {
	metrics := append(r.Gauges(), r.Counters()...)
	for _, timing := range r.AllTimings() {
		metrics = append(metrics, timing.metrics()...)
	}
	return metrics
}

// Counters returns the metrics that ZooKeeper declares as counters.
func (r *Report) Counters() []Metric {
	return []Metric{
		{"connection_request_count", r.Events.Handshakes},
		{"connection_revalidate_count", r.Events.Resumptions},
		{"stale_sessions_expired", r.Events.Expiries},
		{"looking_count", r.Events.Elections},
		{"response_bytes", r.ReplySizes.Total},
	}
}

// ReplySizesOrNone is ReplySizes, with ZooKeeper's -1 until there has been a reply.
func (r *Report) ReplySizesOrNone() Summary {
	if r.ReplySizes.Count == 0 {
		return Summary{Min: -1, Max: -1, Last: -1}
	}
	return r.ReplySizes
}

// Gauges returns the metrics that ZooKeeper declares as gauges, and two texts.
func (r *Report) Gauges() []Metric {
	latency, sizes := r.Traffic.LatencyMs, r.ReplySizesOrNone()
	return slices.Concat([]Metric{
		{"version", FullVersion},
		{"server_state", r.Mode},
		{"avg_latency", latency.Mean()},
		{"max_latency", latency.Max},
		{"min_latency", latency.Min},
		{"packets_received", r.Traffic.Received},
		{"packets_sent", r.Traffic.Sent},
		{"num_alive_connections", r.ConnectionCount},
		{"outstanding_requests", r.Outstanding},
		{"znode_count", r.NodeCount},
		{"watch_count", r.WatchCount},
		{"ephemerals_count", r.EphemeralCount},
		{"approximate_data_size", r.DataBytes},
		{"uptime", r.UptimeMs},
		{"global_sessions", r.SessionCount},
		{"local_sessions", 0},
		{"auth_failed_count", r.AuthFailures},
		{"last_client_response_size", sizes.Last},
		{"max_client_response_size", sizes.Max},
		{"min_client_response_size", sizes.Min},
		{"paddock_committed_log_count", r.CommittedLogCount},
		{"paddock_keyed_sessions", r.KeyedSessionCount},
	}, r.Host.metrics(), r.memberMetrics())
}

func (r *Report) memberMetrics() []Metric {
	m := r.Member
	if m == nil {
		return nil
	}
	metrics := []Metric{{"quorum_size", m.Voters}, {"paddock_raft_term", m.Term}}
	if m.LeaderID != m.ID {
		return append(metrics, Metric{"leader_id", m.LeaderID})
	}
	// ZooKeeper has renamed followers to learners; dashboards use both.
	return append(metrics, Metric{"followers", m.Learners}, Metric{"learners", m.Learners},
		Metric{"synced_followers", m.SyncedFollowers}, Metric{"synced_observers", m.SyncedObservers}, Metric{"pending_syncs", 0})
}
