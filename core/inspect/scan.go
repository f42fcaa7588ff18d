package inspect

import (
	"fmt"
	"io"

	"github.com/pkg/errors"

	"github.com/paddock-zk/paddock/core/store"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/txnlog"
)

// A Gap is a place where the logs cannot be read, or where transactions are missing from them.
type Gap struct {
	// After and Before are the zxids on either side. Before is 0 if nothing readable follows.
	After  int64 `json:"after"`
	Before int64 `json:"before"`
	// File and Offset locate the damage. File is empty if the transactions are simply not there.
	File    string `json:"file,omitempty"`
	Offset  int64  `json:"offset,omitempty"`
	Problem string `json:"problem"`
}

const notInAnyLog = "no log holds them"

func logsEndBefore(reached int64) string {
	return fmt.Sprintf("no log holds them, though zxid %#x was written", reached)
}

// errStop ends a scan early, without a failure.
var errStop = errors.New("stop")

// A scanner reads logs in order, and continues past damage.
type scanner struct {
	view  *View
	onTxn func(t *txn.Txn, log store.File, offset int64) error
	onGap func(Gap)
	// onTorn, if set, is told of the remains of an interrupted write that lost no transaction.
	onTorn func(Gap)

	txn  txn.Txn
	last int64
	// open is the damage since the last transaction.
	open []openGap
}

type openGap struct {
	Gap
	torn bool
}

func (s *scanner) scan(logs []store.File) error {
	if len(logs) == 0 {
		return nil
	}
	s.last = logs[0].Zxid - 1
	for _, log := range logs {
		if err := s.scanLog(log); errors.Is(err, errStop) {
			return nil
		} else if err != nil {
			return err
		}
	}
	missing := ""
	if reached := s.view.dir.Reached(s.view.files); reached > s.last && isTransaction(reached) {
		missing = logsEndBefore(reached)
	}
	s.closeGaps(0, missing)
	return nil
}

// isTransaction tells a transaction's zxid from the start of an epoch, which only a snapshot can have.
func isTransaction(zxid int64) bool { return uint32(zxid) != 0 }

func (s *scanner) scanLog(log store.File) error {
	reader := s.view.readLog(log)
	for {
		record, err := reader.Next()
		if err == nil {
			err = s.take(log, record)
		} else if gap := (*txnlog.Gap)(nil); errors.As(err, &gap) {
			s.damaged(log, gap.Start, gap.Problem, gap.Torn && !gap.Resumes)
			continue
		} else if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

func (v *View) readLog(log store.File) *txnlog.Reader {
	held := v.frozen.held[log.Path]
	return txnlog.NewReader(held, held.size, log.Zxid)
}

func (s *scanner) take(log store.File, record txnlog.Record) error {
	if malformed := s.txn.Decode(record.Payload); malformed != nil {
		s.damaged(log, record.Offset, malformed.Error(), false)
		return nil
	}
	missing := ""
	if s.jumpsTo(s.txn.Zxid) {
		missing = notInAnyLog
	}
	s.closeGaps(s.txn.Zxid, missing)
	s.last = s.txn.Zxid
	return s.onTxn(&s.txn, log, record.Offset)
}

// jumpsTo reports whether transactions are missing before next. Between epochs only a snapshot can show it.
func (s *scanner) jumpsTo(next int64) bool {
	if next <= s.last+1 {
		return false
	}
	for _, snapshot := range s.view.files.Snapshots {
		if s.last < snapshot.Zxid && snapshot.Zxid < next && isTransaction(snapshot.Zxid) {
			return true
		}
	}
	return !txn.Follows(s.last, next)
}

func (s *scanner) damaged(log store.File, offset int64, problem string, torn bool) {
	if last := len(s.open) - 1; last >= 0 && s.open[last].File == log.Path {
		s.open[last].torn = s.open[last].torn && torn
		return
	}
	s.open = append(s.open, openGap{Gap{After: s.last, File: log.Path, Offset: offset, Problem: problem}, torn})
}

// closeGaps reports what lies before next. If transactions are missing there, missing says how that shows.
func (s *scanner) closeGaps(next int64, missing string) {
	if len(s.open) == 0 && missing != "" {
		s.onGap(Gap{After: s.last, Before: next, Problem: missing})
	}
	for _, open := range s.open {
		open.Before = next
		if !open.torn || missing != "" {
			s.onGap(open.Gap)
		} else if s.onTorn != nil {
			s.onTorn(open.Gap)
		}
	}
	s.open = s.open[:0]
}
