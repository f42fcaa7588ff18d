// Package monitor describes a running server, and prints that in the formats of ZooKeeper's four-letter words.
package monitor

import (
	"net/netip"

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
	Timings // and the series, and the host's figures
	Namespaces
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
	Series                        []Series
	Namespaces                    []Namespace
	// Host is nil unless the host has given its figures.
	Host *Host
}

// Events counts what has happened since the start.
type Events struct {
	Handshakes, Resumptions, Expiries int64
	// Elections counts the times that a member has lost its leader.
	Elections int64
	// A connection is rejected by a limit on their number, dropped by its client, and silent if no handshake comes in time.
	RejectedConnections, DroppedConnections, SilentConnections int64
	LargeRequests, WrongEnsembles                              int64
	ReceivedBytes, WatchBytes                                  int64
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
	// NonVotingFollowers are the participants that take the log and have no vote yet, as while they are refilled.
	NonVotingFollowers int
	Lags               []Lag
	LeaderUptimeMs     int64
	Replication
	// Observation is nil unless the leader is a ZooKeeper.
	Observation *Observation `json:",omitempty"`
}

// Replication counts a member's part in ordering the writes, since its start.
type Replication struct {
	// While it led:
	ProposalSizes                        Summary
	Commits, SyncsByLog, SyncsBySnapshot int64
	// While it did not:
	ProposalsReceived, CommitsReceived int64
}

// A Lag is how many committed transactions a follower or an observer has yet to store.
type Lag struct{ ID, Transactions int64 }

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
