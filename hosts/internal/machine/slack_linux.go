package machine

import (
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// RelaxTimers lets the kernel end this process's sleeps a little late. While a sync runs, Go's monitor
// thread sleeps for 20 µs at a time, and on a virtual machine those wake-ups were a fifth of a lone write's cost.
func RelaxTimers() {
	const slack = 250 * time.Microsecond
	_, _, _ = syscall.AllThreadsSyscall(unix.SYS_PRCTL, unix.PR_SET_TIMERSLACK, uintptr(slack), 0) // refused with cgo, and only advice
}
