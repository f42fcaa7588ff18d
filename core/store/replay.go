package store

import (
	"fmt"
	"io"
	"slices"

	"github.com/pkg/errors"

	"github.com/paddock-zk/paddock/core/snapshot"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/txnlog"
	"github.com/paddock-zk/paddock/core/wire"
)

// A replayer applies the logs to a loaded snapshot. Its proof that nothing is
// lost is that the zxids follow one another, whatever lies between the records.
type replayer struct {
	dir     Dir
	options RestoreOptions
	*Restored
	digests digestCheck
	txn     txn.Txn
	// lastPayload is that of the last transaction from a log of ZooKeeper's, which may repeat it.
	lastPayload []byte
	// newestLogZxid is where the newest log starts: all before it was once acknowledged.
	newestLogZxid int64
	// knownZxids are zxids that snapshots show to have existed. An epoch may end anywhere, but not before one of its own.
	knownZxids []int64
}

// A logCursor is the progress through one log.
type logCursor struct {
	File
	reader *txnlog.Reader
	keep   int64 // the end of the last good record
	// lastZxid is that of the last good record, whether or not it was needed.
	lastZxid int64
	// marked is true once a record shows that Paddock wrote the log, and marked its batches.
	marked bool
}

func (d Dir) replay(restored *Restored, summary snapshot.Summary, files Listing, options RestoreOptions) error {
	r := &replayer{dir: d, options: options, Restored: restored, digests: newDigestCheck(d, restored, summary, options.SkipDigests)}
	r.knownZxids = append(r.knownZxids, summary.Reach)
	for _, file := range files.Snapshots {
		r.knownZxids = append(r.knownZxids, file.Zxid)
	}
	logs := d.logsAfter(restored.State.LastZxid, files)
	for i, log := range logs {
		if r.reachedTarget() {
			break
		}
		r.newestLogZxid = logs[len(logs)-1].Zxid
		if err := r.replayLog(log, logs[i+1:]); err != nil {
			return err
		}
	}
	if last := restored.State.LastZxid; last < summary.Reach {
		return &DamageError{
			File: restored.Snapshot.Path, Offset: noOffset,
			Problem: fmt.Sprintf("it holds effects of zxid %#x, but the logs end at %#x", summary.Reach, last),
			AtStake: lostRange(last, slices.Max(r.knownZxids)) + " or beyond",
			Remedy:  d.remedy("check dataLogDir, restore the missing log from a backup"),
		}
	}
	return r.digests.finish()
}

// reachedTarget reports whether replay has reached the zxid at which it was told to stop.
func (r *replayer) reachedTarget() bool {
	return r.options.until != nil && r.State.LastZxid >= *r.options.until
}

// logsAfter returns the logs to replay over the snapshot of that zxid. ZooKeeper can start
// a log by repeating the last zxid of the one before, so a log's name does not prove where it starts.
func (d Dir) logsAfter(zxid int64, files Listing) []File {
	logs := files.LogsFrom(zxid + 1)
	if len(logs) > 0 && logs[0].Zxid == zxid+1 && !d.isPaddocks(logs[0]) {
		return files.LogsFrom(zxid)
	}
	return logs
}

func (r *replayer) replayLog(log File, later []File) error {
	if err := r.checkFollows(log, noOffset, log.Zxid); err != nil {
		return err
	}
	file, err := r.dir.Fs.Open(log.Path)
	if err != nil {
		return errors.Wrap(err, "cannot read a log")
	}
	defer file.Close() //nolint:errcheck // only read
	info, err := file.Stat()
	if err != nil {
		return errors.Wrap(err, "cannot read a log")
	}
	c := &logCursor{File: log, reader: txnlog.NewReader(file, info.Size(), log.Zxid), lastZxid: log.Zxid - 1}
	tornEnd, err := r.replayRecords(c, later)
	r.Tail = &Tail{File: log, Keep: c.keep, TornEnd: tornEnd}
	return err
}

func (r *replayer) replayRecords(c *logCursor, later []File) (tornEnd int64, err error) {
	for {
		if r.reachedTarget() {
			return 0, nil
		}
		record, err := c.reader.Next()
		if gap, isGap := err.(*txnlog.Gap); isGap { //nolint:errorlint // never wrapped, and this is the hot loop
			record, err = c.reader.Next()
			if !r.isHarmless(c, gap, record) {
				return r.checkGap(c, gap, record, err, later)
			}
			r.note("%s: %v, which costs no transaction after the snapshot", c.Path, gap)
			if !gap.Resumes {
				tornEnd = gap.End
			}
		}
		if errors.Is(err, io.EOF) {
			return tornEnd, nil
		} else if err != nil {
			return 0, errors.Wrap(err, "cannot read a log")
		}
		if err := r.replayRecord(c, record); err != nil {
			return 0, err
		}
		c.keep, c.lastZxid = c.reader.Offset(), record.Zxid()
	}
}

// isHarmless reports whether a gap provably hides nothing that the snapshot lacks. It takes the record after the gap, if any.
func (r *replayer) isHarmless(c *logCursor, gap *txnlog.Gap, next txnlog.Record) bool {
	switch {
	case gap.OneRecord && c.lastZxid < r.Snapshot.Zxid:
		return true
	case next.Payload == nil:
		return false
	case gap.End == txnlog.HeaderSize:
		return true
	}
	// The gap must account for a zxid of its own; otherwise the next record could be a znode's data inside a torn one.
	return next.Zxid() > c.lastZxid+1 && next.Zxid() <= r.Snapshot.Zxid+1
}

func (r *replayer) replayRecord(c *logCursor, record txnlog.Record) error {
	t, needed := &r.txn, record.Zxid() > r.Snapshot.Zxid
	if !needed && c.marked {
		return nil
	}
	if err := t.Decode(record.Payload); err != nil && needed {
		return r.damage(c.File, record.Offset, err.Error(), record.Zxid())
	}
	c.marked = c.marked || t.StartsBatch
	if !needed {
		r.digests.observe(t)
		return nil
	}
	if t.Zxid <= r.lastLogged() {
		return r.checkRepeatedZxid(c, record)
	}
	if err := r.checkFollows(c.File, record.Offset, t.Zxid); err != nil {
		return err
	}
	if r.keepUncommitted(c, t, record.Payload) {
		return nil
	}
	// Paddock writes only after a complete restore, so no fuzzy snapshot reaches into its logs.
	if _, misfit := r.State.Apply(t); misfit != nil && c.marked {
		return r.damage(c.File, record.Offset, misfit.Error(), t.Zxid)
	}
	if !c.marked {
		r.FromZooKeeper, r.lastPayload = true, append(r.lastPayload[:0], record.Payload...)
	}
	r.Replayed++
	r.ReplayedBytes += int64(len(record.Payload))
	if r.options.Listener != nil {
		r.options.Listener(t, record.Payload)
	}
	return r.digests.afterTxn(t, c, record.Offset)
}

// checkRepeatedZxid skips a zxid that ZooKeeper logged twice: it gives the
// previous one to a request that it cannot decode, and a follower can repeat its last.
func (r *replayer) checkRepeatedZxid(c *logCursor, record txnlog.Record) error {
	if !c.marked && (r.txn.Type == wire.OpError || string(record.Payload) == string(r.lastPayload)) {
		return nil
	}
	return &DamageError{
		File: c.Path, Offset: record.Offset, Problem: fmt.Sprintf("a second, different history from zxid %#x", record.Zxid()),
		AtStake: fmt.Sprintf("an earlier log has other writes up to zxid %#x", r.lastLogged()),
		Remedy:  r.dir.remedy("move away the log that belongs to another server"),
	}
}

func (r *replayer) checkFollows(log File, offset, zxid int64) error {
	last := r.lastLogged()
	// The number with which an epoch opens is no transaction's.
	isSkipped := func(landmark int64) bool { return last < landmark && landmark < zxid && uint32(landmark) != 0 }
	if zxid <= last+1 || (txn.Follows(last, zxid) && !slices.ContainsFunc(r.knownZxids, isSkipped)) {
		return nil
	}
	return &DamageError{
		File: log.Path, Offset: offset, Problem: fmt.Sprintf("history jumps from zxid %#x to %#x", last, zxid),
		AtStake: lostRange(last, zxid-1),
		Remedy:  r.dir.remedy(fmt.Sprintf("restore from a backup the log that holds them, which comes before zxid %#x", zxid)),
	}
}

// checkGap decides whether a gap, and all after it in the file, is the unacknowledged
// end of an interrupted write. It takes what the reader returned next.
func (r *replayer) checkGap(c *logCursor, gap *txnlog.Gap, record txnlog.Record, err error, later []File) (tornEnd int64, _ error) {
	torn, end, highest := gap.Torn, gap.End, r.lastLogged()+1
	for ; !errors.Is(err, io.EOF); record, err = c.reader.Next() {
		var another *txnlog.Gap
		if errors.As(err, &another) {
			torn, end = torn && another.Torn, another.End
			continue
		} else if err != nil {
			return 0, errors.Wrap(err, "cannot read a log")
		}
		// Parts of the last batch can lie beyond a hole. But a record that starts a batch proves
		// that the hole had been synced, and where batches are not marked any record might.
		inLastBatch := c.marked && r.txn.Decode(record.Payload) == nil && !r.txn.StartsBatch
		torn, end, highest = torn && inLastBatch, c.reader.Offset(), max(highest, record.Zxid())
	}
	// A log without a record proves nothing, since the start removes it.
	carriesOn := func(log File) bool { return log.Zxid <= r.lastLogged()+1 }
	if slices.ContainsFunc(later, func(log File) bool { return carriesOn(log) && r.dir.holdsRecord(log) }) {
		r.note("%s: %v, but the next log continues from the last good record", c.Path, gap)
		return 0, nil
	}
	if torn && (len(later) == 0 || carriesOn(later[0]) || txn.Follows(r.lastLogged(), later[0].Zxid)) {
		return end, nil
	}
	return 0, r.damage(c.File, gap.Start, gap.Problem, highest)
}

func (r *replayer) damage(log File, offset int64, problem string, highest int64) error {
	last := min(r.lastLogged(), highest-1)
	atStake := lostRange(last, highest)
	if r.newestLogZxid > highest {
		atStake = lostRange(last, r.newestLogZxid) + " and beyond"
	}
	return &DamageError{File: log.Path, Offset: offset, Problem: problem, AtStake: atStake, Remedy: r.dir.remedy("restore this file from a backup")}
}

func (r *Restored) note(format string, args ...any) {
	const mostNotes = 20
	if len(r.Notes) < mostNotes {
		r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
	}
}
