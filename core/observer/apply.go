package observer

import (
	"bytes"
	"fmt"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/store"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/txnlog"
	"github.com/paddock-zk/paddock/core/wire"
)

// maxUnwrittenBytes is how far the log may fall behind the tree before the observer stops reading.
const maxUnwrittenBytes = 48 << 20

// Deliver takes the packets that follow a CatchUp.
func (o *Observer) Deliver(packets []Packet, now core.Time) {
	o.engine.Clock.Set(now)
	for _, p := range packets {
		if o.link == nil || !o.running() {
			return
		}
		var err error
		switch p.kind {
		case typeInform, typeInformAndActivate:
			o.apply(p.payload())
		case typeSync:
			err = o.takeSync()
		case typeRevalidate:
			err = o.takeRevalidation(p.data)
		case typePing: // the heartbeats answer it
		default:
			err = unexpected(p)
		}
		if err != nil {
			o.dropLink(err)
		}
	}
}

// apply comes before the log, so that the log holds only what has been checked. ZooKeeper's majority has made it durable.
func (o *Observer) apply(payload []byte) {
	if o.link == nil {
		return
	}
	isNew, err := decodeNext(&o.txn, payload, o.db.State.LastZxid, o.epoch)
	if err != nil {
		o.dropLink(err)
	}
	if !isNew {
		return
	}
	o.noticeMove(&o.txn)
	if err := o.engine.Commit(func(yield func([]byte) bool) { yield(payload) }, o.applied); err != nil {
		o.stopAtMismatch(payload, err.Error())
	}
}

func (o *Observer) applied(t *txn.Txn, payload []byte) {
	own := o.db.State.Tree.Digest()
	if o.engine.Rules.WriteDigests {
		switch o.digests.Compare(t, o.db.State.Tree) {
		case store.DigestAbsent:
		case store.DigestMatches:
			o.evidence.DigestsMatched++
		case store.DigestExcused:
			o.evidence.DigestsExcused++
		case store.DigestDiffers:
			o.stopAtMismatch(payload, fmt.Sprintf("after transaction %#x the leader's digest is %#x, and this tree's is %#x", t.Zxid, t.Digest, own))
			return
		}
	}
	if t.HasDigest && t.Digest != own { // a restore excuses nothing in a log of Paddock's
		corrected := *t
		corrected.Digest = own
		payload = corrected.Append(nil)
	}
	o.raiseEpoch(txn.Epoch(t.Zxid))
	o.db.Store.Append(payload)
	o.unwrittenBytes += len(payload)
	o.resolveNewSession(t)
	if t.Type == wire.OpReconfig && o.takeMembership(string(t.Changes[0].Data)) {
		o.engine.ReconfigComplete(t.Zxid)
	}
}

// stopAtMismatch leaves the directory as it was just before the transaction.
func (o *Observer) stopAtMismatch(payload []byte, problem string) {
	o.record.Mismatch = &mismatch{Problem: problem, Transaction: bytes.Clone(payload)}
	o.stop(o.mismatchError())
}

// Written implements replication.Replicator.
func (o *Observer) Written(batch *store.Batch) {
	for payload := range txnlog.Payloads(batch.Records) {
		o.unwrittenBytes -= len(payload)
		o.db.Store.LimitSnapshots(txn.PeekZxid(payload)) // a snapshot ahead of the log would leave a gap after a crash
	}
	if o.db.Store.LastBatch() == batch.Number {
		o.unwrittenBytes = 0 // the marks of batches have made it inexact
	}
}
