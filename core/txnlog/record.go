// Package txnlog reads and appends ZooKeeper's log.<zxid> files.
//
//	file     "ZKLG", int32 2, int64 0, records, zeros
//	record   int64 Adler-32 of the payload, int32 length, payload, byte 0x42
//
// Invariant: once Sync returns nil, every record appended before it survives a
// crash. After a failed write or sync the Writer refuses all further calls,
// because the kernel may have dropped the pages and a retry would report success.
package txnlog

import (
	"encoding/binary"
	"iter"

	"github.com/paddock-zk/paddock/core/internal/adler"
	"github.com/paddock-zk/paddock/core/txn"
)

const (
	// HeaderSize is the offset of a file's first record.
	HeaderSize = 16

	magicAndVersion = "ZKLG\x00\x00\x00\x02"
	prefixSize      = 12 // checksum and length
	endOfRecord     = 0x42
	recordOverhead  = prefixSize + 1
)

// AppendRecord appends a record for a payload, adding the mark of a batch's start if asked to.
// The checksum is left to Writer.Append, which need not run on the caller's goroutine.
func AppendRecord(dst, payload []byte, startsBatch bool) []byte {
	start := len(dst)
	dst = append(append(dst, make([]byte, prefixSize)...), payload...)
	if startsBatch {
		dst = txn.AppendMark(dst)
	}
	binary.BigEndian.PutUint32(dst[start+8:], uint32(len(dst)-start-prefixSize))
	return append(dst, endOfRecord)
}

// Payloads yields the payloads of records that AppendRecord made.
func Payloads(records []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for len(records) > 0 {
			end := prefixSize + storedLength(records)
			if !yield(records[prefixSize:end]) {
				return
			}
			records = records[end+1:]
		}
	}
}

func fillChecksums(records []byte) {
	for payload := range Payloads(records) {
		binary.BigEndian.PutUint64(records, checksum(payload))
		records = records[len(payload)+recordOverhead:]
	}
}

func checksum(payload []byte) uint64      { return uint64(adler.Empty.Add(payload)) }
func storedChecksum(record []byte) uint64 { return binary.BigEndian.Uint64(record) }
func storedLength(record []byte) int64    { return int64(binary.BigEndian.Uint32(record[8:])) }
