package ensemble

import (
	"time"

	"github.com/paddock-zk/paddock/core/roster"
)

// Config is what a member needs beyond the settings of a standalone server.
type Config struct {
	ID roster.ID
	// Roster is the membership in the member's own config file. It gives the first membership
	// and the peers' addresses. After that the membership is the one in the log.
	Roster roster.Roster
	// SyncLimit is how many ticks of silence, at most, make members give up on one another.
	SyncLimit int
	// InitLimit is how many ticks the transfer of a snapshot may stand still.
	InitLimit int
	// ReadOnlyMode serves reads, to clients that allow it, while there is no quorum.
	ReadOnlyMode bool
	// AllowLoneVoter lets a reconfig leave one voter. It is ZooKeeper's standaloneEnabled=false.
	AllowLoneVoter bool
	// Network and Timer are required.
	Network Network
	Timer   Timer
}

// A Timer is for waits that are shorter than a sync, and so too short for core.Time.
// Its methods are called under the engine's lock.
type Timer interface {
	// Elapsed reads a clock that never goes back.
	Elapsed() time.Duration
	// WakeAfter asks for a call of the engine's Drain, at the latest soon after that time. After an earlier call the member asks again.
	WakeAfter(wait time.Duration)
}

// A Network carries messages between members. Its methods are called under the
// engine's lock, so they must not block or call the Member. Messages may be lost,
// repeated or reordered.
// None may be delivered that was sent before the receiver was opened.
type Network interface {
	// Send queues a message of up to MaxMessageBytes. It must copy what it keeps.
	Send(to roster.ID, message []byte)
	// SetPeers names the servers to keep links to, which may include this member,
	// and gives the ensemble's present membership. Links that others open are used too.
	SetPeers(peers []roster.Server, membership roster.Roster)
}

// MaxMessageBytes returns the size of the largest message, given jute.maxbuffer.
func MaxMessageBytes(maxFrameBytes int) int { return 8<<20 + 4*maxFrameBytes }
