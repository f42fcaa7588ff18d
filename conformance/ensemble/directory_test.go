package ensemble

import (
	"errors"
	"io"
	"path/filepath"
	"strconv"

	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/core/store"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/txnlog"
)

func (m *machine) dir() store.Dir {
	return store.NewDir(m.disk.fs, m.w.settings.DataDir, m.w.settings.DataLogDir)
}

// checkDirectory fails unless ZooKeeper would start, as a member, on the files as they are now.
// In the middle of an install it must refuse instead, rather than stand for election with an epoch whose history is not there.
func (m *machine) checkDirectory() {
	dir := m.dir()
	files, err := dir.List()
	if err != nil || len(files.Snapshots)+len(files.Logs) == 0 {
		return // ZooKeeper makes the folders and the first snapshot
	}
	m.w.tally["checked a directory"]++
	if len(files.Snapshots) == 0 {
		m.w.failf("member %d has logs and no snapshot", m.id)
	}
	last := files.Snapshots[len(files.Snapshots)-1].Zxid
	for _, log := range files.LogsFrom(last + 1) {
		for _, zxid := range m.zxidsIn(log) {
			if zxid > last && !txn.Follows(last, zxid) {
				m.w.failf("member %d: %s jumps from zxid %#x to %#x", m.id, log.Path, last, zxid)
			}
			last = max(last, zxid)
		}
	}
	epochIn := func(name string) int64 {
		text, err := afero.ReadFile(dir.Fs, filepath.Join(dir.SnapshotDir, name))
		if err != nil {
			return txn.Epoch(last) // as ZooKeeper assumes
		}
		epoch, err := strconv.ParseInt(string(text), 10, 64)
		m.w.must(err)
		return epoch
	}
	var record struct {
		Installing    any
		CommittedZxid int64
	}
	_, _ = dir.ReadMemberRecord(&record) // a damaged one has no install
	current, accepted := epochIn("currentEpoch"), epochIn("acceptedEpoch")
	switch installing := record.Installing != nil; {
	case installing && accepted == 0 && current > 0:
	case installing && m.zooKeepersEpoch > 0 && current > m.zooKeepersEpoch && txn.Epoch(last) <= m.zooKeepersEpoch && last != record.CommittedZxid:
		m.w.failf("member %d is installing, and ZooKeeper would start with currentEpoch %d and only zxid %#x", m.id, current, last)
	case current < txn.Epoch(last) || current > accepted:
		m.w.failf("member %d ends at zxid %#x, with currentEpoch %d and acceptedEpoch %d", m.id, last, current, accepted)
	}
}

// zxidsIn stops at the first record that is torn.
func (m *machine) zxidsIn(log store.File) (zxids []int64) {
	file, err := m.disk.fs.Open(log.Path)
	m.w.must(err)
	defer file.Close()
	for reader := txnlog.NewReader(file, log.Size, log.Zxid); ; {
		record, err := reader.Next()
		if gap := (*txnlog.Gap)(nil); errors.Is(err, io.EOF) || errors.As(err, &gap) {
			return zxids
		}
		m.w.must(err)
		zxids = append(zxids, record.Zxid())
	}
}
