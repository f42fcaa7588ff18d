package observer

import (
	"errors"
	"fmt"
	"io"

	"github.com/paddock-zk/paddock/core/acl"
	"github.com/paddock-zk/paddock/core/roster"
	"github.com/paddock-zk/paddock/core/snapshot"
	"github.com/paddock-zk/paddock/core/state"
	"github.com/paddock-zk/paddock/core/store"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/wire"
)

const (
	protocolVersion = 0x10000
	// FirstLearnerID plus myid is what the leader knows an observer as. The leader counts
	// learners towards its quorums by id alone, so it must be in no server line.
	FirstLearnerID = 1_000_000_000_000
	// none, as an epoch, is not counted or compared by the leader. As a zxid it always gets a snapshot.
	none = -1

	snapshotSignature = "BenWasHere"
	// maxDiffBytes bounds the transactions that are held until the leader has a quorum.
	maxDiffBytes = 128 << 20
)

// ErrNeedsSnapshot says to join again with Joiner.WantsSnapshot.
var ErrNeedsSnapshot = errors.New("the leader's history does not go on from this server's, so a snapshot is needed")

// A Position is how far a history goes, in the order of ZooKeeper's elections.
type Position struct{ Epoch, Zxid int64 }

func aheadError(own, leaders Position) error {
	return fmt.Errorf("this server is ahead of the leader, at epoch %d and zxid %#x against %d and %#x, and keeps its data: "+
		"if that lasts, check that this is the right ensemble, and only then move the version-2 folders away",
		own.Epoch, own.Zxid, leaders.Epoch, leaders.Zxid)
}

// A Joiner does the exchange that begins a link. It waits on the stream and shares nothing
// with the Observer, so the host runs it outside the engine's lock.
type Joiner struct {
	ID            roster.ID
	Own           Position
	WantsSnapshot bool
	SkipDigests   bool
	// OnSnapshot, if set, is called when the leader begins to send one.
	OnSnapshot func()
}

// A CatchUp is what brings a directory up to date with a leader that has a quorum. All of it is committed.
type CatchUp struct {
	epoch      int64
	membership string
	// Either state replaces the directory's, or the payloads follow it.
	state    *state.State
	payloads [][]byte

	lastZxid  int64
	diffBytes int
	digests   store.LeaderDigests
	compared  store.DigestResult // by the last transaction that had a digest
}

// Greet returns the epoch of the leader at the other end. No other server answers.
func Greet(stream io.ReadWriter, id roster.ID) (epoch int64, packets *Reader, err error) {
	// Epoch 0 cannot raise a new leader's, and configuration 0 is ahead of none.
	info := wire.AppendInt64(wire.AppendInt32(wire.AppendInt64(nil, FirstLearnerID+int64(id)), protocolVersion), 0)
	if err := send(stream, Packet{kind: typeObserverInfo, data: info}); err != nil {
		return 0, nil, err
	}
	packets = newReader(stream)
	p, err := packets.read()
	if err == nil && (p.kind != typeLeaderInfo || txn.Epoch(p.zxid) < 1) {
		err = unexpected(p)
	}
	return txn.Epoch(p.zxid), packets, err
}

func send(stream io.Writer, p Packet) error {
	_, err := stream.Write(appendPacket(nil, p))
	return err
}

func unexpected(p Packet) error {
	return fmt.Errorf("the leader sent a packet of type %d, for zxid %#x, out of turn", p.kind, p.zxid)
}

// Join goes on from Greet. It fails rather than give a history that ends before Own.
func (j *Joiner) Join(stream io.Writer, epoch int64, packets *Reader) (*CatchUp, error) {
	if epoch < j.Own.Epoch {
		return nil, aheadError(j.Own, Position{epoch, epoch << 32})
	}
	from := j.Own.Zxid
	if j.WantsSnapshot || from == 0 {
		from = none
	}
	if err := send(stream, Packet{kind: typeAckEpoch, zxid: from, data: wire.AppendInt32(nil, none)}); err != nil {
		return nil, err
	}
	c := &CatchUp{epoch: epoch, lastZxid: j.Own.Zxid}
	p, err := packets.read()
	switch {
	case err != nil:
	case (p.kind == typeTrunc || p.kind == typeSnap) && epoch == j.Own.Epoch && p.zxid < j.Own.Zxid:
		// This leader may yet commit the rest, on the word of the ZooKeeper that logged it here.
		err = aheadError(j.Own, Position{epoch, p.zxid})
	case p.kind == typeTrunc:
		err = ErrNeedsSnapshot // cutting the log first would leave less history, for a time, than there was
	case p.kind == typeSnap:
		if j.OnSnapshot != nil {
			j.OnSnapshot()
		}
		err = c.readSnapshot(packets, p.zxid)
	case p.kind != typeDiff || from == none:
		err = unexpected(p)
	}
	if err != nil {
		return nil, err
	}
	if err := c.readUntilUpToDate(stream, packets); err != nil {
		return nil, err
	}
	if c.state == nil {
		return c, nil
	}
	c.state.LastZxid = max(c.lastZxid, epoch<<32) // as the leader's own is, which puts it past any log of an earlier epoch
	if (c.compared == store.DigestDiffers && !j.SkipDigests) || c.state.Tree.ACLs().Users(acl.UnknownRef) > 0 {
		return nil, fmt.Errorf("the leader's snapshot, with the transactions up to zxid %#x, does not give the leader's tree", c.lastZxid)
	}
	return c, nil
}

func (c *CatchUp) readSnapshot(packets *Reader, zxid int64) error {
	loaded, ahead, err := snapshot.ReadBody(packets.stream)
	if err != nil {
		return fmt.Errorf("cannot read the leader's snapshot: %w", err)
	}
	packets.unread(ahead)
	want := wire.AppendText(nil, snapshotSignature)
	got, err := packets.take(len(want))
	if err == nil && string(got) != string(want) {
		err = errors.New("the leader's snapshot does not end with its signature")
	}
	c.state, c.lastZxid = loaded, zxid
	return err
}

// readUntilUpToDate is needed because a leader sends its history before a quorum has taken it on.
func (c *CatchUp) readUntilUpToDate(stream io.Writer, packets *Reader) error {
	var proposal Packet
	for acknowledged := false; ; {
		p, err := packets.read()
		switch {
		case err != nil, p.kind == typePing:
		case p.kind == typeProposal && proposal.data == nil:
			proposal = p
		case p.kind == typeCommit && proposal.data != nil && p.zxid == proposal.zxid:
			err = c.add(proposal.data)
			proposal = Packet{}
		case p.kind == typeInform || p.kind == typeInformAndActivate:
			err = c.add(p.payload())
		case p.kind == typeNewLeader:
			c.membership, acknowledged = string(p.data), true
			err = send(stream, Packet{kind: typeAck, zxid: p.zxid})
		case p.kind == typeUpToDate && acknowledged:
			return send(stream, Packet{kind: typeAck, zxid: c.epoch << 32})
		default:
			err = unexpected(p)
		}
		if err != nil {
			return err
		}
	}
}

func (c *CatchUp) add(payload []byte) error {
	var t txn.Txn
	if isNew, err := decodeNext(&t, payload, c.lastZxid, c.epoch); !isNew {
		return err
	}
	c.lastZxid = t.Zxid
	if c.state == nil {
		c.payloads, c.diffBytes = append(c.payloads, payload), c.diffBytes+len(payload)
		if c.diffBytes > maxDiffBytes {
			return ErrNeedsSnapshot
		}
		return nil
	}
	_, _ = c.state.Apply(&t) // the snapshot is fuzzy, so a transaction need not fit it
	if result := c.digests.Compare(&t, c.state.Tree); result != store.DigestAbsent {
		c.compared = result
	}
	return nil
}

// decodeNext reports whether a transaction is the one after lastZxid. A leader may repeat earlier ones.
func decodeNext(t *txn.Txn, payload []byte, lastZxid, leaderEpoch int64) (isNew bool, err error) {
	switch err := t.Decode(payload); {
	case err != nil:
		return false, err
	case t.Zxid <= lastZxid:
		return false, nil
	case !txn.Follows(lastZxid, t.Zxid) || txn.Epoch(t.Zxid) > leaderEpoch:
		return false, fmt.Errorf("zxid %#x came after %#x: %w", t.Zxid, lastZxid, ErrNeedsSnapshot)
	}
	return true, nil
}
