package ensemble

import (
	"math"
	"slices"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/roster"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/wire"
)

// A message is the sender's status, one of these kinds, and a body.
const (
	kindStatus  int32 = iota // none
	kindRaft                 // see raftcodec.go
	kindForward              // see forward.go
	kindPing                 // see ping.go
	kindPingReply
	kindOffer        // the first index that the leader can no longer send
	kindChunkRequest // see transfer.go
	kindManifest
	kindChunk
	kindQuestion // see survey.go
	kindAnswer
	kindPart // see parts.go
)

// maxTerm is the highest epoch that a zxid can hold.
const maxTerm = math.MaxInt32

func (m *Member) send(to roster.ID, kind int32, body []byte) {
	m.buffer = append(m.beginMessage(kind), body...)
	m.transmit(to)
}

func (m *Member) beginMessage(kind int32) []byte {
	own := m.status()
	return wire.AppendInt32(own.append(m.buffer[:0]), kind)
}

func isVoteRequest(message *pb.Message) bool {
	return message.GetType() == pb.MsgVote || message.GetType() == pb.MsgPreVote
}

func (m *Member) sendRaft(message *pb.Message) {
	to := message.GetTo()
	switch {
	case !m.isReachable(to), isVoteRequest(message) && (m.leaving || m.lostEntries):
	case message.GetType() == pb.MsgAppResp && !m.noteAcknowledgement(message):
	case message.GetType() == pb.MsgApp:
		m.sendAppend(message)
	case message.GetType() == pb.MsgSnap:
		m.node.ReportSnapshot(to, raft.SnapshotFailure) // so that Raft goes on probing, and offers again
		m.send(serverID(to), kindOffer, wire.AppendInt64(nil, int64(m.node.Status().Progress[to].Next)))
	default:
		m.buffer = appendRaftMessage(m.beginMessage(kindRaft), message)
		m.transmit(serverID(to))
	}
}

// Deliver gives the member a message from another. It keeps no reference to it.
func (m *Member) Deliver(from roster.ID, message []byte, now core.Time) {
	m.engine.Clock.Set(now)
	d := wire.NewDecoder(message)
	sender := decodeStatus(&d)
	kind, body := d.Int32(), d.Rest()
	if d.Failed() || max(sender.term, sender.position.Epoch) > maxTerm || from == m.config.ID || serverID(sender.raftID) != from || !m.running() {
		return
	}
	m.takeStatus(from, &sender)
	if kind == kindPart {
		if whole := m.peers[from].takePart(&d, MaxMessageBytes(m.settings.MaxFrameBytes)); whole != nil {
			m.Deliver(from, whole, now)
		}
		return
	}
	if m.download.complete() || m.lostEntries {
		return
	}
	if kind == kindRaft {
		m.deliverRaft(&sender, body)
		return
	}
	if kind == kindChunkRequest {
		m.serveChunkRequest(from, &sender, &d)
		return
	}
	m.pump()
	if m.running() && (kind == kindQuestion || kind == kindAnswer) {
		m.deliverSurvey(from, &sender, kind, body)
		return
	}
	if !m.running() || sender.term != m.raft.term || m.refuses(&sender) {
		return
	}
	switch fromLeader := sender.raftID == m.raft.lead; {
	case kind == kindForward && m.leadership != nil:
		m.leadership.takeForwarded(from, body)
		m.needsPump = true
	case kind == kindPing && m.leadership != nil:
		m.answerPing(from, &d)
	case kind == kindPingReply && fromLeader:
		m.takePingReply(&d)
	case kind == kindOffer && fromLeader:
		m.takeOffer(&sender, uint64(d.Int64()))
	case kind == kindManifest && fromLeader:
		m.takeManifest(body)
	case kind == kindChunk && fromLeader:
		m.takeChunk(&d)
	}
}

var peerMessageTypes = []pb.MessageType{
	pb.MsgApp, pb.MsgAppResp, pb.MsgHeartbeat, pb.MsgHeartbeatResp, pb.MsgTimeoutNow,
	pb.MsgPreVote, pb.MsgPreVoteResp, pb.MsgVote, pb.MsgVoteResp,
}

// isWellFormed checks what Raft and the log take on trust.
func isWellFormed(message *pb.Message, scratch *txn.Txn) bool {
	term := message.GetLogTerm()
	for _, entry := range message.Entries {
		if entry.GetTerm() < max(term, 1) || !holdsTxn(entry, scratch) {
			return false
		}
		term = entry.GetTerm()
	}
	return slices.Contains(peerMessageTypes, message.GetType()) && max(term, 1) <= message.GetTerm() && message.GetTerm() <= maxTerm &&
		message.GetIndex() <= math.MaxInt64 && (len(message.Context) == 0 || isVoteRequest(message))
}

// deliverRaft lets Raft see only what it can judge: it takes every log to start
// from the same state, and every member to remember what it has acknowledged.
func (m *Member) deliverRaft(sender *status, body []byte) {
	message, ok := decodeRaftMessage(body)
	if !ok || message.GetFrom() != sender.raftID || message.GetTo() != m.record.RaftID || !isWellFormed(message, &m.txn) {
		return
	}
	kind, related := message.GetType(), sender.lineage == m.record.Lineage
	switch {
	case raft.IsResponseMsg(kind):
		if m.refuses(sender) && sender.has(flagCommitted) {
			return
		}
	case m.refuses(sender):
		return
	case isVoteRequest(message):
		if !m.admitCandidate(message, sender) {
			return
		}
	case kind == pb.MsgTimeoutNow && !related:
		return
	case related && kind == pb.MsgHeartbeat && message.GetCommit() > m.log.last():
		m.pump()
		m.lostEntries = message.GetCommit() > m.log.last() && message.GetTerm() >= m.raft.term
		return
	case !related:
		m.followToDownload(message)
		return
	}
	m.step(message)
}

// admitCandidate decides for Raft between lineages, whose indexes it cannot compare.
func (m *Member) admitCandidate(request *pb.Message, candidate *status) bool {
	if candidate.lineage == m.record.Lineage {
		return true
	}
	m.pump()
	request.LogTerm = new(uint64(math.MaxUint64))
	return !candidate.position.before(m.position())
}

// followToDownload is for a leader of another lineage, whose entries cannot be put after this member's.
func (m *Member) followToDownload(message *pb.Message) {
	m.pump()
	// The answer to a heartbeat brings the next append, so to answer appends too would never let up.
	isNewLeader := message.GetTerm() > m.raft.term || (message.GetTerm() == m.raft.term && m.raft.lead == raft.None)
	if isNewLeader || message.GetType() == pb.MsgHeartbeat {
		m.step(&pb.Message{Type: pb.MsgHeartbeat.Enum(), From: message.From, To: message.To, Term: message.Term})
	}
	m.pump()
	if m.running() && m.raft.lead == message.GetFrom() && m.raft.term == message.GetTerm() {
		m.startDownload()
	}
}

// step ignores Raft's errors, which are for messages from servers that it does not know.
func (m *Member) step(message *pb.Message) {
	_ = m.node.Step(message)
	m.needsPump = true
}
