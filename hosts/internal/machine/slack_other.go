//go:build !linux

package machine

// RelaxTimers does nothing here.
func RelaxTimers() {}
