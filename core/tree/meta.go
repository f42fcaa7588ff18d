package tree

import (
	"math"

	"github.com/paddock-zk/paddock/core/wire"
)

// Meta is a node's metadata as snapshots store it. Clients see a wire.Stat, which is derived from it.
type Meta struct {
	Czxid, Mzxid, Pzxid int64
	Ctime, Mtime        int64
	Owner               Owner
	Version             int32
	Cversion            int32 // counts child creations only
	Aversion            int32
	NumChildren         int32 // not stored
}

func newMeta(owner Owner, at Stamp) Meta {
	return Meta{Czxid: at.Zxid, Mzxid: at.Zxid, Pzxid: at.Zxid, Ctime: at.Time, Mtime: at.Time, Owner: owner}
}

// childCreated never lowers the counter, since a fuzzy snapshot may have caught the parent in a later state.
func (m *Meta) childCreated(cversion int32, zxid int64) {
	if cversion > m.Cversion {
		m.Cversion, m.Pzxid = cversion, zxid
	}
}

func (m *Meta) childDeleted(zxid int64) { m.Pzxid = max(m.Pzxid, zxid) }

func (m *Meta) dataSet(version int32, at Stamp) {
	m.Version, m.Mzxid, m.Mtime = version, at.Zxid, at.Time
}

// NextVersion wraps around, and skips -1: a client that sent it back would match any version.
func NextVersion(version int32) int32 {
	if version+1 == wire.AnyVersion {
		return 0
	}
	return version + 1
}

// A Stamp is the zxid and wall time of the transaction that makes a change.
type Stamp struct{ Zxid, Time int64 }

// An Owner says what ends a node's life: nothing (zero), the end of a session
// (its id), the loss of its last child, or a time to live.
type Owner int64

const (
	// Container is the owner of a node that goes when its last child has.
	Container Owner = math.MinInt64
	// MaxTTL is the longest time to live, in milliseconds.
	MaxTTL = 1<<40 - 1

	ttlTag Owner = -1 << 56
)

// TTLOwner returns the owner of a node that lives ms milliseconds past its last change.
func TTLOwner(ms int64) Owner { return ttlTag | Owner(ms&MaxTTL) }

// TTL returns the time to live in milliseconds, if the node has one.
func (o Owner) TTL() (ms int64, ok bool) { return int64(o & MaxTTL), o&^MaxTTL == ttlTag }

// Reapable reports whether the node is a container or has a time to live.
func (o Owner) Reapable() bool {
	_, hasTTL := o.TTL()
	return hasTTL || o == Container
}

// Session returns the session of an ephemeral node, and 0 for any other.
func (o Owner) Session() int64 {
	if o.Reapable() {
		return 0
	}
	return int64(o)
}
