package ensemble

import (
	"encoding/json"
	"io"
	"path/filepath"
	"slices"

	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/core/roster"
	"github.com/paddock-zk/paddock/core/session"
	"github.com/paddock-zk/paddock/core/snapshot"
	"github.com/paddock-zk/paddock/core/store"
	"github.com/paddock-zk/paddock/core/wire"
)

// An image is a snapshot that the leader has taken for followers to pull.
type image struct {
	manifest manifest
	index    uint64
	file     afero.File // nil while the snapshot is being written
	usedMs   int64
}

// A manifest is all that a follower needs beside the snapshot's bytes.
type manifest struct {
	history
	Compression snapshot.Compression `json:"compression"`
	Secret      session.Secret       `json:"secret"`
	Size        int64                `json:"size"`
}

func (m *Member) serveFetch(from roster.ID, follower *status, d *wire.Decoder) {
	zxid, offset := d.Int64(), d.Int64()
	if m.pump(); d.Failed() || !m.usable() || !m.raft.leading || follower.term != m.raft.term {
		return
	}
	// Raft takes a follower to hold all that it ever acknowledged, so the image must cover that.
	progress, isMember := m.node.Status().Progress[raftID(from)]
	if !isMember {
		return
	}
	least := progress.Match
	if follower.lineage == m.record.Lineage && offset == manifestOffset {
		least = max(least, min(progress.Next, m.log.applied))
	}
	if m.image == nil || m.image.index < least {
		m.beginImage(least)
		return
	}
	if m.image.usedMs = m.now.ElapsedMs; m.image.file != nil {
		m.sendChunk(from, zxid, offset)
	}
}

// beginImage does nothing if it is too soon. The follower asks again.
func (m *Member) beginImage(leastIndex uint64) {
	s := m.engine.Store()
	if _, idle := s.LatestSnapshot(); !idle || m.log.applied < leastIndex {
		return
	}
	m.dropImage()
	s.BeginSnapshot()
	m.saveForSnapshot()
	m.image = &image{manifest: manifest{history: m.record.history, Secret: *s.Secret()}, index: m.log.applied, usedMs: m.now.ElapsedMs}
	m.image.manifest.Terms = slices.Clone(m.record.Terms)
	m.image.manifest.endAt(m.log.applied)
}

// tendImage opens the image once it is written, and lets it go once nobody is pulling it.
func (m *Member) tendImage() {
	if m.image == nil {
		return
	}
	latest, complete := m.engine.Store().LatestSnapshot()
	switch i := m.image; {
	case m.now.ElapsedMs-i.usedMs > m.stallLimitMs():
		m.dropImage()
	case i.file == nil && (complete || latest.Zxid != i.manifest.CommittedZxid):
		path := filepath.Join(m.dir.SnapshotDir, store.SnapshotName(i.manifest.CommittedZxid, latest.Compression))
		info, err := m.dir.Fs.Stat(path)
		if err == nil {
			i.manifest.Compression, i.manifest.Size = latest.Compression, info.Size()
			i.file, err = m.dir.Fs.Open(path)
		}
		if err != nil {
			m.logger.Warn("cannot open a snapshot for a follower", "error", err)
			m.image = nil
		}
	}
}

func (m *Member) sendChunk(to roster.ID, zxid, offset int64) {
	manifest := &m.image.manifest
	if zxid != manifest.CommittedZxid || offset < 0 || offset >= manifest.Size {
		text, _ := json.Marshal(manifest) // plain data cannot fail
		m.send(to, kindChunk, append(appendFetch(nil, manifest.CommittedZxid, manifestOffset), text...))
		return
	}
	body := appendFetch(nil, zxid, offset)
	data := make([]byte, min(chunkBytes, manifest.Size-offset))
	if _, err := io.ReadFull(io.NewSectionReader(m.image.file, offset, int64(len(data))), data); err != nil {
		m.logger.Warn("cannot read a snapshot for a follower", "error", err)
		m.dropImage()
		return
	}
	m.send(to, kindChunk, append(body, data...))
}

func (m *Member) dropImage() {
	if m.image != nil && m.image.file != nil {
		_ = m.image.file.Close() // only read
	}
	m.image = nil
}
