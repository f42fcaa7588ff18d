//go:build linux || darwin

package machine

import (
	"math"
	"os"

	"github.com/pkg/errors"
	"golang.org/x/sys/unix"
)

// Descriptors returns how many files the process has open, and may have. Both are 0 if the system does not tell.
func Descriptors() (open, limit int64) {
	var allowed unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &allowed) != nil {
		return 0, 0
	}
	limit = int64(min(allowed.Cur, math.MaxInt64))
	dir, err := os.Open("/dev/fd")
	if errors.Is(err, unix.EMFILE) {
		return limit, limit
	} else if err != nil {
		return 0, 0
	}
	defer dir.Close() //nolint:errcheck // only read
	names, err := dir.Readdirnames(0)
	if err != nil {
		return 0, 0
	}
	return int64(len(names)) - 1, limit // one is dir itself
}

// SpaceAt describes the filesystem that holds path.
func SpaceAt(path string) (Space, error) {
	var info unix.Statfs_t
	err := unix.Statfs(path, &info)
	return Space{info.Blocks * uint64(info.Bsize), info.Bavail * uint64(info.Bsize)}, errors.WithStack(err)
}

// CheckWritable reports why this process could not write to a file or a folder. It changes nothing.
func CheckWritable(path string) error { return unix.Access(path, unix.R_OK|unix.W_OK) }
