// Package machine asks the operating system how much of its resources is in use, and gives it advice.
package machine

// Space is the size of a filesystem, and how much of it this user may still write.
type Space struct{ TotalBytes, FreeBytes uint64 }
