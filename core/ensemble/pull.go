package ensemble

import (
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/pkg/errors"
	"github.com/spf13/afero"
	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/paddock-zk/paddock/core/wire"
)

// A follower pulls its leader's image a chunk at a time, and asks again for what does not come.
//
//	fetch   the image's zxid, an offset
//	chunk   the same two, and the bytes from there; at manifestOffset, the manifest
const (
	manifestOffset = -1
	chunkBytes     = 2 << 20
	chunkRetryMs   = 500

	incomingName = "paddock.incoming"
)

type pull struct {
	manifest *manifest // nil until it has come
	file     afero.File
	offset   int64
	// done is true once all has come. With no manifest, that empties the directory.
	done             bool
	askedMs, movedMs int64
}

func (p *pull) complete() bool { return p != nil && p.done }

func appendFetch(dst []byte, zxid, offset int64) []byte {
	return wire.AppendInt64(wire.AppendInt64(dst, zxid), offset)
}

func (m *Member) stallLimitMs() int64 {
	return int64(m.config.InitLimit) * int64(m.options.Settings.TickMs)
}

func (m *Member) incomingPath() string { return filepath.Join(m.dir.SnapshotDir, incomingName) }

// takeOffer hears that the leader no longer has the entry at missing. That may be old news.
func (m *Member) takeOffer(leader *status, missing uint64) {
	if leader.lineage == m.record.Lineage && m.log.applied >= missing {
		m.acknowledge(m.raft.lead, m.raft.term, 0, 0)
	} else {
		m.startPull()
	}
}

// acknowledge has Raft tell the leader that this member holds a committed entry, or else
// its own last committed one if that is later. That is how Raft answers an empty append.
func (m *Member) acknowledge(leader, term, index, indexTerm uint64) {
	m.step(&pb.Message{
		Type: pb.MsgApp.Enum(), From: &leader, To: new(raftID(m.config.ID)), Term: &term, Index: &index, LogTerm: &indexTerm, Commit: &index,
	})
}

func (m *Member) startPull() {
	if m.pull == nil {
		m.logger.Info("fetching a snapshot from the leader", "leader", m.leaderID())
		m.pull, m.stirred = &pull{offset: manifestOffset, movedMs: m.now.ElapsedMs}, true
		m.fetch()
	}
}

func (m *Member) fetch() {
	var zxid int64
	if m.pull.askedMs = m.now.ElapsedMs; m.pull.manifest != nil {
		zxid = m.pull.manifest.CommittedZxid
	}
	m.send(serverID(m.raft.lead), kindFetch, appendFetch(nil, zxid, m.pull.offset))
}

func (m *Member) tendPull() {
	switch p, now := m.pull, m.now.ElapsedMs; {
	case p == nil || p.done:
	case now-p.movedMs > m.stallLimitMs():
		m.dropPull() // if it is still needed, the leader's next message starts another
	case p.manifest == nil || now-p.askedMs >= min(chunkRetryMs, m.stallLimitMs()/4):
		m.fetch()
	}
}

func (m *Member) takeChunk(d *wire.Decoder) {
	p, zxid, offset := m.pull, d.Int64(), d.Int64()
	if p == nil || d.Failed() {
		return
	}
	var err error
	switch sameImage := p.manifest != nil && zxid == p.manifest.CommittedZxid; {
	case offset == manifestOffset && !sameImage:
		var next manifest
		if json.Unmarshal(d.Rest(), &next) != nil || !next.Compression.Valid() {
			return
		}
		m.dropPull()
		p = &pull{manifest: &next}
		m.pull = p
		p.file, err = m.dir.Fs.OpenFile(m.incomingPath(), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o644)
	case sameImage && offset == p.offset:
		_, err = p.file.Write(d.Rest())
		p.offset += int64(len(d.Rest()))
	default:
		return
	}
	if err != nil {
		m.pull = nil
		m.engine.Fail(errors.Wrap(err, "cannot store the leader's snapshot"))
	} else if p.movedMs, p.done = m.now.ElapsedMs, p.offset >= p.manifest.Size; !p.done {
		m.fetch()
	}
}

func (m *Member) dropPull() {
	if m.pull != nil && m.pull.file != nil {
		_ = m.pull.file.Close()               // what it holds is not wanted
		_ = m.dir.Fs.Remove(m.incomingPath()) // else the next pull overwrites it
	}
	m.pull, m.stirred = nil, true
}
