//go:build !linux

package machine

// PrefaultHeap does nothing here.
func PrefaultHeap(int64) (stop func()) { return func() {} }
