package inspect

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/paddock-zk/paddock/core/store"
	"github.com/paddock-zk/paddock/core/txn"
)

// A Verdict is the overall result of Verify.
type Verdict string

// The verdicts.
const (
	// Sound: a server starts, and all that is kept can be read.
	Sound Verdict = "sound"
	// Flawed: a server starts with every acknowledged write, but a file that it does not need is damaged, missing or stray.
	Flawed Verdict = "flawed"
	// Refused: a server does not start.
	Refused Verdict = "refused"
)

// Health is the condition of one file.
type Health string

// The conditions. The first three are no fault.
const (
	Whole Health = "ok"
	// Torn is a log that ends in a write that was interrupted, or is under way. It was not acknowledged.
	Torn Health = "torn"
	// Growing is a snapshot that ZooKeeper is still writing.
	Growing Health = "growing"
	Damaged Health = "damaged"
	// Stray is a file that is named almost like a log or a snapshot. Paddock ignores it, and ZooKeeper may not.
	Stray Health = "stray"
)

// A FileReport describes one file.
type FileReport struct {
	Path string `json:"path"`
	// Kind is "snapshot", "log", "state", "member" or "other".
	Kind    string `json:"kind"`
	Size    int64  `json:"size"`
	Health  Health `json:"health"`
	Problem string `json:"problem,omitempty"`
	// FirstZxid is a snapshot's name, and LastZxid the latest write that it shows.
	FirstZxid int64 `json:"firstZxid"`
	LastZxid  int64 `json:"lastZxid"`
	// Digests counts the tree digests that it stores.
	Digests int `json:"digests"`

	Transactions int   `json:"transactions,omitempty"`
	FirstTime    int64 `json:"firstTime,omitempty"`
	LastTime     int64 `json:"lastTime,omitempty"`
	Nodes        int   `json:"nodes,omitempty"`
	Sessions     int   `json:"sessions,omitempty"`
}

// A Report is the result of reading every file completely.
type Report struct {
	Verdict Verdict `json:"verdict"`
	// Refusal is what a server would say, or Start what it would serve.
	Refusal string   `json:"refusal,omitempty"`
	Start   *Summary `json:"start,omitempty"`

	Files      []FileReport   `json:"files"`
	Gaps       []Gap          `json:"gaps"`
	Restorable []store.Span   `json:"restorable"`
	Rewinds    []store.Rewind `json:"rewinds,omitempty"`
	Doubt      *Doubt         `json:"doubt,omitempty"`
	// Notes are unusual findings that lose no write.
	Notes []string `json:"notes,omitempty"`

	refusal *store.DamageError
}

// Verify reads every file, and replays all the history that is kept.
func (v *View) Verify() (*Report, error) {
	r := &Report{Verdict: Sound, Gaps: []Gap{}}
	for _, file := range v.files.Snapshots {
		r.Files = append(r.Files, v.verifySnapshot(file))
	}
	tail, err := v.verifyStart(r)
	if err != nil {
		return nil, err
	}
	if err := v.verifyLogs(r, tail); err != nil {
		return nil, err
	}
	if held := v.frozen.held[v.dir.StatePath()]; held != nil {
		r.Files = append(r.Files, FileReport{Path: v.dir.StatePath(), Kind: "state", Size: held.size, Health: Whole})
	}
	if held := v.frozen.held[v.dir.MemberPath()]; held != nil {
		r.Files = append(r.Files, FileReport{Path: v.dir.MemberPath(), Kind: "member", Size: held.size, Health: Whole})
	}
	r.Doubt, err = v.Doubt()
	if err != nil {
		return nil, err
	}
	for _, path := range v.files.Strays {
		r.Files = append(r.Files, FileReport{Path: path, Kind: "other", Health: Stray, Problem: "Paddock ignores it; move it away, since ZooKeeper may load it"})
	}
	if err := v.verifyHistory(r); err != nil {
		return nil, err
	}
	// ZooKeeper writes a snapshot in place. Looking last gives it the most time to show that it is still writing.
	for i := range v.files.Snapshots {
		if f := &r.Files[i]; f.Health == Damaged && v.frozen.held[f.Path].hasChanged() {
			f.Health, f.Problem = Growing, "still being written"
		}
	}
	isFlaw := func(f FileReport) bool { return f.Health == Damaged || f.Health == Stray }
	if r.Verdict == Sound && (len(r.Gaps) > 0 || slices.ContainsFunc(r.Files, isFlaw)) {
		r.Verdict = Flawed
	}
	return r, nil
}

func (v *View) verifySnapshot(file store.File) FileReport {
	held := v.frozen.held[file.Path]
	report := FileReport{Path: file.Path, Kind: "snapshot", Size: held.size, Health: Whole, FirstZxid: file.Zxid, LastZxid: file.Zxid}
	loaded, summary, err := v.dir.ReadSnapshot(file)
	if err != nil {
		report.Health, report.Problem = Damaged, err.Error()
		return report
	}
	report.LastZxid, report.Nodes, report.Sessions = max(file.Zxid, summary.Reach), summary.Nodes, summary.Sessions
	if summary.DigestZxid == 0 {
		return report
	}
	report.Digests = 1
	if summary.DigestZxid == file.Zxid && summary.Digest != loaded.Tree.Digest() {
		// Replay knows which mismatches are ZooKeeper's own.
		if _, breaks, _ := v.dir.Spans(store.Listing{Snapshots: []store.File{file}}, v.restore); len(breaks) > 0 {
			report.Health, report.Problem = Damaged, breaks[0].Problem
		}
	}
	return report
}

// verifyStart does what a server would.
func (v *View) verifyStart(r *Report) (*store.Tail, error) {
	restored, err := v.dir.Restore(v.files, v.restore)
	if err == nil {
		_, _, err = v.dir.Committed()
	}
	if errors.As(err, &r.refusal) {
		r.Verdict, r.Refusal = Refused, err.Error()
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	restored.State.DropOrphans()
	summary := Summarise(restored.State)
	r.Start, r.Notes = &summary, restored.Notes
	for _, skipped := range restored.Skipped {
		r.mark(skipped.Path, Damaged, skipped.Reason.Error())
	}
	r.Rewinds, err = v.dir.Rewinds(summary.Zxid)
	return restored.Tail, err
}

func (v *View) verifyLogs(r *Report, tail *store.Tail) error {
	logs := map[string]int{}
	for _, log := range v.files.Logs {
		logs[log.Path] = len(r.Files)
		r.Files = append(r.Files, FileReport{Path: log.Path, Kind: "log", Size: v.frozen.held[log.Path].size, Health: Whole})
	}
	// Only replay can tell that records beyond a hole belong to the last, unacknowledged batch.
	isDiscarded := func(path string, offset int64) bool {
		return tail != nil && tail.TornEnd > 0 && path == tail.Path && offset >= tail.Keep
	}
	s := scanner{view: v}
	s.onTorn = func(gap Gap) { r.mark(gap.File, Torn, atOffset("an unfinished write", gap.Offset)) }
	s.onGap = func(gap Gap) {
		if isDiscarded(gap.File, gap.Offset) {
			s.onTorn(gap)
			return
		}
		r.Gaps = append(r.Gaps, gap)
		r.mark(gap.File, Damaged, atOffset(gap.Problem, gap.Offset))
	}
	s.onTxn = func(t *txn.Txn, log store.File, offset int64) error {
		if !isDiscarded(log.Path, offset) {
			r.Files[logs[log.Path]].count(t)
		}
		return nil
	}
	return s.scan(v.files.Logs)
}

func (f *FileReport) count(t *txn.Txn) {
	f.Transactions++
	if f.Transactions == 1 {
		f.FirstZxid = t.Zxid
	}
	f.FirstTime, f.LastTime = cmp.Or(f.FirstTime, t.Time), cmp.Or(t.Time, f.LastTime) // a marker may have none
	f.LastZxid = t.Zxid
	if t.HasDigest {
		f.Digests++
	}
}

func (v *View) verifyHistory(r *Report) error {
	spans, breaks, err := v.dir.Spans(v.files, v.restore)
	if err != nil {
		return err
	}
	if r.Start != nil && (len(spans) == 0 || spans[len(spans)-1].To < r.Start.Zxid) {
		spans = append(spans, store.Span{From: r.Start.Zxid, To: r.Start.Zxid})
	}
	r.Restorable = append([]store.Span{}, spans...)
	if r.refusal != nil {
		breaks = append(breaks, r.refusal)
	}
	// Only replay finds some damage, such as a wrong digest. A break with no offset names the undamaged file next to a gap.
	for _, damage := range breaks {
		if damage.Offset >= 0 {
			r.mark(damage.File, Damaged, atOffset(damage.Problem, damage.Offset))
		} else if damage.File == v.dir.StatePath() || damage.File == v.dir.MemberPath() {
			r.mark(damage.File, Damaged, damage.Problem)
		}
	}
	return nil
}

func atOffset(problem string, offset int64) string {
	return fmt.Sprintf("%s at offset %d", problem, offset)
}

// mark gives a file its first problem, or a worse one.
func (r *Report) mark(path string, health Health, problem string) {
	for i := range r.Files {
		if f := &r.Files[i]; f.Path == path && (f.Health == Whole || f.Health == Torn && health == Damaged) {
			f.Health, f.Problem = health, problem
		}
	}
}
