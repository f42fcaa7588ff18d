package txn

import "github.com/paddock-zk/paddock/core/wire"

// A marker takes up a zxid and changes nothing in the tree. To ZooKeeper it is a refused write, with the code OK.
// An ensemble logs markers for what all members must learn at one point of the log. The cxid says which kind each is:
// one of these or, if it is above 0, the answer to a handshake.
const (
	// MarkerPlain is a client's sync or, with no time, the first entry of a leader's term.
	MarkerPlain int32 = 0
	// MarkerLeaveJoint completes a change of the voters.
	MarkerLeaveJoint int32 = -2
	// MarkerAddLearner lets the Raft id in the Session field copy the log.
	MarkerAddLearner int32 = -3
	// MarkerPromoteLearner gives that Raft id the vote of its server's earlier one.
	MarkerPromoteLearner int32 = -4
)

// NewMarker returns a marker with the session, cxid, zxid and time of h.
func NewMarker(h Header) *Txn {
	h.Type = wire.OpError
	return &Txn{Header: h, Changes: []Change{{Type: wire.OpError}}}
}

// IsMarker reports whether t is a marker.
func (t *Txn) IsMarker() bool { return t.Type == wire.OpError && t.Failure() == wire.OK }

// ChangesMembership reports whether t is a reconfig, or a marker that changes Raft's configuration.
func (t *Txn) ChangesMembership() bool {
	return t.Type == wire.OpReconfig || (t.IsMarker() && t.Cxid <= MarkerLeaveJoint && t.Cxid >= MarkerPromoteLearner)
}

// ChangesMembership is Txn.ChangesMembership for a payload. It decodes only the few that may do so.
func ChangesMembership(payload []byte) bool {
	if h := PeekHeader(payload); h.Type != wire.OpReconfig && (h.Type != wire.OpError || h.Cxid >= 0) {
		return false
	}
	var t Txn
	return t.Decode(payload) == nil && t.ChangesMembership()
}
