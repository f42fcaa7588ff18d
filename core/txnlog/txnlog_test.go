package txnlog

import (
	"bytes"
	"encoding/hex"
	"errors"
	"io"
	"runtime"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/afero"
	"pgregory.net/rapid"

	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/fsbackend/fault"
	"github.com/paddock-zk/paddock/fsbackend/mem"
)

const fileHeader = "ZKLG\x00\x00\x00\x02\x00\x00\x00\x00\x00\x00\x00\x00"

func payloadOf(zxid int64, data []byte) []byte {
	t := txn.Txn{
		Header:  txn.Header{Session: 1, Zxid: zxid, Type: wire.OpSetData},
		Changes: []txn.Change{{Type: wire.OpSetData, Path: []byte("/"), Data: data, Version: 1}},
	}
	return t.Append(nil)
}

func recordOf(zxid int64, data []byte) []byte {
	record := AppendRecord(nil, payloadOf(zxid, data), false)
	fillChecksums(record)
	return record
}

func logOf(records ...[]byte) []byte { return append([]byte(fileHeader), slices.Concat(records...)...) }

type fataler interface {
	Helper()
	Fatal(args ...any)
}

func must(t fataler, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// readAll also checks that the reader moves forward, and stays in the file.
func readAll(t fataler, file io.ReaderAt, size int) (payloads [][]byte, gaps []Gap) {
	t.Helper()
	for r := NewReader(file, int64(size), 1); ; {
		before := r.Offset()
		record, err := r.Next()
		var gap *Gap
		switch {
		case errors.Is(err, io.EOF):
			return payloads, gaps
		case errors.As(err, &gap):
			gaps = append(gaps, *gap)
		default:
			must(t, err)
			payloads = append(payloads, bytes.Clone(record.Payload))
		}
		if r.Offset() <= before || r.Offset() > int64(max(size, HeaderSize)) {
			t.Fatal("went from offset ", before, " to ", r.Offset())
		}
	}
}

func readBytes(t fataler, log []byte) ([][]byte, []Gap) {
	t.Helper()
	return readAll(t, bytes.NewReader(log), len(log))
}

// A diskFile can preallocate, and notes what is asked of it.
type diskFile struct {
	afero.File
	reserved     []int64
	writtenBytes int
	datasyncs    int
}

func (f *diskFile) Preallocate(size int64) error {
	f.reserved = append(f.reserved, size)
	return f.Truncate(size)
}

func (f *diskFile) Datasync() error {
	f.datasyncs++
	return f.Sync()
}

func (f *diskFile) WriteAt(b []byte, offset int64) (int, error) {
	f.writtenBytes += len(b)
	return f.File.WriteAt(b, offset)
}

func create(t fataler, fs afero.Fs) afero.File {
	t.Helper()
	file, err := fs.Create("/log")
	must(t, err)
	return file
}

func contents(t fataler, fs afero.Fs) []byte {
	t.Helper()
	log, err := afero.ReadFile(fs, "/log")
	must(t, err)
	return log
}

func TestLayout(t *testing.T) {
	fs := mem.New()
	w, err := NewWriter(create(t, fs), 1024)
	must(t, err)
	must(t, w.Append(AppendRecord(nil, []byte("Wikipedia"), false)))
	must(t, w.Close())
	want := hex.EncodeToString([]byte(fileHeader)) + "0000000011e60398" + "00000009" + "57696b697065646961" + "42"
	if got := hex.EncodeToString(contents(t, fs)); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestWhatIsWrittenIsRead(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		fs := mem.New()
		w, err := NewWriter(&diskFile{File: create(t, fs)}, rapid.SampledFrom([]int64{0, 1, 1024, 1 << 18}).Draw(t, "step"))
		must(t, err)
		var want [][]byte
		sizes := rapid.SampledFrom([]int{0, 1, 500, smallBatch, windowSize})
		for _, batch := range rapid.SliceOfN(rapid.SliceOfN(sizes, 1, 3), 0, 4).Draw(t, "batches") {
			var records []byte
			for _, size := range batch {
				want = append(want, payloadOf(int64(len(want)+1), bytes.Repeat([]byte{byte(len(want))}, size)))
				records = AppendRecord(records, want[len(want)-1], false)
			}
			must(t, w.Append(records))
		}
		if rapid.Bool().Draw(t, "close") {
			must(t, w.Close())
		}
		if got, gaps := readBytes(t, contents(t, fs)); !slices.EqualFunc(got, want, bytes.Equal) || gaps != nil {
			t.Fatalf("read %d of %d records, and gaps %v", len(got), len(want), gaps)
		}
	})
}

// A bypassingFile writes whole blocks, as the real disk's does. It fails after failAfter such writes, having made the write.
type bypassingFile struct {
	diskFile
	failAfter int
}

type blockWriter struct{ *bypassingFile }

func (f *bypassingFile) BypassCache() (io.WriterAt, bool) { return blockWriter{f}, true }

func (w blockWriter) WriteAt(b []byte, offset int64) (int, error) {
	_, err := w.File.WriteAt(slices.Concat(b, make([]byte, -(offset+int64(len(b)))&4095)), offset)
	w.failAfter--
	if w.failAfter < 0 {
		return 0, fault.ErrIO
	}
	return len(b), err
}

func TestPastTheCacheOnlyWhatWasSyncedIsRead(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		fs := mem.New()
		file := &bypassingFile{diskFile{File: create(t, fs)}, rapid.IntRange(0, 10).Draw(t, "failAfter")}
		w, err := NewWriter(file, rapid.SampledFrom([]int64{0, 1024, 1 << 20}).Draw(t, "step"))
		must(t, errors.Join(err, w.Sync()))
		w.BypassCache()
		var want [][]byte
		for i, size := range rapid.SliceOfN(rapid.SampledFrom([]int{0, 500, 4096, smallBatch}), 1, 6).Draw(t, "sizes") {
			payload := payloadOf(int64(i+1), bytes.Repeat([]byte{1}, size))
			if err := errors.Join(w.Append(AppendRecord(nil, payload, false)), w.Sync()); (err != nil) != (file.failAfter < 0) {
				t.Fatalf("got %v, with %d writes left", err, file.failAfter)
			} else if err == nil {
				want = append(want, payload)
			}
		}
		if rapid.Bool().Draw(t, "close") {
			_ = w.Close() // which repeats any failure
		}
		if got, gaps := readBytes(t, contents(t, fs)); !slices.EqualFunc(got, want, bytes.Equal) || gaps != nil || file.writtenBytes != HeaderSize {
			t.Fatalf("read %d of %d records, and gaps %v; %d bytes went through the cache", len(got), len(want), gaps, file.writtenBytes)
		}
	})
}

func TestSpaceIsReservedInStepsAndZeroedOnce(t *testing.T) {
	const step = 256 << 10
	fs := mem.New()
	file := &diskFile{File: create(t, fs)}
	w, err := NewWriter(file, step)
	must(t, err)
	record, size := recordOf(1, make([]byte, 1000)), HeaderSize
	for range 300 {
		must(t, w.Append(record))
		must(t, w.Sync())
		size += len(record)
	}
	if want := []int64{HeaderSize + step, HeaderSize + 2*step}; !slices.Equal(file.reserved, want) || file.datasyncs != 300 {
		t.Errorf("reserved %v with %d datasyncs, want %v", file.reserved, file.datasyncs, want)
	}
	if zeroed := file.writtenBytes - size; zeroed < size-4*len(record) || zeroed > size+zeroStride {
		t.Errorf("wrote %d zeros ahead of %d bytes", zeroed, size)
	}
	must(t, w.Close())
	if len(contents(t, fs)) != size {
		t.Error("Close left the padding")
	}
}

func TestFailureIsFinal(t *testing.T) {
	for _, kind := range []fault.Kind{fault.Write, fault.Truncate, fault.SyncFile} {
		var injector fault.Injector
		fs, first := mem.New(), recordOf(1, nil)
		w, err := NewWriter(create(t, injector.Wrap(fs)), 1)
		must(t, errors.Join(err, w.Append(first), w.Sync()))
		injector.FailFrom(0, fault.ErrIO, kind)
		if err := errors.Join(w.Append(recordOf(2, nil)), w.Sync()); !errors.Is(err, fault.ErrIO) {
			t.Errorf("%s: got %v", kind, err)
		}
		injector.Heal()
		if w.Append(recordOf(3, nil)) == nil || w.Sync() == nil || w.Close() == nil {
			t.Errorf("%s: a later call succeeded", kind)
		}
		if got, _ := readBytes(t, contents(t, fs)); len(got) != 1 {
			t.Errorf("%s: %d records can be read, and one was synced", kind, len(got))
		}
	}
}

func TestGaps(t *testing.T) {
	data := bytes.Repeat([]byte{'x'}, 1500)
	first, second, third := recordOf(1, data), recordOf(2, data), recordOf(3, data)
	start := int64(HeaderSize + len(first))
	end := start + int64(len(second))
	with := func(offset int, patch ...byte) []byte {
		return slices.Concat(second[:offset], patch, second[offset+len(patch):])
	}
	toSector := int(sectorSize - start%sectorSize)
	for name, test := range map[string]struct {
		rest []byte
		want Gap
	}{
		"cut short":            {second[:100], Gap{End: start + 100, Torn: true}},
		"cut short, and zeros": {append(second[:100:100], make([]byte, 5000)...), Gap{End: start + 100, Torn: true}},
		"a sector lost":        {with(toSector, make([]byte, sectorSize)...), Gap{End: end, Torn: true, OneRecord: true}},
		"the first sector lost": {
			append(with(0, make([]byte, toSector)...), third...), Gap{End: end, Resumes: true, Torn: true},
		},
		"too little for a record": {[]byte("some stray bytes"), Gap{End: start + 16, Torn: true}},
		"garbage":                 {bytes.Repeat([]byte{7}, 100), Gap{End: start + 100}},
		"less than a sector lost": {with(toSector, make([]byte, sectorSize-1)...), Gap{End: end, OneRecord: true}},
		"the checksum":            {with(7, second[7]+1), Gap{End: end, OneRecord: true}},
		"the length":              {with(8, 1), Gap{End: end, OneRecord: true}},
		"the zxid":                {with(prefixSize+zxidOffset, 1), Gap{End: end, OneRecord: true}},
		"the marker":              {with(len(second)-1, 'C'), Gap{End: end, OneRecord: true}},
		"another zxid's record":   {append(third[:len(third)-1:len(third)-1], 'C'), Gap{End: end}},
		"the length, mid-log":     {append(with(8, 1), third...), Gap{End: end, Resumes: true, OneRecord: true}},
	} {
		_, gaps := readBytes(t, logOf(first, test.rest))
		test.want.Start = start
		if len(gaps) > 0 {
			gaps[0].Problem = ""
		}
		if diff := cmp.Diff([]Gap{test.want}, gaps); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestReadErrorIsNoGap(t *testing.T) {
	var injector fault.Injector
	fs, log := mem.New(), logOf(recordOf(1, make([]byte, windowSize)), recordOf(2, nil))
	must(t, afero.WriteFile(fs, "/log", log, 0o600))
	for failing := 1; failing <= 4; failing++ {
		file, err := injector.Wrap(fs).Open("/log")
		must(t, err)
		injector.FailAt(injector.Calls()+failing, fault.ErrIO)
		for r := NewReader(file, int64(len(log)), 1); err == nil; {
			_, err = r.Next()
		}
		if !errors.Is(err, fault.ErrIO) {
			t.Errorf("read %d failed, and gave %v", failing, err)
		}
	}
}

type countingReader struct {
	io.ReaderAt
	bytes int
}

func (r *countingReader) ReadAt(b []byte, offset int64) (int, error) {
	r.bytes += len(b)
	return r.ReaderAt.ReadAt(b, offset)
}

// Each imitation has a length that ends on a marker, so only its checksum gives it away.
func TestImitationsCostLinearTime(t *testing.T) {
	const unit, count = 64, 1 << 15
	imitation := make([]byte, unit)
	copy(imitation, recordOf(2, nil)[:prefixSize+txn.HeaderSize])
	copy(imitation[8:], wire.AppendInt32(nil, unit*count/2-recordOverhead))
	imitation[unit-1] = endOfRecord
	log := logOf(recordOf(1, nil), bytes.Repeat(imitation, count))
	file := &countingReader{ReaderAt: bytes.NewReader(log)}
	if _, gaps := readAll(t, file, len(log)); len(gaps) != 1 || gaps[0].Torn || file.bytes > 30*len(log) {
		t.Errorf("read %d bytes of a log of %d, and found %+v", file.bytes, len(log), gaps)
	}
}

func TestLengthIsCheckedBeforeItAllocates(t *testing.T) {
	log := logOf(wire.AppendInt32(make([]byte, 8), 1<<31-1), recordOf(1, nil))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	readBytes(t, log)
	runtime.ReadMemStats(&after)
	if after.TotalAlloc-before.TotalAlloc > 1<<20 {
		t.Errorf("allocated %d bytes", after.TotalAlloc-before.TotalAlloc)
	}
}

func FuzzReader(f *testing.F) {
	first, second := recordOf(1, []byte("one")), recordOf(2, recordOf(3, nil))
	f.Add(logOf(first, second, make([]byte, 50)))
	f.Add(logOf(first[:30], make([]byte, sectorSize), second))
	f.Add([]byte(fileHeader[:7]))
	f.Fuzz(func(t *testing.T, log []byte) {
		payloads, gaps := readBytes(t, log)
		// Records and gaps must account for every byte that is not padding.
		rest := bytes.Clone(log)
		for _, gap := range gaps {
			clear(rest[gap.Start:gap.End])
		}
		clear(rest[:min(len(rest), HeaderSize)])
		for _, payload := range payloads {
			record := AppendRecord(nil, payload, false)
			fillChecksums(record)
			at := bytes.Index(rest, record)
			if at < 0 {
				t.Fatalf("the file has no record of %x", payload)
			}
			clear(rest[at:][:len(record)])
		}
		if len(bytes.Trim(rest, "\x00")) > 0 {
			t.Fatalf("passed over %x in silence", rest)
		}
	})
}
