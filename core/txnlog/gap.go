package txnlog

import (
	"encoding/binary"

	"github.com/paddock-zk/paddock/core/internal/adler"
	"github.com/paddock-zk/paddock/core/txn"
)

const (
	// sectorSize is the smallest unit that a disk writes whole or not at all.
	sectorSize = 512
	// leadingZeros is how many zeros every record starts with: its checksum has only 32 bits.
	leadingZeros = 4
	// zxidOffset is where a payload has its zxid.
	zxidOffset = 12
)

// skipHeader reports a header that is not a log's, and moves to the first record, if any.
func (r *Reader) skipHeader() *Gap {
	gap := &Gap{Problem: "an unreadable file header"}
	gap.End, gap.Resumes = r.search(HeaderSize, r.lastZxid+1)
	gap.Torn = !gap.Resumes && (gap.End <= HeaderSize || r.hasHole(0, 1))
	r.offset = max(gap.End, HeaderSize)
	return gap
}

func (r *Reader) skipGap(problem string) *Gap {
	gap := &Gap{Start: r.offset, Problem: problem}
	gap.End, gap.Resumes = r.search(gap.Start+1, r.lastZxid+1)
	gap.Torn = r.searchBudget >= 0 && (r.hasHole(gap.Start, gap.End) || !gap.Resumes && r.isTruncated(gap.Start, gap.End))
	gap.OneRecord = r.isRecordOf(r.lastZxid+1, gap.Start, gap.End)
	r.offset = gap.End
	return gap
}

// search looks from offset for a valid record whose zxid is minZxid or more.
// If there is none, it returns the end of the file's last byte that is not zero.
func (r *Reader) search(offset, minZxid int64) (end int64, found bool) {
	const probeSize = prefixSize + txn.HeaderSize
	end = min(offset, r.window.size)
	for r.searchBudget >= 0 {
		// A record's first byte that is not zero lies in its checksum or, failing that, in its length.
		nonZero := r.window.skipZeros(end)
		if nonZero == r.window.size {
			return end, false
		}
		for start := max(end, nonZero-prefixSize+1); start <= nonZero-leadingZeros; start++ {
			if probe := r.window.at(start, probeSize); len(probe) == probeSize && txn.PeekZxid(probe[prefixSize:]) >= minZxid {
				if payload, _ := r.recordAt(start); payload != nil {
					return start, true
				}
			}
		}
		end = nonZero + 1
	}
	return r.window.size, false
}

// hasHole reports whether some sector of the range was never written. Logs are written over zeros.
func (r *Reader) hasHole(start, end int64) bool {
	for offset := start; offset < end; {
		part := r.window.at(offset, sectorSize-offset%sectorSize)
		if len(part) > leadingZeros && isZero(part) {
			return true
		}
		offset += int64(len(part))
	}
	return false
}

// isTruncated reports whether the range could be the start of a record, or is too short to have held one.
func (r *Reader) isTruncated(start, end int64) bool {
	length := end - start - recordOverhead
	if length < txn.HeaderSize {
		return true
	}
	head := r.window.at(start, prefixSize+txn.HeaderSize)
	// If only the length is wrong, the checksum still matches.
	return isZero(head[:leadingZeros]) && storedLength(head) > length && !r.checksumMatches(txn.PeekZxid(head[prefixSize:]), start, end)
}

// isRecordOf reports whether the range is exactly the record of that zxid. One of two signs
// survives damage to any one field: the length with the zxid, or the checksum once the zxid is corrected.
func (r *Reader) isRecordOf(zxid, start, end int64) bool {
	length := end - start - recordOverhead
	if length < txn.HeaderSize {
		return false
	}
	head := r.window.at(start, prefixSize+txn.HeaderSize)
	return (storedLength(head) == length && txn.PeekZxid(head[prefixSize:]) == zxid) || r.checksumMatches(zxid, start, end)
}

// checksumMatches treats the range as one record with that zxid, and tests its checksum.
func (r *Reader) checksumMatches(zxid, start, end int64) bool {
	head := r.window.at(start, prefixSize+zxidOffset)
	stored := storedChecksum(head)
	sum := adler.Empty.Add(head[prefixSize:]).Add(binary.BigEndian.AppendUint64(nil, uint64(zxid)))
	for offset := start + prefixSize + zxidOffset + 8; offset < end-1; offset += windowSize {
		sum = sum.Add(r.window.at(offset, min(windowSize, end-1-offset)))
	}
	return uint64(sum) == stored
}
