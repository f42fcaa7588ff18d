//go:build !linux && !darwin

package disk

// Datasync implements fsbackend.Datasyncer with a full sync, which on Windows
// is FlushFileBuffers.
func (f file) Datasync() error { return f.Sync() }

// reserve leaves the work to the Truncate that follows. On Windows that
// allocates the clusters, since files there are not sparse unless marked so.
func (file) reserve(int64) error { return nil }
