package txnlog

import (
	"fmt"
	"io"

	"github.com/paddock-zk/paddock/core/txn"
)

// A Record is a payload whose checksum is right.
type Record struct {
	Offset  int64
	Payload []byte // valid until the next call to Next
}

// Zxid returns the zxid of the record's transaction.
func (r Record) Zxid() int64 { return txn.PeekZxid(r.Payload) }

// A Gap is a range of a file that is neither a record nor the zeros after the last one.
type Gap struct { //nolint:errname // a place in a file, which the caller interprets
	Start, End int64
	Problem    string
	// Resumes is true if a valid record starts at End.
	Resumes bool
	// Torn is true if an interrupted write could have left these bytes.
	// False proves damage. True does not rule it out.
	Torn bool
	// OneRecord is true if the range is known to be the record of the next zxid, and no more.
	OneRecord bool
}

func (g *Gap) Error() string { return fmt.Sprintf("%s at offset %d", g.Problem, g.Start) }

// A Reader reads the records of one file, and continues past gaps.
type Reader struct {
	window   window
	offset   int64
	lastZxid int64
	// searchBudget is how many more bytes may be checksummed without finding a record. It keeps
	// data that imitates records from making the search take quadratic time.
	searchBudget int64
}

// NewReader returns a Reader of a file of that size, whose name gives firstZxid.
func NewReader(file io.ReaderAt, size, firstZxid int64) *Reader {
	return &Reader{window: window{file: file, size: size}, lastZxid: firstZxid - 1, searchBudget: 8 * size}
}

// Offset returns where the next call to Next will start.
func (r *Reader) Offset() int64 { return r.offset }

// Next returns the next record. Its error is io.EOF if only zeros remain, a *Gap,
// after which Next may be called again, or the file's own error.
func (r *Reader) Next() (Record, error) {
	record, err := r.next()
	if r.window.err != nil {
		return Record{}, r.window.err
	}
	return record, err
}

func (r *Reader) next() (Record, error) {
	if r.offset == 0 {
		header := r.window.at(0, HeaderSize)
		if len(header) < HeaderSize || string(header[:len(magicAndVersion)]) != magicAndVersion {
			return Record{}, r.skipHeader()
		}
		r.offset = HeaderSize
	}
	payload, problem := r.recordAt(r.offset)
	if payload == nil {
		if r.window.skipZeros(r.offset) == r.window.size {
			return Record{}, io.EOF
		}
		return Record{}, r.skipGap(problem)
	}
	record := Record{r.offset, payload}
	r.offset += int64(len(payload)) + recordOverhead
	r.lastZxid = record.Zxid()
	return record, nil
}

// recordAt returns the payload of the record at offset, or why there is none.
func (r *Reader) recordAt(offset int64) (payload []byte, problem string) {
	prefix := r.window.at(offset, prefixSize)
	if len(prefix) < prefixSize {
		return nil, "an incomplete record"
	}
	sum, length := storedChecksum(prefix), storedLength(prefix)
	switch {
	case sum == 0 && length == 0:
		return nil, "zeros in place of a record"
	case length < txn.HeaderSize:
		return nil, "an impossible record length"
	case length+recordOverhead > r.window.size-offset:
		return nil, "a record that runs past the end of the file"
	case r.window.byteAt(offset+prefixSize+length) != endOfRecord:
		return nil, "a record without its end marker"
	}
	payload = r.window.at(offset+prefixSize, length)
	if checksum(payload) != sum {
		r.searchBudget -= length
		return nil, "a bad checksum"
	}
	return payload, ""
}
