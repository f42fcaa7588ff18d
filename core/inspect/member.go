package inspect

import (
	"github.com/paddock-zk/paddock/core/store"
	"github.com/paddock-zk/paddock/core/txn"
)

// MarkerType is the Type of an Entry that changes nothing. An ensemble
// logs one for each new leader, for each sync, and for each step of a change of membership.
const MarkerType = "marker"

// isTimed is false of a new leader's marker, which each member makes for itself.
func isTimed(t *txn.Txn) bool { return t.Time != 0 || !t.IsMarker() }

// A Doubt is the unconfirmed end of a member's log, which its ensemble may not have committed. Every answer includes it.
type Doubt struct {
	// After is the last zxid known to be committed. It is 0 if no record says, as in ZooKeeper's directories.
	After int64 `json:"after"`
	// Through is the last zxid in the log.
	Through int64 `json:"through"`
}

// IsMember reports whether the directory is, or was, that of an ensemble's member.
func (v *View) IsMember() bool { return v.dir.IsMember() }

// Doubt returns nil if the directory is not a member's, or if all of its log is known to be committed.
func (v *View) Doubt() (*Doubt, error) {
	if !v.IsMember() {
		return nil, nil
	}
	committed, _, err := v.dir.Committed()
	if err != nil && !store.IsDamage(err) { // which is for Verify to report
		return nil, err
	}
	doubt := &Doubt{After: committed}
	s := scanner{view: v, onGap: func(Gap) {}, onTxn: func(t *txn.Txn, _ store.File, _ int64) error {
		doubt.Through = t.Zxid
		return nil
	}}
	// The newest log may be empty.
	if err := s.scan(v.files.Logs[max(len(v.files.Logs)-2, 0):]); err != nil || doubt.Through <= committed {
		return nil, err
	}
	return doubt, nil
}

// Start returns what a server would serve, or its refusal, a *store.DamageError. Unlike StateAt it checks a member's record.
func (v *View) Start() (Summary, error) {
	s, err := v.StateAt(Moment{})
	if err != nil {
		return Summary{}, err
	}
	_, _, err = v.dir.Committed()
	return Summarise(s), err
}
