package ensemble

import (
	"encoding/json"
	"io"
	"maps"
	"path/filepath"
	"slices"

	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/roster"
	"github.com/paddock-zk/paddock/core/store"
	"github.com/paddock-zk/paddock/core/wire"
)

// While a snapshot crosses a link that is faster than the writes, they fill less log than its size.
// So a follower that needs more held logs than this will never catch up, and must not fill the leader's disk.
const (
	heldLogsPerSnapshot = 4
	minHeldLogBytes     = 1 << 30 // for logs are preallocated
)

// An upload is the leader's end of a transfer to one follower: see transfer.go. It holds
// the logs that follow its snapshot, and so lasts until the follower has those too.
type upload struct {
	manifest manifest
	index    uint64     // of the snapshot's last entry
	file     afero.File // nil while the snapshot is being written
	sentAll  bool
	// reached is the last entry that the follower will not need from the logs.
	reached uint64
	usedMs  int64
}

func (m *Member) serveChunkRequest(from roster.ID, follower *status, body *wire.Decoder) {
	header := decodeChunkHeader(body)
	m.pump()
	if body.Failed() || !m.running() || !m.raft.leading || follower.term != m.raft.term {
		return
	}
	// Raft takes a follower to hold all that it ever acknowledged, so the snapshot must cover that.
	progress, isMember := m.progressOf(from)
	if !isMember {
		return
	}
	u, least := m.uploads[from], progress.Match
	if u != nil && u.file != nil && u.manifest.UploadID == header.uploadID && u.index >= least {
		u.usedMs = m.now()
		m.sendChunk(from, u, header)
		return
	}
	if follower.lineage == m.record.Lineage {
		least = max(least, min(progress.Next, m.log.applied))
	}
	// A follower that has had all of a snapshot, and asks for another, may have found it damaged.
	if u == nil || u.sentAll || u.index < least {
		m.beginUpload(from, least)
		return
	}
	u.usedMs = m.now()
	if u.file != nil {
		m.sendManifest(from, u)
	}
}

// beginUpload does nothing if it is too soon. The follower asks again.
func (m *Member) beginUpload(to roster.ID, leastIndex uint64) {
	m.dropUpload(to)
	u := m.shareSnapshot(leastIndex)
	if u == nil {
		s := m.db.Store
		if _, idle := s.LatestSnapshot(); !idle || m.log.applied < leastIndex {
			return
		}
		s.BeginSnapshot()
		u = &upload{manifest: manifest{history: m.record.history, Secret: *s.Secret()}, index: m.log.applied}
		u.manifest.Terms = slices.Clone(m.record.Terms)
		u.manifest.endAt(m.log.applied)
	}
	u.manifest.UploadID = int64(m.random.Uint64() | 1)
	u.reached, u.usedMs = u.index, m.now()
	if m.uploads == nil {
		m.uploads = map[roster.ID]*upload{}
	}
	m.uploads[to] = u
	m.holdLogs()
}

// shareSnapshot returns a new upload of the snapshot that is being written for another follower, or nil.
func (m *Member) shareSnapshot(leastIndex uint64) *upload {
	for _, id := range slices.Sorted(maps.Keys(m.uploads)) {
		if other := m.uploads[id]; other.file == nil && other.index >= leastIndex {
			return &upload{manifest: other.manifest, index: other.index}
		}
	}
	return nil
}

func (m *Member) tickUploads() {
	for _, to := range slices.Sorted(maps.Keys(m.uploads)) {
		u := m.uploads[to]
		if progress, _ := m.progressOf(to); m.raft.leading && progress.Match > u.reached {
			u.reached, u.usedMs = progress.Match, m.now()
		}
		latest, complete := m.db.Store.LatestSnapshot()
		switch caughtUp := u.reached > u.index && u.reached+uint64(m.log.recent.Len()) >= m.log.applied; {
		case caughtUp || m.now()-u.usedMs > resumeLimitMs:
			m.dropUpload(to)
		case u.file == nil && (complete || latest.Zxid != u.manifest.CommittedZxid):
			m.openUpload(to, u, latest)
		}
	}
	m.holdLogs()
}

// openUpload keeps the snapshot readable even if a purge then deletes it.
func (m *Member) openUpload(to roster.ID, u *upload, latest store.File) {
	path := filepath.Join(m.dir.SnapshotDir, store.SnapshotName(u.manifest.CommittedZxid, latest.Compression))
	info, err := m.dir.Fs.Stat(path)
	if err == nil {
		u.manifest.Compression, u.manifest.Size = latest.Compression, info.Size()
		u.file, err = m.dir.Fs.Open(path)
	}
	if err != nil {
		m.logger.Warn("cannot open a snapshot for a follower", "error", err)
		delete(m.uploads, to)
		return
	}
	m.stats.countUpload(to)
	m.logger.Info("uploading a snapshot", "follower", to, "zxid", monitor.Hex(u.manifest.CommittedZxid), "totalBytes", u.manifest.Size)
	m.sendManifest(to, u)
}

// holdLogs keeps purges from the logs that followers need after their snapshots.
func (m *Member) holdLogs() {
	var hold store.LogHold
	for _, u := range m.uploads {
		zxid := m.log.zxidAt(u.reached)
		if hold.MaxBytes == 0 || zxid < hold.AfterZxid {
			hold.AfterZxid = zxid
		}
		hold.MaxBytes = max(hold.MaxBytes, minHeldLogBytes, heldLogsPerSnapshot*u.manifest.Size)
	}
	m.db.Store.HoldLogs(hold)
}

func (m *Member) sendManifest(to roster.ID, u *upload) {
	text, _ := json.Marshal(u.manifest) // plain data cannot fail
	m.send(to, kindManifest, text)
}

func (m *Member) sendChunk(to roster.ID, u *upload, header chunkHeader) {
	if header.length < 0 || header.length > chunkBytes || header.offset < 0 || header.offset > u.manifest.Size-header.length {
		return
	}
	head := header.append(m.beginMessage(kindChunk))
	m.buffer = append(head, make([]byte, header.length)...)
	if _, err := io.ReadFull(io.NewSectionReader(u.file, header.offset, header.length), m.buffer[len(head):]); err != nil {
		m.logger.Warn("cannot read a snapshot for a follower", "error", err)
		m.dropUpload(to)
		return
	}
	u.sentAll = u.sentAll || header.offset+header.length == u.manifest.Size
	m.transmit(to)
}

func (m *Member) dropUpload(to roster.ID) {
	if u := m.uploads[to]; u != nil && u.file != nil {
		_ = u.file.Close() // only read
	}
	delete(m.uploads, to)
}

func (m *Member) dropUploads() {
	for to := range m.uploads {
		m.dropUpload(to)
	}
}
