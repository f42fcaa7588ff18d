package ensemble

import (
	"cmp"

	"github.com/paddock-zk/paddock/core/wire"
)

// A position is how far a history goes. ZooKeeper's elections and Raft's both
// prefer the greater, and unlike an index it means the same in every lineage.
type position struct {
	Epoch uint64 `json:"epoch"`
	Zxid  int64  `json:"zxid"`
}

func (p position) before(other position) bool {
	return cmp.Or(cmp.Compare(p.Epoch, other.Epoch), cmp.Compare(p.Zxid, other.Zxid)) < 0
}

func (p position) isEmpty() bool { return p == position{} }

// A status is what a member says of itself, at the head of every message.
type status struct {
	raftID, term, lead uint64
	cluster, lineage   uint64
	fileHash           uint64
	bootstrapHash      uint64 // see hashOfRaftIDs
	// stableVersion is that of the stableConfig on its disk.
	stableVersion int64
	committedZxid int64
	position      position
	flags         int32
}

const (
	flagJoined int32 = 1 << iota
	flagCommitted
	flagServing
	flagEmptyBase  // its lineage began with nothing
	flagInitialize // it has found an initialize file, and is no member
	flagLeaving
)

func (s *status) has(flag int32) bool { return s.flags&flag != 0 }

func (s *status) append(dst []byte) []byte {
	for _, v := range [...]uint64{s.raftID, s.term, s.lead, s.cluster, s.lineage, s.fileHash, s.bootstrapHash, s.position.Epoch} {
		dst = wire.AppendInt64(dst, int64(v))
	}
	for _, v := range [...]int64{s.position.Zxid, s.committedZxid, s.stableVersion} {
		dst = wire.AppendInt64(dst, v)
	}
	return wire.AppendInt32(dst, s.flags)
}

func decodeStatus(d *wire.Decoder) (s status) {
	for _, v := range [...]*uint64{&s.raftID, &s.term, &s.lead, &s.cluster, &s.lineage, &s.fileHash, &s.bootstrapHash, &s.position.Epoch} {
		*v = uint64(d.Int64())
	}
	s.position.Zxid, s.committedZxid, s.stableVersion, s.flags = d.Int64(), d.Int64(), d.Int64(), d.Int32()
	return s
}

func (m *Member) position() position {
	return position{Epoch: m.record.lastEpoch(), Zxid: m.log.zxidAt(m.log.last())}
}

func (m *Member) status() status {
	r := &m.record
	s := status{
		raftID: r.RaftID, term: m.raft.term, lead: m.raft.lead, cluster: m.cluster, lineage: r.Lineage, fileHash: m.fileHash,
		bootstrapHash: m.bootstrapHash, stableVersion: m.disk.saved.config.version, committedZxid: r.CommittedZxid, position: m.position(),
	}
	set := func(flag int32, isSet bool) {
		if isSet {
			s.flags |= flag
		}
	}
	set(flagJoined, r.Joined)
	set(flagCommitted, r.HasCommitted)
	set(flagServing, m.role.InQuorum())
	set(flagEmptyBase, r.Base.Zxid == 0)
	set(flagInitialize, m.initialize && !m.isMember())
	set(flagLeaving, m.leaving)
	return s
}

// announceChanges tells all peers at once of any change but the log's growth.
func (m *Member) announceChanges() {
	now := m.status()
	now.position, now.committedZxid = position{}, 0
	if now != m.announced {
		m.announced = now
		m.announce()
	}
}

func (m *Member) announce() {
	for _, id := range m.peerIDs() {
		m.send(id, kindStatus, nil)
	}
}
