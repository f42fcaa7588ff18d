package machine

import (
	"runtime"
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// PrefaultHeap has another core fault in the next size bytes that the heap will hand out.
// A quarter of loading a large tree is otherwise spent in page faults. It is only advice.
// After stop, no more pages are faulted in.
func PrefaultHeap(size int64) (stop func()) {
	// A step is one huge page, since the process can map no memory during it.
	const leastWorthwhile, step = 32 << 20, 2 << 20
	if size < leastWorthwhile {
		return func() {}
	}
	// Only the address is kept, so the collection frees the block for the allocations to come.
	// Go never unmaps its heap, and neither advice changes what the pages hold.
	start := uintptr(unsafe.Pointer(unsafe.SliceData(make([]byte, size))))
	advise := func(offset, length int64, advice uintptr) {
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, start+uintptr(offset), uintptr(length), advice) // an older kernel refuses
	}
	advise(0, size, unix.MADV_HUGEPAGE)
	runtime.GC()
	var stopped atomic.Bool
	var faulting sync.WaitGroup
	faulting.Go(func() {
		for offset := int64(0); offset < size && !stopped.Load(); offset += step {
			advise(offset, min(step, size-offset), unix.MADV_POPULATE_WRITE)
		}
	})
	return func() {
		stopped.Store(true)
		faulting.Wait()
	}
}
