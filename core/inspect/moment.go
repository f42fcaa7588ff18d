package inspect

import (
	"fmt"

	"github.com/paddock-zk/paddock/core/state"
	"github.com/paddock-zk/paddock/core/store"
	"github.com/paddock-zk/paddock/core/txn"
)

// A Moment is a point in history. The zero value is the end of it.
type Moment struct {
	kind  momentKind
	value int64
}

type momentKind int

const (
	latest momentKind = iota
	byZxid
	byTime
)

// AtZxid is the moment just after a transaction.
func AtZxid(zxid int64) Moment { return Moment{byZxid, zxid} }

// AtTime is the moment just before the first transaction stamped later than ms, in milliseconds since 1970.
func AtTime(ms int64) Moment { return Moment{byTime, ms} }

// of returns a transaction's place on the scale that the moment uses.
func (m Moment) of(zxid, timeMs int64) int64 {
	if m.kind == byTime {
		return timeMs
	}
	return zxid
}

// A Summary measures a state.
type Summary struct {
	Zxid       int64 `json:"zxid"`
	Nodes      int   `json:"nodes"`
	Ephemerals int   `json:"ephemerals"`
	Sessions   int   `json:"sessions"`
}

// Summarise measures a state.
func Summarise(s *state.State) Summary {
	return Summary{s.LastZxid, s.Tree.Len(), s.Tree.EphemeralCount(), len(s.Sessions)}
}

// StateAt rebuilds the tree and the sessions. The latest state is what a server would serve, or
// its refusal, a *store.DamageError. An earlier one is exact, or refused with a *store.MomentError.
func (v *View) StateAt(m Moment) (*state.State, error) {
	m, err := v.resolve(m)
	if err != nil {
		return nil, err
	}
	if m.kind == byZxid {
		restored, err := v.dir.RestoreAt(v.files, m.value, v.restore)
		if err != nil {
			return nil, err
		}
		return restored.State, nil
	}
	restored, err := v.dir.Restore(v.files, v.restore)
	if err != nil {
		return nil, err
	}
	restored.State.DropOrphans()
	return restored.State, nil
}

// ZxidAt returns the zxid of AtTime(ms), unless that is the latest moment.
func (v *View) ZxidAt(ms int64) (zxid int64, isLatest bool, err error) {
	m, err := v.resolve(AtTime(ms))
	return m.value, m.kind == latest, err
}

// resolve turns a time into a zxid, or into the latest moment. It takes the transactions
// on both sides of the time, with none missing between them, to be sure.
func (v *View) resolve(m Moment) (Moment, error) {
	if m.kind != byTime {
		return m, nil
	}
	var (
		before, after int64
		gap           *Gap
	)
	s := scanner{view: v, onGap: func(g Gap) { gap = &g }, onTxn: func(t *txn.Txn, _ store.File, _ int64) error {
		if !isTimed(t) {
			return nil
		}
		if t.Time > m.value {
			after = t.Zxid
			return errStop
		}
		before, gap = t.Zxid, nil
		return nil
	}}
	if err := s.scan(v.logsFromTime(m.value)); err != nil {
		return m, err
	}
	refusal := &store.MomentError{Moment: "that time"}
	switch {
	case gap != nil:
		refusal.Reason = fmt.Sprintf("the logs have a gap there, after zxid %#x", gap.After)
	case before == 0 && after == 0:
		refusal.Reason = "only logs record times, and there is no transaction in any"
	case before == 0 && after != 1:
		refusal.Reason = fmt.Sprintf("the oldest transaction kept, %#x, is later", after)
	case after == 0:
		return Moment{}, nil
	default:
		return AtZxid(before), nil
	}
	return m, refusal
}

// logsFromTime leaves out the logs that are followed by one that starts no later than ms.
func (v *View) logsFromTime(ms int64) []store.File {
	first := 0
	for i, log := range v.files.Logs {
		startMs, known := v.startTime(log)
		if known && startMs > ms {
			break
		} else if known {
			first = i
		}
	}
	return v.files.Logs[first:]
}

func (v *View) startTime(log store.File) (ms int64, known bool) {
	for reader := v.readLog(log); ; {
		var t txn.Txn
		if record, err := reader.Next(); err != nil || t.Decode(record.Payload) != nil {
			return 0, false
		} else if isTimed(&t) {
			return t.Time, true
		}
	}
}
