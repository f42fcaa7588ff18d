//go:build !linux && !darwin && !windows

package machine

import "errors"

// Descriptors returns zeros, which mean that the system does not tell.
func Descriptors() (open, limit int64) { return 0, 0 }

// SpaceAt fails: there is no portable way to ask.
func SpaceAt(string) (Space, error) { return Space{}, errors.ErrUnsupported }

// CheckWritable finds nothing: there is no way to ask without writing.
func CheckWritable(string) error { return nil }
