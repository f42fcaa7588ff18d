package monitor

import (
	"net/netip"
	"strings"
)

// A Command is what an operator, or the host, asks of a running engine. Each part is optional.
type Command struct {
	// Login, if set, must have every permission on the root, or nothing is done.
	Login *Login

	ResetStats, ResetConnections bool
	TraceMask                    *int64
	Trace                        *Trace
	// SnapshotReaching asks for a snapshot that holds this zxid. Repeat the command until its Result is not Pending.
	SnapshotReaching *int64
	// Host is what mntr is to print.
	Host *Host
}

// A Login is who gives a Command.
type Login struct {
	Peer        netip.Addr
	Scheme      string
	Credentials []byte
	// SASLUser, unless empty, is a user whom the host has authenticated. Scheme and Credentials are then not read.
	SASLUser string
}

// A Result is what became of a Command.
type Result int32

// The results.
const (
	Stopped Result = iota // the engine is no longer running
	Done
	Pending
	NotAuthenticated
	NotAuthorized
)

// A Trace chooses the requests to log.
type Trace struct {
	On bool
	// Path, unless empty, keeps only the requests that name that node or one below it.
	Path string
	// SessionID, unless 0, keeps only that session's requests.
	SessionID int64
}

// Covers reports whether path is the trace's node, or below it.
func (t *Trace) Covers(path string) bool {
	rest, found := strings.CutPrefix(path, strings.TrimSuffix(t.Path, "/"))
	return found && (rest == "" || rest[0] == '/')
}

// Host is what only the host can measure.
type Host struct {
	// OpenFiles and MaxFiles count the process's descriptors. They are 0 where the system does not tell.
	OpenFiles, MaxFiles int64
	Syncs, Loads        Timing
	SlowSyncs           int64
	// TLSHandshakes counts those with clients that are under way.
	TLSHandshakes, FailedTLSHandshakes int64
	Certificates                       []Certificate
}

// A Certificate is what one kind of port presents.
type Certificate struct {
	Port          string
	ExpiresWallMs int64
}
