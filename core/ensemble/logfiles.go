package ensemble

import (
	"slices"

	"github.com/spf13/afero"
	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/paddock-zk/paddock/core/store"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/txnlog"
)

const (
	// maxCursors is how many followers can catch up from the files without each read starting over.
	maxCursors = 4
	// maxSeekBytes bounds how long finding a record keeps the engine waiting. Beyond it a snapshot is sent.
	maxSeekBytes = 256 << 20
)

// logSizeLimitKB ends a member's logs well within maxSeekBytes. Otherwise the entry after a snapshot
// could be out of reach, and a follower on a slow link would get one snapshot after another.
func logSizeLimitKB(configured int64) int64 {
	const most = maxSeekBytes / 2 >> 10
	if configured <= 0 {
		return most
	}
	return min(configured, most)
}

// logFiles reads committed transactions back from the logs.
type logFiles struct {
	dir     store.Dir
	cursors []*cursor // the most recently used last
	txn     txn.Txn
	// Raft asks again at each heartbeat until a follower answers, so the last results are kept.
	missing []int64
	served  []*pb.Entry
}

// A cursor stands on a record of an open log.
type cursor struct {
	file    afero.File
	reader  *txnlog.Reader
	zxid    int64
	payload []byte
	used    bool // since the last closeIdle
}

// read returns the payload of a transaction, valid until the next call, or nil if the files cannot give it.
func (f *logFiles) read(zxid int64) []byte {
	if slices.Contains(f.missing, zxid) {
		return nil
	}
	near := func(c *cursor) bool { return c.zxid == zxid || txn.Follows(c.zxid, zxid) }
	var c *cursor
	if i := slices.IndexFunc(f.cursors, near); i >= 0 {
		c, f.cursors = f.cursors[i], slices.Delete(f.cursors, i, i+1)
	}
	if !c.seek(zxid) { // which is also how the end of one file leads to the next
		c = f.open(zxid)
		if !c.seek(zxid) {
			f.missing = append(f.missing[max(len(f.missing)-maxCursors+1, 0):], zxid)
			return nil
		}
	}
	f.cursors = append(f.cursors, c)
	if len(f.cursors) > maxCursors {
		f.cursors[0].close()
		f.cursors = slices.Delete(f.cursors, 0, 1)
	}
	c.used = true
	if f.txn.Decode(c.payload) != nil {
		return nil
	}
	return f.txn.Unmarked(c.payload)
}

func (f *logFiles) open(zxid int64) *cursor {
	files, err := f.dir.List()
	logs := files.LogsFrom(zxid)
	if err != nil || len(logs) == 0 || logs[0].Zxid > zxid {
		return nil
	}
	file, err := f.dir.Fs.Open(logs[0].Path)
	if err != nil {
		return nil
	}
	return &cursor{file: file, reader: txnlog.NewReader(file, logs[0].Size, logs[0].Zxid), zxid: -1}
}

// seek moves on to zxid. Failing that it closes the cursor, which may be nil.
func (c *cursor) seek(zxid int64) bool {
	if c == nil {
		return false
	}
	for limit := c.reader.Offset() + maxSeekBytes; c.zxid < zxid && c.reader.Offset() < limit; {
		record, err := c.reader.Next()
		if err != nil {
			break
		}
		c.zxid, c.payload = record.Zxid(), record.Payload
	}
	if c.zxid != zxid {
		c.close()
	}
	return c.zxid == zxid
}

func (c *cursor) close() { _ = c.file.Close() } // only read

// closeIdle closes the cursors that were not used since the last call.
func (f *logFiles) closeIdle() {
	f.cursors = slices.DeleteFunc(f.cursors, func(c *cursor) bool {
		idle := !c.used
		c.used = false
		if idle {
			c.close()
		}
		return idle
	})
}

// closeAll is also for a truncation, after which what a cursor has buffered may be wrong.
func (f *logFiles) closeAll() {
	for _, c := range f.cursors {
		c.close()
	}
	f.cursors = nil
}
