package tree

import "encoding/binary"

// Blobs are rounded up to a size class: by 8 bytes up to smallLimit, then by 64 up to slabLimit.
const (
	smallLimit   = 256
	smallStep    = 8
	slabLimit    = 4096
	mediumStep   = 64
	smallClasses = smallLimit / smallStep
	classCount   = smallClasses + (slabLimit-smallLimit)/mediumStep
)

// An arena stores blobs in slabs that hold no pointers, so that the collector
// has nothing to scan and a blob costs no header. A blob is named by its size
// and a number. One above slabLimit gets an allocation of its own.
type arena struct {
	classes   [classCount]sizeClass
	large     [][]byte
	freeLarge []uint32
}

type sizeClass struct {
	slabs [][]byte
	used  uint32 // slots ever handed out
	free  uint32 // one more than the first free slot, whose bytes hold the next such link
}

// classOf gives slabs that are whole pages, so that the allocator adds no padding.
func classOf(size int) (class, slotSize int, slabShift uint) {
	if size <= smallLimit {
		class = max(size-1, 0) / smallStep
		return class, (class + 1) * smallStep, 10
	}
	steps := (size - smallLimit - 1) / mediumStep
	return smallClasses + steps, smallLimit + (steps+1)*mediumStep, 7
}

// fitsSameSlot reports whether a blob can change size where it is.
func fitsSameSlot(oldSize, newSize int) bool {
	if oldSize > slabLimit || newSize > slabLimit {
		return oldSize == newSize
	}
	oldClass, _, _ := classOf(oldSize)
	newClass, _, _ := classOf(newSize)
	return oldClass == newClass
}

func (a *arena) bytes(blob uint32, size int) []byte {
	if size > slabLimit {
		return a.large[blob]
	}
	class, slotSize, shift := classOf(size)
	start := int(blob&(1<<shift-1)) * slotSize
	return a.classes[class].slabs[blob>>shift][start : start+size : start+slotSize]
}

func (a *arena) alloc(size int) uint32 {
	if size > slabLimit {
		return a.allocLarge(size)
	}
	class, slotSize, shift := classOf(size)
	c := &a.classes[class]
	if c.free != 0 {
		blob := c.free - 1
		c.free = binary.NativeEndian.Uint32(a.bytes(blob, slotSize))
		return blob
	}
	if int(c.used>>shift) == len(c.slabs) {
		c.slabs = append(c.slabs, make([]byte, slotSize<<shift))
	}
	c.used++
	return c.used - 1
}

func (a *arena) allocLarge(size int) uint32 {
	if last := len(a.freeLarge) - 1; last >= 0 {
		blob := a.freeLarge[last]
		a.large[blob], a.freeLarge = make([]byte, size), a.freeLarge[:last]
		return blob
	}
	a.large = append(a.large, make([]byte, size))
	return uint32(len(a.large) - 1)
}

func (a *arena) free(blob uint32, size int) {
	if size > slabLimit {
		a.large[blob], a.freeLarge = nil, append(a.freeLarge, blob)
		return
	}
	class, slotSize, _ := classOf(size)
	c := &a.classes[class]
	binary.NativeEndian.PutUint32(a.bytes(blob, slotSize), c.free)
	c.free = blob + 1
}
