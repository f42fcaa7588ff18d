package inspect

import (
	"cmp"
	"fmt"
	"math"

	"github.com/paddock-zk/paddock/core/state"
	"github.com/paddock-zk/paddock/core/store"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/wire"
)

// A Salvage is what a repair would keep of a directory that is refused, and what it would lose.
type Salvage struct {
	// State is the latest that can be rebuilt. If none can, it is the empty one.
	State *state.State `json:"-"`
	Keeps Summary      `json:"keeps"`
	// Exact is false if the tree may be one that never existed.
	Exact bool `json:"exact"`
	// Further, if set, is what an inexact salvage would keep, which is more.
	Further *Summary `json:"further,omitempty"`
	Loses   Loss     `json:"loses"`
}

// A Loss is the history after some zxid.
type Loss struct {
	// Through is the last zxid known to have been written. More may have followed, if a gap is last.
	Through int64 `json:"through"`
	// Transactions counts those that can still be read, and Writes those of them that changed nodes.
	Transactions int   `json:"transactions"`
	Writes       int   `json:"writes"`
	FirstTime    int64 `json:"firstTime,omitempty"`
	LastTime     int64 `json:"lastTime,omitempty"`
	Gaps         []Gap `json:"gaps"`
}

// Salvage finds the most that can be kept. If inexact, and if that keeps more,
// it ignores digests and accepts a fuzzy snapshot whose logs are gone.
func (v *View) Salvage(inexact bool) (*Salvage, error) {
	s := &Salvage{State: state.New(), Exact: true}
	spans, _, err := v.dir.Spans(v.files, v.restore)
	if err == nil && len(spans) > 0 {
		s.State, err = v.StateAt(AtZxid(spans[len(spans)-1].To))
	}
	if err != nil {
		return nil, err
	}
	further, err := v.dir.RestoreInexactly(v.files, v.restore)
	switch {
	case err != nil:
		return nil, err
	case further == nil || further.LastZxid <= s.State.LastZxid:
	case inexact:
		s.State, s.Exact = further, false
	default:
		s.Further = new(Summarise(further))
	}
	s.Keeps = Summarise(s.State)
	s.Loses, err = v.lossAfter(s.Keeps.Zxid)
	return s, err
}

func (v *View) lossAfter(zxid int64) (Loss, error) {
	loss := Loss{Through: max(zxid, v.dir.Reached(v.files)), Gaps: []Gap{}}
	s := scanner{view: v}
	s.onGap = func(gap Gap) {
		if gap.Before == 0 || gap.Before > zxid+1 {
			gap.After = max(gap.After, zxid)
			loss.Gaps = append(loss.Gaps, gap)
		}
	}
	s.onTxn = func(t *txn.Txn, _ store.File, _ int64) error {
		if t.Zxid <= zxid {
			return nil
		}
		loss.Transactions++
		if loss.Transactions == 1 && len(loss.Gaps) == 0 && !txn.Follows(zxid, t.Zxid) {
			s.onGap(Gap{After: zxid, Before: t.Zxid, Problem: notInAnyLog})
		}
		if t.Failure() == wire.OK && !t.IsMarker() && t.Type != wire.OpCreateSession && t.Type != wire.OpCloseSession {
			loss.Writes++
		}
		loss.Through = max(loss.Through, t.Zxid)
		loss.FirstTime, loss.LastTime = cmp.Or(loss.FirstTime, t.Time), cmp.Or(t.Time, loss.LastTime)
		return nil
	}
	err := s.scan(v.files.LogsFrom(zxid + 1))
	if loss.Transactions == 0 && len(loss.Gaps) == 0 && loss.Through > zxid {
		s.onGap(Gap{After: zxid, Problem: logsEndBefore(loss.Through)})
	}
	return loss, err
}

const (
	// epochsFromMs is the start of 2026.
	epochsFromMs = 1_767_225_600_000
	epochMargin  = 10
)

// ResumeZxid returns the zxid from which a restored or repaired directory should continue, since
// servers refuse a client that has seen a later one. It starts an epoch that is above any in the
// directory, and is at least the minutes since 2026 began. The clock puts it ahead of what the
// directory cannot show: elections since it was copied, and other restores of it.
func (v *View) ResumeZxid(nowMs int64) (int64, error) {
	epoch := v.dir.Epoch(v.files)
	s := scanner{view: v, onGap: func(Gap) {}, onTxn: func(t *txn.Txn, _ store.File, _ int64) error {
		epoch = max(epoch, txn.Epoch(t.Zxid))
		return nil
	}}
	if err := s.scan(v.files.LogsFrom(math.MaxInt64)); err != nil {
		return 0, err
	}
	epoch = max(epoch+epochMargin, (nowMs-epochsFromMs)/60_000)
	if epoch >= math.MaxInt32 {
		return 0, fmt.Errorf("epoch %d leaves no room for more: check the clock, and the names of the files", epoch)
	}
	return epoch << 32, nil
}
