package ensemble

import (
	"cmp"
	"fmt"
	"path/filepath"

	"github.com/pkg/errors"
	"go.etcd.io/raft/v3"

	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/session"
	"github.com/paddock-zk/paddock/core/snapshot"
	"github.com/paddock-zk/paddock/core/store"
)

// An install is a restart on new files. Writing the new record, with Installing
// set, is the one step that decides it: a start that finds that record completes the rest.
type installation struct {
	// Empty leaves the directory as a new member's. Only format 1 has it.
	Empty       bool                 `json:"empty,omitempty"`
	Compression snapshot.Compression `json:"compression,omitempty"`
	Secret      session.Secret       `json:"secret"`
	// KeepIn names a folder for the old files, if they hold what the ensemble never had.
	KeepIn string `json:"keepIn,omitempty"`
}

// installIfDownloaded waits until nothing else is using the directory.
func (m *Member) installIfDownloaded() {
	if !m.download.complete() || !m.running() {
		return
	}
	m.pump()
	if !m.db.Store.Idle() || !m.running() {
		return
	}
	leader, term := m.raft.lead, m.raft.term
	next, err := m.recordForInstall()
	if next == nil && err == nil {
		m.dropDownload()
		return
	}
	if err != nil {
		m.engine.Fail(err)
		return
	}
	m.reload(func() error { return writeRecord(m.dir, next.encode()) })
	if m.running() {
		m.logger.Info("installed the leader's snapshot", "zxid", monitor.Hex(m.record.CommittedZxid))
		m.acknowledge(leader, term, 0, 0)
	}
}

// recordForInstall returns nil if the snapshot turns out to be of no use.
func (m *Member) recordForInstall() (*record, error) {
	p := m.download
	next := &record{RaftID: m.record.RaftID, Term: m.record.Term, Vote: m.record.Vote, Joined: true, Installing: &installation{}}
	index, known := p.manifest.indexOf(p.manifest.CommittedZxid)
	related := p.manifest.Lineage == m.record.Lineage
	// If the log has the snapshot's entry, what follows that may have been acknowledged, and must stay.
	if !known || m.raft.lead == raft.None || (related && (index <= m.log.applied || m.log.holds(index, p.manifest.termAt(index).Term))) {
		if known && related && m.raft.lead != raft.None {
			m.acknowledge(m.raft.lead, m.raft.term, index, p.manifest.termAt(index).Term)
		}
		return nil, nil
	}
	if err := p.file.Sync(); err != nil {
		return nil, errors.Wrap(err, "cannot store the leader's snapshot")
	}
	if _, err := m.dir.CheckSnapshot(store.File{Path: m.incomingPath(), Compression: p.manifest.Compression}); err != nil {
		m.logger.Warn("the leader's snapshot arrived damaged", "error", err)
		return nil, nil
	}
	file := p.file
	p.file = nil
	// Syncing the folder keeps the record from outliving the file's name.
	if err := cmp.Or(file.Close(), m.dir.Sync()); err != nil {
		return nil, errors.Wrap(err, "cannot store the leader's snapshot")
	}

	next.history, next.HasCommitted = p.manifest.history, index > 0
	next.Installing.Compression, next.Installing.Secret = p.manifest.Compression, p.manifest.Secret
	// Standalone servers all count from zxid 1, so only a copy of the same one is sure to hold nothing else.
	own := m.record.Base
	if m.record.HasCommitted {
		own = m.position()
	}
	isCopy := own.Zxid == next.Base.Zxid && p.manifest.Secret == *m.db.Store.Secret()
	if !related && own.Zxid > 0 && (own.Zxid > next.Base.Zxid || (own.Epoch == 0 && !isCopy)) {
		next.Installing.KeepIn = fmt.Sprintf("paddock.replaced.%x", own.Zxid)
		m.logger.Warn("this member's files go beyond, or beside, what the ensemble began with; they are kept aside",
			"ownZxid", monitor.Hex(own.Zxid), "ensembleZxid", monitor.Hex(next.Base.Zxid), "folder", next.Installing.KeepIn)
	}
	return next, nil
}

// completeInstall can be repeated after a crash at any point. It returns the record to go on with, if any.
func (m *Member) completeInstall(r *record) (*record, error) {
	unlock, err := m.dir.Lock()
	if err != nil {
		return nil, err
	}
	defer unlock()
	var incoming store.File
	if !r.Installing.Empty {
		incoming = store.File{Path: m.incomingPath(), Zxid: r.CommittedZxid, Compression: r.Installing.Compression}
	}
	// Meanwhile the files have less history than their epoch claims, and ZooKeeper could win an election with them.
	// It does not start while acceptedEpoch is below currentEpoch.
	if err := m.dir.WriteEpoch(acceptedEpochName, 0); err != nil {
		return nil, err
	}
	current, err := m.dir.ReadEpoch(currentEpochName)
	if err == nil && current < r.lastEpoch() {
		err = m.dir.WriteEpoch(currentEpochName, r.lastEpoch())
	}
	if err != nil {
		return nil, err
	}
	if err := m.dir.Replace(incoming, &r.Installing.Secret, r.Installing.KeepIn); err != nil {
		return nil, err
	}
	if err := m.dir.WriteEpoch(currentEpochName, r.lastEpoch()); err != nil {
		return nil, err
	}
	if err := m.dir.WriteEpoch(acceptedEpochName, r.Term); err != nil {
		return nil, err
	}
	if r.Installing.Empty {
		return nil, m.dir.RemoveDurably(filepath.Join(m.dir.SnapshotDir, store.MemberFileName))
	}
	r.Installing = nil
	return r, writeRecord(m.dir, r.encode())
}
