// Package fault makes a filesystem fail on demand.
//
// An [Injector] numbers every call on the filesystems that it wraps, and on
// their files and locks. It can fail a call by its number, and show each call to
// a hook, which may record it, fail it, drop it or crash the filesystem below.
//
// A failed call has no effect, with two exceptions: a short write writes half
// of its bytes, and a failed Close still closes, as it does on Linux.
package fault

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"sync"
	"syscall"
)

// Faults to inject. Any other error works as ErrIO does. The caller receives
// them inside an fs.PathError.
var (
	// ErrNoSpace is ENOSPC.
	ErrNoSpace error = syscall.ENOSPC
	// ErrIO is EIO.
	ErrIO error = syscall.EIO
	// ErrShortWrite is a disk that fills in mid-write. It matches
	// io.ErrShortWrite and ENOSPC. On calls other than writes it is ErrNoSpace.
	ErrShortWrite = fmt.Errorf("%w: %w", io.ErrShortWrite, ErrNoSpace)
	// ErrDrop skips a call and reports success, as a disk that ignores
	// syncs does. Close, and calls that must return a value, fail instead.
	ErrDrop = errors.New("call dropped")
)

// A Kind groups the methods that do the same thing.
type Kind string

// The kinds of call. Name is not counted.
const (
	Open        Kind = "open"   // Open, and OpenFile without O_CREATE
	Create      Kind = "create" // Create, and OpenFile with O_CREATE
	Mkdir       Kind = "mkdir"  // Mkdir, MkdirAll
	Remove      Kind = "remove" // Remove, RemoveAll
	Rename      Kind = "rename"
	Stat        Kind = "stat"
	SetAttr     Kind = "setattr" // Chmod, Chown, Chtimes
	Lock        Kind = "lock"
	Read        Kind = "read"    // Read, ReadAt
	Readdir     Kind = "readdir" // Readdir, Readdirnames
	Write       Kind = "write"   // Write, WriteAt, WriteString
	Seek        Kind = "seek"
	Truncate    Kind = "truncate"
	Preallocate Kind = "preallocate"
	SyncFile    Kind = "syncfile" // Sync or Datasync of a file
	SyncDir     Kind = "syncdir"  // the same, of a directory
	Close       Kind = "close"    // of a file or a lock
)

// A Call is a call that is about to be made.
type Call struct {
	N       int // 1 for the injector's first call
	Kind    Kind
	Path    string // for a file's method, the name that it was opened by
	NewPath string // for Rename
}

// String gives a line for a trace, such as "rename a b". It leaves out the
// number, so that one more call changes only one line.
func (c Call) String() string {
	if c.Kind == Rename {
		return fmt.Sprintf("%s %s %s", c.Kind, c.Path, c.NewPath)
	}
	return fmt.Sprintf("%s %s", c.Kind, c.Path)
}

// An Injector decides which calls fail. Its zero value lets all of them pass,
// and it is safe for concurrent use. To keep counting across a crash, wrap the
// new filesystem with the same Injector.
type Injector struct {
	mu       sync.Mutex
	calls    int
	failures []failure
	hook     func(Call) error
}

type failure struct {
	applies func(Call) bool
	err     error
}

// Calls returns the number of calls so far, failed ones included.
func (in *Injector) Calls() int {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.calls
}

// FailAt makes call number n fail with err. The next call is number Calls()+1.
func (in *Injector) FailAt(n int, err error) {
	in.plan(err, func(c Call) bool { return c.N == n })
}

// FailFrom makes call number n and all later ones fail with err, until Heal.
// If kinds are given, calls of other kinds pass: a full disk can still be read.
func (in *Injector) FailFrom(n int, err error, kinds ...Kind) {
	in.plan(err, func(c Call) bool {
		return c.N >= n && (len(kinds) == 0 || slices.Contains(kinds, c.Kind))
	})
}

func (in *Injector) plan(err error, applies func(Call) bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.failures = append(in.failures, failure{applies, err})
}

// Heal cancels every FailAt and FailFrom. The hook stays.
func (in *Injector) Heal() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.failures = nil
}

// SetHook has hook called before every call, on the caller's goroutine and with
// no lock held. An error from it is injected, ahead of any planned failure.
// A nil hook removes the current one.
func (in *Injector) SetHook(hook func(Call) error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.hook = hook
}

// intercept counts a call and returns the fault to inject, if any.
func (in *Injector) intercept(c Call) error {
	in.mu.Lock()
	in.calls++
	c.N = in.calls
	hook, failures := in.hook, in.failures
	in.mu.Unlock()

	var err error
	if hook != nil {
		err = hook(c)
	}
	for _, f := range failures {
		if err == nil && f.applies(c) {
			err = f.err
		}
	}
	if err == nil {
		return nil
	}
	if c.Kind != Write && errors.Is(err, ErrShortWrite) {
		err = ErrNoSpace
	}
	return &fs.PathError{Op: string(c.Kind), Path: c.Path, Err: err}
}

// do makes a call that returns only an error, and so can be dropped.
func (in *Injector) do(c Call, call func() error) error {
	err := in.intercept(c)
	if err == nil {
		return call()
	}
	if errors.Is(err, ErrDrop) {
		return nil
	}
	return err
}

// get makes a call that returns a value.
func get[T any](in *Injector, c Call, call func() (T, error)) (T, error) {
	if err := in.intercept(c); err != nil {
		var none T
		return none, err
	}
	return call()
}
