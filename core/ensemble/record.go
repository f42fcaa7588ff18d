package ensemble

import (
	"cmp"

	"github.com/pkg/errors"

	"github.com/paddock-zk/paddock/core/roster"
	"github.com/paddock-zk/paddock/core/store"
)

// ZooKeeper's own files. Its elections go by them, so they are kept current.
const (
	currentEpochName  = store.CurrentEpochName
	acceptedEpochName = store.AcceptedEpochName
)

// A record is what a member keeps beside its log and snapshots.
type record struct {
	// RaftID is this directory's: see raftconfig.go.
	RaftID uint64 `json:"raftId"`
	Term   uint64 `json:"term"`
	Vote   uint64 `json:"vote"`
	// Joined is true once the directory has an ensemble's entry or snapshot. Until then its history is only a proposal.
	Joined bool `json:"joined"`
	// HasCommitted is true once the member has applied an entry. From then on it follows no other cluster. The key is format 1's.
	HasCommitted bool `json:"bound"`
	history
	// Installing is set while the directory is being replaced.
	Installing *installation `json:"installing,omitempty"`
	// Floor is only read, from format 1.
	Floor *position `json:"floor,omitempty"`
}

// A history ties Raft's indexes to the files. A member takes over its leader's along with a snapshot.
type history struct {
	// Lineage names the state at index 0. Indexes of different lineages cannot be compared.
	Lineage uint64   `json:"lineage"`
	Base    position `json:"base"`
	// Rewinds are the writes that were undone or lost before Base. Any member may come to lead, and must know them.
	Rewinds []store.Rewind `json:"rewinds,omitempty"`
	// Terms says where each term of the log starts. It may run ahead of the log on disk.
	Terms []termStart `json:"terms"`

	// CommittedZxid is applied at a start. No snapshot is later, and the membership is as of it.
	CommittedZxid int64         `json:"committedZxid"`
	Roster        roster.Roster `json:"roster"`
	// Outgoing is the previous roster, while a change needs a majority of both.
	Outgoing roster.Roster `json:"outgoing"`
	Raft     raftConfig    `json:"raft"`
}

// A stableConfig is the last membership whose change is complete.
type stableConfig struct {
	version int64
	voters  []uint64
}

func (h *history) stableConfig() stableConfig {
	if h.Raft.joint() {
		return stableConfig{h.Outgoing.Version, h.Raft.VotersOutgoing}
	}
	return stableConfig{h.Roster.Version, h.Raft.Voters}
}

func (r *record) encode() []byte { return store.EncodeMemberRecord(r) }

func writeRecord(dir store.Dir, encoded []byte) error {
	const mayHoldSecret = true
	return errors.Wrap(dir.WriteSmallFile(store.MemberFileName, encoded, mayHoldSecret), "cannot write the member's record")
}

// readRecord returns nil if there is none.
func readRecord(dir store.Dir) (*record, error) {
	var r record
	if found, err := dir.ReadMemberRecord(&r); !found {
		return nil, err
	}
	return &r, nil
}

const refillRemedy = store.RefillRemedy

// CheckSideFiles returns the error that Open would for an unreadable paddock.raft or epoch file. It only reads.
func CheckSideFiles(dir store.Dir) error {
	_, recordErr := readRecord(dir)
	_, acceptedErr := dir.ReadEpoch(acceptedEpochName)
	_, currentErr := dir.ReadEpoch(currentEpochName)
	return cmp.Or(recordErr, acceptedErr, currentErr)
}
