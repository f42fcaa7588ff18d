package tree

import "github.com/paddock-zk/paddock/core/internal/slab"

// Blobs are rounded up to a size class: by 8 bytes up to smallLimit, then by 64 up to slabLimit.
const (
	smallLimit   = 256
	smallStep    = 8
	slabLimit    = 4096
	mediumStep   = 64
	smallClasses = smallLimit / smallStep
	classCount   = smallClasses + (slabLimit-smallLimit)/mediumStep
)

// Large blobs are listed in tables of this many slice headers.
const (
	largeShift  = 7
	largeSlots  = 1 << largeShift
	headerBytes = 24
)

// An arena stores blobs in slabs that hold no pointers, so that the collector
// has nothing to scan and a blob costs no header. A blob is named by its size
// and a number. One above slabLimit gets an allocation of its own.
type arena struct {
	classes [classCount]sizeClass
	large   slab.Pool[*[largeSlots][]byte]
}

type sizeClass struct {
	slab.Pool[[]byte]
	slotSize int
}

func (a *arena) init() {
	for size := 1; size <= slabLimit; {
		class, slotSize, shift := classOf(size)
		a.classes[class] = sizeClass{slab.NewPool(shift, func() []byte { return make([]byte, slotSize<<shift) }), slotSize}
		size = slotSize + 1
	}
	a.large = slab.NewPool(largeShift, func() *[largeSlots][]byte { return new([largeSlots][]byte) })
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

func (a *arena) largeEntry(blob uint32) *[]byte {
	return &a.large.Slab(blob / largeSlots)[blob%largeSlots]
}

func (a *arena) bytes(blob uint32, size int) []byte {
	if size > slabLimit {
		return *a.largeEntry(blob)
	}
	class, slotSize, shift := classOf(size)
	start := int(blob&(1<<shift-1)) * slotSize
	return a.classes[class].Slab(blob >> shift)[start : start+size : start+slotSize]
}

func (a *arena) alloc(size int) uint32 {
	if size > slabLimit {
		return a.addLarge(make([]byte, size))
	}
	class, _, _ := classOf(size)
	return a.classes[class].Alloc()
}

func (a *arena) addLarge(content []byte) uint32 {
	blob := a.large.Alloc()
	*a.largeEntry(blob) = content
	return blob
}

// free returns the bytes that this leaves unused in a slab.
func (a *arena) free(blob uint32, size int) int {
	if size > slabLimit {
		*a.largeEntry(blob) = nil
		a.large.Free(blob)
		return headerBytes
	}
	class, slotSize, _ := classOf(size)
	a.classes[class].Free(blob)
	return slotSize
}

// usage returns the bytes of slabs that are in use, and those that an evacuation would release.
func (a *arena) usage() (used, excess int) {
	used, excess = a.large.Len()*headerBytes, a.large.Excess()*headerBytes
	for i := range a.classes {
		c := &a.classes[i]
		used += c.Len() * c.slotSize
		excess += c.Excess() * c.slotSize
	}
	return used, excess
}

func (a *arena) planEvacuation() {
	a.large.PlanEvacuation()
	for i := range a.classes {
		a.classes[i].PlanEvacuation()
	}
}

// evacuate moves a blob if its slab is to be emptied. It returns the blob's number, and the bytes moved.
func (a *arena) evacuate(blob uint32, size int) (newBlob uint32, moved int) {
	class, _, _ := classOf(size)
	switch {
	case size > slabLimit && a.large.ShouldMove(blob):
		newBlob = a.addLarge(a.bytes(blob, size))
	case size <= slabLimit && a.classes[class].ShouldMove(blob):
		newBlob = a.alloc(size)
		copy(a.bytes(newBlob, size), a.bytes(blob, size))
	default:
		return blob, 0
	}
	return newBlob, a.free(blob, size)
}
