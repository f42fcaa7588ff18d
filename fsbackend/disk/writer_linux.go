package disk

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// FindWriter implements fsbackend.WriterFinder. A lease sees into other containers, but needs
// the file's owner and a local filesystem. /proc needs neither, and names the process.
func (filesystem) FindWriter(name string) (writer string, found bool) {
	err := tryReadLease(name)
	// A child of this program holds its closed files for a moment, between fork and exec.
	for retries := 10; retries > 0 && errors.Is(err, unix.EAGAIN); retries-- {
		time.Sleep(50 * time.Millisecond)
		err = tryReadLease(name)
	}
	if err == nil {
		return "", false
	}
	if writer, found := findWriterInProc(name); found {
		return writer, true
	}
	return "another process", errors.Is(err, unix.EAGAIN)
}

// tryReadLease gives EAGAIN if the file is open for writing: see fcntl(2).
func tryReadLease(name string) error {
	opened, err := os.Open(name)
	if err != nil {
		return err
	}
	defer opened.Close() //nolint:errcheck // only read
	return file{opened}.control("lease", func(fd uintptr) error {
		var stat unix.Statfs_t
		if err := unix.Fstatfs(int(fd), &stat); err != nil {
			return err
		}
		switch uint32(stat.Type) {
		case unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC:
			return errors.ErrUnsupported // these also give EAGAIN for a lease that their server has not granted
		}
		if _, err := unix.FcntlInt(fd, unix.F_SETLEASE, unix.F_RDLCK); err != nil {
			return err
		}
		_, err := unix.FcntlInt(fd, unix.F_SETLEASE, unix.F_UNLCK)
		return err
	})
}

// findWriterInProc passes over the processes that it may not look into, and those that end meanwhile.
func findWriterInProc(name string) (writer string, found bool) {
	wanted, err := os.Stat(name)
	if err != nil {
		return "", false
	}
	self, _ := os.Readlink("/proc/self")
	links, _ := filepath.Glob("/proc/[0-9]*/fd/*")
	for _, link := range links {
		process := filepath.Dir(filepath.Dir(link))
		// Comparing names first avoids a stat of some other file, on a mount that may hang.
		if target, _ := os.Readlink(link); filepath.Base(target) != filepath.Base(name) || filepath.Base(process) == self {
			continue
		}
		if info, err := os.Stat(link); err == nil && os.SameFile(info, wanted) && isOpenForWriting(filepath.Join(process, "fdinfo", filepath.Base(link))) {
			command, _ := os.ReadFile(filepath.Join(process, "comm"))
			return fmt.Sprintf("process %s (%q)", filepath.Base(process), strings.TrimSpace(string(command))), true
		}
	}
	return "", false
}

func isOpenForWriting(fdinfo string) bool {
	text, _ := os.ReadFile(fdinfo)
	_, rest, _ := strings.Cut(string(text), "flags:")
	octal, _, _ := strings.Cut(rest, "\n")
	flags, _ := strconv.ParseUint(strings.TrimSpace(octal), 8, 64)
	return flags&unix.O_ACCMODE != unix.O_RDONLY
}
