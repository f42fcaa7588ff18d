package recovery

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/paddock-zk/paddock/core/store"
	"github.com/paddock-zk/paddock/core/wire"
)

func TestHalfAHeaderIsSetAside(t *testing.T) {
	forAllDirectories(t, func(t *testing.T, d directory) {
		header, path := d.read(t, d.newestLog(t).Path)[:fileHeaderSize], d.logPath(d.lastZxid(t)+1)
		for _, size := range []int{3, 8, 15} {
			d.write(t, path, header[:size])
			d.expectSetAside(t, path, 0, header[:size])
		}
		for _, empty := range [][]byte{nil, header, make([]byte, 4096)} {
			d.write(t, path, empty)
			d.expectWholeTree(t, "removing the newest log", path)
		}
	})
}

func TestTornLastBatchIsSetAside(t *testing.T) {
	forAllDirectories(t, func(t *testing.T, d directory) {
		log := d.newestLog(t)
		final := last(d.records(t, log))
		next := final.edited(func(b []byte) { binary.BigEndian.PutUint64(b[zxidOffset:], uint64(final.zxid()+1)) })
		for _, size := range []int{8, payloadOffset, len(next) / 2, len(next) - 1} {
			torn := d.patched(t, log.Path, final.end(), next[:size]...)
			torn.expectSetAside(t, log.Path, final.end(), bytes.TrimRight(next[:size], "\x00"))
			torn.write(t, log.Path, torn.read(t, log.Path)[:final.end()+size])
			torn.expectSetAside(t, log.Path, final.end(), bytes.TrimRight(next[:size], "\x00"))
		}
	})
}

func (d directory) expectSetAside(t *testing.T, log string, offset int, dropped []byte) {
	t.Helper()
	aside := filepath.Join(filepath.Dir(log), fmt.Sprintf("paddock.dropped.%s.%d", filepath.Base(log), offset))
	after := d.expectWholeTree(t, "dropping", "file="+log, fmt.Sprintf("offset=%d bytes=%d", offset, len(dropped)), aside)
	if kept := after.read(t, aside); !bytes.Equal(kept, dropped) {
		t.Errorf("kept %x aside, want %x", kept, dropped)
	}
}

// forMidLogRecords gives a record with over 4 KiB of others after it, in each needed log that has one.
func forMidLogRecords(t *testing.T, test func(t *testing.T, d directory, log string, r record)) {
	t.Helper()
	forAllDirectories(t, func(t *testing.T, d directory) {
		d, tried := d.needingAllLogs(t), 0
		for _, log := range d.list(t).Logs {
			records := d.records(t, log)
			if r := records[len(records)/4]; r.zxid() > d.newestSnapshot(t).Zxid+1 && last(records).offset > r.offset+6000 {
				test(t, d, log.Path, r)
				tried++
			}
		}
		if tried == 0 {
			t.Error("no log is long enough")
		}
	})
}

func TestMidLogDamageIsRefused(t *testing.T) {
	forMidLogRecords(t, func(t *testing.T, d directory, log string, r record) {
		for name, damaged := range map[string]directory{
			"length zeroed":     d.patched(t, log, r.offset+lengthOffset, 0, 0, 0, 0),
			"length one more":   d.patched(t, log, r.offset+payloadOffset-1, r.bytes[payloadOffset-1]+1),
			"length very large": d.patched(t, log, r.offset+lengthOffset, 0x7f),
			"length negative":   d.patched(t, log, r.offset+lengthOffset, 0xff),
			"4 KiB hole":        d.patched(t, log, r.offset, make([]byte, 4096)...),
			"hole in a record":  d.patched(t, log, r.offset+zxidOffset, make([]byte, 4096)...),
			"marker changed":    d.patched(t, log, r.end()-1, 'C'),
			"marker zeroed":     d.patched(t, log, r.end()-1, 0),
		} {
			t.Run(filepath.Base(log)+" "+name, func(t *testing.T) {
				damaged.expectRefusal(t, log, atOffset(r.offset), "after zxid "+hex(r.zxid()-1))
			})
		}
	})
}

func TestMidLogBitFlipIsRefusedWithItsPlace(t *testing.T) {
	forMidLogRecords(t, func(t *testing.T, d directory, log string, r record) {
		d.flipped(t, log, r.end()-5).expectRefusal(t, log, "bad checksum", atOffset(r.offset), "after zxid "+hex(r.zxid()-1))
	})
}

// No interrupted write leaves other bytes than its own, or zeros.
func TestGarbageOverTheEndOfTheLogIsRefused(t *testing.T) {
	forAllDirectories(t, func(t *testing.T, d directory) {
		log := d.newestLog(t)
		records := d.records(t, log)
		first := records[max(len(records)-4, 0)]
		for _, start := range []int{first.offset, first.offset + zxidOffset} {
			garbage := bytes.Repeat([]byte{0xa5}, last(records).end()-start)
			d.patched(t, log.Path, start, garbage...).expectRefusal(t, log.Path, atOffset(first.offset))
		}
	})
}

func TestMissingMiddleLogIsRefused(t *testing.T) {
	forAllDirectories(t, func(t *testing.T, d directory) {
		d = d.needingAllLogs(t)
		logs := d.list(t).LogsFrom(d.newestSnapshot(t).Zxid + 1)
		for i, log := range logs[:len(logs)-1] {
			d.without(t, log).expectRefusal(t, logs[i+1].Path, hex(logs[i+1].Zxid-1))
		}
	})
}

// Any zxid can be the last of its epoch, so only the digests show such a loss.
func TestMissingEndOfAnEpochIsRefused(t *testing.T) {
	t.Parallel()
	d := zooKeeperDirectory(t, "ensemble").needingAllLogs(t)
	var records []record
	for _, log := range d.list(t).Logs {
		records = append(records, d.records(t, log)...)
	}
	header := d.read(t, d.newestLog(t).Path)[:fileHeaderSize]
	epochs := 0
	for end := 1; end < len(records); end++ {
		if records[end].zxid()>>32 == records[end-1].zxid()>>32 {
			continue
		}
		epochs++
		start := end - 1
		for !slices.Contains([]wire.Op{wire.OpCreate, wire.OpCreate2, wire.OpSetData, wire.OpDelete}, records[start].op()) {
			start--
		}
		split := d.without(t, d.list(t).Logs...)
		for _, part := range [][]record{records[:start], records[start:end], records[end:]} {
			contents := slices.Clone(header)
			for _, r := range part {
				contents = append(contents, r.bytes...)
			}
			split.write(t, split.logPath(part[0].zxid()), contents)
		}
		split.expectWholeTree(t)
		missing := split.list(t).Logs[1]
		split.without(t, missing).expectRefusal(t, split.newestLog(t).Path, "zxid "+hex(missing.Zxid-1))
	}
	if epochs != 3 {
		t.Errorf("found %d changes of epoch", epochs)
	}
}

func TestMissingNewestLogIsRefused(t *testing.T) {
	t.Parallel()
	// The server cannot know the name of a log that is gone.
	wantedLog := func(log store.File) string { return "the newest log, which goes on after zxid " + hex(log.Zxid-1) }
	forPaddocksDirectories(t, func(t *testing.T, d directory) {
		log := d.newestLog(t)
		d.without(t, log).expectRefusal(t, filepath.Dir(log.Path), wantedLog(log))
		d.without(t, d.list(t).Logs...).expectRefusal(t, wantedLog(log))
		d.write(t, log.Path, nil)
		d.expectRefusal(t, wantedLog(log))
	})
	t.Run("Paddock after ZooKeeper", func(t *testing.T) {
		d := zooKeeperDirectory(t, "standalone").expectWholeTree(t)
		d.without(t, d.newestLog(t)).expectRefusal(t, wantedLog(d.newestLog(t)))
	})
}

func TestStrayLogIsIgnored(t *testing.T) {
	forAllDirectories(t, func(t *testing.T, d directory) {
		oldest := d.list(t).Logs[0]
		strays := []string{oldest.Path + ".orig", d.logPath(d.lastZxid(t)+1) + ".bak", d.logPath(0) + "1"}
		for _, stray := range strays {
			d.write(t, stray, d.read(t, oldest.Path))
		}
		d.expectWholeTree(t, append(strays, "level=WARN", "ignoring")...)
	})
}

func TestDifferentDigestIsRefused(t *testing.T) {
	forAllDirectories(t, func(t *testing.T, d directory) {
		d = d.needingAllLogs(t)
		logs, tried := d.list(t).Logs, 0
		log := logs[len(logs)-2]
		for _, r := range slices.Backward(d.records(t, log)) {
			if r.op() == wire.OpSetData && tried < 3 {
				const timeOffset = zxidOffset + 8
				altered := d.patched(t, log.Path, r.offset, r.edited(func(b []byte) { b[timeOffset+7]++ })...)
				altered.expectRefusal(t, log.Path, "digest", atOffset(r.offset), hex(r.zxid()))
				tried++
			}
		}
		if tried == 0 {
			t.Error("the log has no setData")
		}
	})
}
