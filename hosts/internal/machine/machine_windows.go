package machine

import (
	"github.com/pkg/errors"
	"golang.org/x/sys/windows"
)

// Descriptors returns zeros: Windows has no such limit.
func Descriptors() (open, limit int64) { return 0, 0 }

// SpaceAt describes the filesystem that holds path.
func SpaceAt(path string) (space Space, err error) {
	name, err := windows.UTF16PtrFromString(path)
	if err == nil {
		err = windows.GetDiskFreeSpaceEx(name, &space.FreeBytes, &space.TotalBytes, nil)
	}
	return space, errors.WithStack(err)
}

// CheckWritable finds nothing: there is no way to ask without writing.
func CheckWritable(string) error { return nil }
