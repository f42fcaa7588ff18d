package fstest

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"sync"
)

func openFlags(x *fixture) {
	x.write("file", "hello")
	x.okCount(x.open("file", os.O_WRONLY|os.O_CREATE).WriteString("J"))
	x.wantContent("file", "Jello")

	x.okCount(x.open("file", os.O_WRONLY|os.O_APPEND).WriteString("!"))
	x.wantContent("file", "Jello!")

	x.failsWith(fs.ErrExist, "O_EXCL on an existing file", x.tryOpen("file", os.O_RDWR|os.O_CREATE|os.O_EXCL))
	x.wantContent("file", "Jello!")

	x.open("file", os.O_WRONLY|os.O_TRUNC)
	x.wantContent("file", "")

	x.write("file", "again")
	file, err := x.fs.Create(x.path("file"))
	x.ok(err)
	x.ok(file.Close())
	x.wantContent("file", "")
}

func accessModes(x *fixture) {
	x.write("file", "kept")
	reader := x.open("file", os.O_RDONLY)
	_, err := reader.WriteString("lost")
	x.fails("Write on a read-only file", err)
	_, err = reader.WriteAt([]byte("lost"), 0)
	x.fails("WriteAt on a read-only file", err)
	x.fails("Truncate on a read-only file", reader.Truncate(0))
	x.wantContent("file", "kept")
}

func exclusiveCreate(x *fixture) {
	errs := make([]error, 8)
	var racers sync.WaitGroup
	for i := range errs {
		racers.Go(func() { errs[i] = x.tryOpen("file", os.O_WRONLY|os.O_CREATE|os.O_EXCL) })
	}
	racers.Wait()
	winners := 0
	for _, err := range errs {
		if err == nil {
			winners++
		} else {
			x.failsWith(fs.ErrExist, "losing a race to create", err)
		}
	}
	if winners != 1 {
		x.Fatalf("%d callers created the file, want 1", winners)
	}
}

func readWriteSeek(x *fixture) {
	file := x.create("file")
	seek := func(offset int64, whence int, want int64) {
		x.Helper()
		if got, err := file.Seek(offset, whence); got != want || err != nil {
			x.Fatalf("Seek(%d, %d) = %d, %v; want %d", offset, whence, got, err, want)
		}
	}
	buf := []byte("abc")
	x.okCount(file.Write(buf))
	copy(buf, "def") // the file must not have kept the buffer
	x.okCount(file.Write(buf))
	seek(2, io.SeekEnd, 8)
	x.okCount(file.WriteString("g"))
	x.wantContent("file", "abcdef\x00\x00g")

	seek(1, io.SeekStart, 1)
	seek(1, io.SeekCurrent, 2)
	rest, err := io.ReadAll(file)
	x.ok(err)
	if string(rest) != "cdef\x00\x00g" {
		x.Fatalf("read %q from offset 2", rest)
	}
	_, err = file.Read(buf)
	x.failsWith(io.EOF, "Read at the end", err)

	info, err := file.Stat()
	x.ok(err)
	if info.Name() != "file" || info.Size() != 9 || !info.Mode().IsRegular() {
		x.Fatalf("Stat of the open file = %s", fs.FormatFileInfo(info))
	}
}

func readAtWriteAt(x *fixture) {
	const gap = 10_001
	data := pattern(20_003)
	writer := x.create("file")
	reader := x.open("file", os.O_RDONLY) // sees later writes, before any sync
	if n, err := writer.WriteAt(data, gap); n != len(data) || err != nil {
		x.Fatalf("WriteAt = %d, %v; want %d", n, err, len(data))
	}
	x.okCount(writer.WriteString("start")) // WriteAt left the offset alone
	x.wantContent("file", "start"+zeros(gap-5)+string(data))

	buf := make([]byte, 9000)
	if n, err := reader.ReadAt(buf, gap+100); n != len(buf) || !bytes.Equal(buf, data[100:][:n]) {
		x.Fatalf("ReadAt = %d, %v, or gave the wrong bytes", n, err)
	}
	for left, want := range map[int]int{10: 10, 0: 0, -10: 0} {
		n, err := reader.ReadAt(buf, int64(gap+len(data)-left))
		if !errors.Is(err, io.EOF) || n != want || !bytes.HasSuffix(data, buf[:n]) {
			x.Fatalf("ReadAt %d bytes before the end = %d, %v; want the last %d and EOF", left, n, err, want)
		}
	}
	if _, err := io.ReadFull(reader, buf[:5]); err != nil || string(buf[:5]) != "start" {
		x.Fatalf("Read after ReadAt = %q, %v; want the start of the file", buf[:5], err)
	}
}

func truncate(x *fixture) {
	data := pattern(10_000)
	file := x.create("file")
	x.okCount(file.Write(data))
	x.ok(file.Truncate(5000))
	x.wantContent("file", string(data[:5000]))
	x.ok(file.Truncate(20_000))
	x.wantContent("file", string(data[:5000])+zeros(15_000))
	x.okCount(file.WriteString("!")) // Truncate left the offset alone
	x.ok(file.Sync())
	x.wantContent("file", string(data[:5000])+zeros(5000)+"!"+zeros(9999))
	x.fails("Truncate to a negative size", file.Truncate(-1))
}

// A host syncs on one goroutine while the engine writes on another.
func syncDuringWrite(x *fixture) {
	const batches, size = 8, 1000
	data := pattern(batches * size)
	file := x.create("file")
	var syncErr, writeErr error
	var syncer sync.WaitGroup
	syncer.Go(func() {
		for range batches {
			syncErr = errors.Join(syncErr, file.Sync())
		}
	})
	for i := range batches {
		_, err := file.WriteAt(data[i*size:][:size], int64(i*size))
		writeErr = errors.Join(writeErr, err)
	}
	syncer.Wait()
	x.ok(errors.Join(syncErr, writeErr))
	x.wantContent("file", string(data))
}

func closedFile(x *fixture) {
	file := x.create("file")
	x.okCount(file.WriteString("kept"))
	x.ok(file.Close())
	_, err := file.WriteAt([]byte("lost"), 0)
	x.fails("WriteAt after Close", err)
	_, err = file.ReadAt(make([]byte, 1), 0)
	x.fails("ReadAt after Close", err)
	x.fails("Truncate after Close", file.Truncate(0))
	x.fails("Sync after Close", file.Sync())
	x.wantContent("file", "kept")
}
