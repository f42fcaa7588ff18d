package store

import (
	"slices"

	"github.com/pkg/errors"

	"github.com/paddock-zk/paddock/core/acl"
	"github.com/paddock-zk/paddock/core/state"
	"github.com/paddock-zk/paddock/core/txn"
)

// A Span is a run of history at each of whose zxids RestoreAt succeeds.
type Span struct {
	From int64 `json:"from"`
	To   int64 `json:"to"`
}

// Spans replays all that the files hold. It returns the spans in order, and what cut any of them short.
func (d Dir) Spans(files Listing, options RestoreOptions) (spans []Span, breaks []*DamageError, err error) {
	bases := files.bases(options)
	if len(bases) > 1 && bases[0].Path == "" && bases[1].Zxid == 0 {
		bases[0], bases[1] = bases[1], bases[0] // snapshot.0 need not be the empty tree of today
	}
	for i := 0; i < len(bases); i++ {
		span, damage, err := d.follow(files, bases[i], options)
		if err != nil {
			return nil, nil, err
		}
		if damage != nil {
			breaks = append(breaks, damage)
		}
		if span.From > span.To {
			continue
		}
		if last := len(spans) - 1; last >= 0 && span.From <= spans[last].To+1 {
			spans[last] = Span{min(spans[last].From, span.From), max(spans[last].To, span.To)}
		} else {
			spans = append(spans, span)
		}
		// The snapshots inside the span add nothing, except that the last may get past the damage.
		inside := i
		for inside+1 < len(bases) && bases[inside+1].Zxid <= span.To {
			inside++
		}
		if damage != nil {
			inside--
		}
		i = max(i, inside)
	}
	return spans, breaks, nil
}

// follow finds how far replay gets from one snapshot. If that is nowhere, From is above To.
func (d Dir) follow(files Listing, file File, options RestoreOptions) (Span, *DamageError, error) {
	nowhere := Span{maxZxid, 0}
	o, err := d.loadBase(files, file)
	if err != nil {
		return nowhere, nil, nil //nolint:nilerr // Restore skips it too
	}
	applied, agreed, agrees := file.Zxid, file.Zxid, true
	listening := options
	listening.Listener = func(t *txn.Txn, _ []byte) {
		applied = t.Zxid
		if t.HasDigest {
			agrees = t.Digest == o.State.Tree.Digest()
		}
		if agrees {
			agreed = t.Zxid
		}
	}
	var damage *DamageError
	switch err := d.replayUntil(o, files, maxZxid, listening); {
	case err == nil:
		return Span{o.exactFrom, applied}, nil, nil
	case errors.Is(err, errUnknownACLs):
		return nowhere, nil, nil
	case !errors.As(err, &damage):
		return nowhere, nil, err
	}
	// Which mismatches are harmless is for replay to say, so ask it about both ends.
	for _, end := range slices.Compact([]int64{applied, agreed}) {
		if end < o.exactFrom {
			break
		}
		o, err = d.loadBase(files, file)
		if err != nil {
			return nowhere, nil, err
		}
		if d.replayUntil(o, files, end, options) == nil {
			return Span{o.exactFrom, end}, damage, nil
		}
	}
	return nowhere, damage, nil
}

// RestoreInexactly replays from the newest snapshot that loads until the logs end or break, and
// ignores digests. The tree may be one that never existed. It is nil if no snapshot loads.
func (d Dir) RestoreInexactly(files Listing, options RestoreOptions) (*state.State, error) {
	options.SkipDigests = true
	for _, file := range slices.Backward(files.bases(options)) {
		o, err := d.loadBase(files, file)
		if err != nil {
			continue
		}
		whole := file.Zxid
		options.Listener = func(t *txn.Txn, _ []byte) { whole = t.Zxid }
		if err := d.replay(o.Restored, o.summary, files, options); err != nil && !IsDamage(err) {
			return nil, err
		}
		if o.State.Tree.ACLs().Users(acl.UnknownRef) == 0 {
			o.State.LastZxid = whole // a transaction that did not fit is not kept in full
			return o.State, nil
		}
	}
	return nil, nil
}

// IsDamage reports whether err is, or wraps, a *DamageError.
func IsDamage(err error) bool { return errors.As(err, new(*DamageError)) }
