package ensemble

import (
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/pkg/errors"
	"github.com/spf13/afero"
	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/wire"
)

const (
	// probeGapMs is how long a follower goes without a request before it sends a probe.
	probeGapMs = 100
	// progressGapMs is the time between two lines of progress in the log.
	progressGapMs = 5000

	incomingName = "paddock.incoming"
)

// A download is the follower's end of a transfer: see transfer.go.
type download struct {
	manifest *manifest // nil until it has come
	file     afero.File
	// The file holds the bytes before received. Those from there to requested are on their way.
	received, requested int64
	window              window
	// done is true once all has come.
	done bool

	requestedMs, answeredMs int64
	// rewoundMs is when requested last went back. Answers to earlier requests tell of no new loss.
	rewoundMs      int64
	nextProgressMs int64
}

func (d *download) complete() bool { return d != nil && d.done }

func (m *Member) stallLimitMs() int64 {
	return int64(m.config.InitLimit) * int64(m.settings.TickMs)
}

func (m *Member) incomingPath() string { return filepath.Join(m.dir.SnapshotDir, incomingName) }

// takeOffer hears that the leader no longer has the entry at missing. That may be old news.
func (m *Member) takeOffer(leader *status, missing uint64) {
	if leader.lineage == m.record.Lineage && m.log.applied >= missing {
		m.acknowledge(m.raft.lead, m.raft.term, 0, 0)
	} else {
		m.startDownload()
	}
}

// acknowledge has Raft tell the leader that this member holds a committed entry, or else
// its own last committed one if that is later. That is how Raft answers an empty append.
func (m *Member) acknowledge(leader, term, index, indexTerm uint64) {
	m.step(&pb.Message{
		Type: pb.MsgApp.Enum(), From: &leader, To: new(m.record.RaftID), Term: &term, Index: &index, LogTerm: &indexTerm, Commit: &index,
	})
}

// startDownload goes on with a paused one, if there is one. A leader that lacks its snapshot answers with another.
func (m *Member) startDownload() {
	if m.download != nil {
		return
	}
	d := m.pausedDownload
	if d == nil {
		d = &download{}
		m.logger.Info("asking the leader for a snapshot", "leader", m.leaderID())
	} else {
		m.logger.Info("resuming the download of a snapshot", "leader", m.leaderID(), "receivedBytes", d.received, "totalBytes", d.manifest.Size)
	}
	m.download, m.pausedDownload, m.needsPump = d, nil, true
	d.window, d.answeredMs = window{}, m.now()
	m.requestChunk(0)
}

// pauseDownload keeps what has come, and frees the member to campaign or to follow another leader.
func (m *Member) pauseDownload() {
	if d := m.download; d != nil && !d.done {
		if d.manifest != nil {
			m.pausedDownload = d
		}
		m.download, m.needsPump = nil, true
	}
}

func (m *Member) tickDownload() {
	now := m.now()
	if paused := m.pausedDownload; paused != nil && now-paused.answeredMs > resumeLimitMs {
		m.discard(paused)
		m.pausedDownload = nil
	}
	switch d := m.download; {
	case d == nil || d.done:
	case now-d.answeredMs > m.stallLimitMs():
		m.pauseDownload() // if it is still needed, the leader's next message resumes it
	case now-d.requestedMs >= min(probeGapMs, m.stallLimitMs()/4):
		m.requestChunk(0)
	}
}

func (m *Member) requestChunk(length int64) {
	d := m.download
	header := chunkHeader{offset: d.requested, length: length, requestedMs: m.now()}
	if d.manifest != nil {
		header.uploadID = d.manifest.UploadID
	}
	d.requested += length
	d.requestedMs = m.now()
	m.send(serverID(m.raft.lead), kindChunkRequest, header.append(nil))
}

func (m *Member) fillWindow() {
	d := m.download
	limit := min(d.received+d.window.chunks(m.now())*chunkBytes, d.manifest.Size)
	for d.requested < limit {
		m.requestChunk(min(chunkBytes, d.manifest.Size-d.requested))
	}
}

func (m *Member) takeManifest(text []byte) {
	var next manifest
	if m.download == nil || json.Unmarshal(text, &next) != nil || !next.Compression.Valid() || next.Size <= 0 {
		return
	}
	if known := m.download.manifest; known != nil && known.UploadID == next.UploadID {
		return
	}
	m.dropDownload()
	file, err := m.dir.Fs.OpenFile(m.incomingPath(), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o644)
	if err != nil {
		m.engine.Fail(errors.Wrap(err, "cannot store the leader's snapshot"))
		return
	}
	m.logger.Info("downloading a snapshot", "leader", m.leaderID(), "zxid", monitor.Hex(next.CommittedZxid), "totalBytes", next.Size)
	now := m.now()
	m.download = &download{manifest: &next, file: file, answeredMs: now, nextProgressMs: now + progressGapMs}
	m.fillWindow()
}

func (m *Member) takeChunk(body *wire.Decoder) {
	d, header, data, now := m.download, decodeChunkHeader(body), body.Rest(), m.now()
	if d == nil || d.manifest == nil || body.Failed() || header.uploadID != d.manifest.UploadID {
		return
	}
	d.answeredMs = now
	switch {
	case header.offset > d.received && header.requestedMs > d.rewoundMs:
		d.requested, d.rewoundMs = d.received, now
	case header.offset == d.received && len(data) > 0:
		if _, err := d.file.Write(data); err != nil {
			m.dropDownload()
			m.engine.Fail(errors.Wrap(err, "cannot store the leader's snapshot"))
			return
		}
		d.received += int64(len(data))
		d.requested = max(d.requested, d.received)
		d.done = d.received >= d.manifest.Size
		d.window.noteArrival(header.requestedMs, now)
	}
	if now >= d.nextProgressMs {
		d.nextProgressMs = now + progressGapMs
		m.logger.Info("still downloading a snapshot", "receivedBytes", d.received, "totalBytes", d.manifest.Size)
	}
	m.fillWindow()
}

// dropDownload deletes what has come, of a paused download too.
func (m *Member) dropDownload() {
	m.discard(m.download)
	m.discard(m.pausedDownload)
	m.download, m.pausedDownload, m.needsPump = nil, nil, true
}

func (m *Member) discard(d *download) {
	if d != nil && d.file != nil {
		_ = d.file.Close()                    // what it holds is not wanted
		_ = m.dir.Fs.Remove(m.incomingPath()) // else the next download overwrites it
	}
}
