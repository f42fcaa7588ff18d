package replication

import "github.com/paddock-zk/paddock/core/monitor"

// A Role is what a server does for its clients.
type Role uint8

// The roles.
const (
	// NotServing has no clients. Each server begins so.
	NotServing Role = iota
	// Looking has lost its leader and kept its clients. Their reads are answered, and their writes wait.
	Looking
	// ReadOnly serves reads without a quorum, to clients that allow it.
	ReadOnly
	Alone
	Leading
	Following
	Observing
)

// String returns the name that monitoring shows.
func (r Role) String() string {
	return [...]string{monitor.NotServing, monitor.NotServing, monitor.ReadOnly, "standalone", monitor.Leader, "follower", "observer"}[r]
}

// InQuorum reports whether the server is an ensemble's leader, or in touch with it.
func (r Role) InQuorum() bool { return r >= Leading }

// ServesEnsemble reports whether the server's clients have sessions that an ensemble's leader can expire.
// They keep their connections through any change among these roles.
func (r Role) ServesEnsemble() bool { return r == Looking || r.InQuorum() }
