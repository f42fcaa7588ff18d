package disk

import (
	"errors"

	"golang.org/x/sys/windows"
)

// FindWriter implements fsbackend.WriterFinder. An open that does not share writing fails while there is a writer.
func (filesystem) FindWriter(name string) (writer string, found bool) {
	path, err := windows.UTF16PtrFromString(name)
	if err != nil {
		return "", false
	}
	handle, err := windows.CreateFile(path, windows.GENERIC_READ, windows.FILE_SHARE_READ|windows.FILE_SHARE_DELETE, nil, windows.OPEN_EXISTING, 0, 0)
	if err == nil {
		_ = windows.CloseHandle(handle) // only opened
	}
	return "another process", errors.Is(err, windows.ERROR_SHARING_VIOLATION)
}
