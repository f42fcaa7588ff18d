package mem

import "maps"

const (
	pageSize   = 4096
	sectorSize = 512 // the unit that a power cut cannot tear
)

// A page never changes once an image holds it, so images and clones share
// pages freely. A nil page is all zeros.
type page [pageSize]byte

// with returns a copy of p that has data at the given offset.
func (p *page) with(offset int64, data []byte) *page {
	var edited page
	if p != nil {
		edited = *p
	}
	copy(edited[offset:], data)
	if edited == (page{}) {
		return nil
	}
	stored := edited // only a page that is kept reaches the heap
	return &stored
}

// bytes returns the page's content, for reading only.
func (p *page) bytes() []byte {
	if p == nil {
		return zeros[:]
	}
	return p[:]
}

var zeros page

// An image is one version of a file. Bytes at and beyond size are zero.
type image struct {
	size  int64
	pages map[int64]*page // by page number; holds no nil
}

func (im *image) clone() image { return image{im.size, maps.Clone(im.pages)} }

func (im *image) setPage(number int64, p *page) {
	if p == nil {
		delete(im.pages, number)
		return
	}
	if im.pages == nil {
		im.pages = map[int64]*page{}
	}
	im.pages[number] = p
}

// patch writes as much of data as fits in the page at offset, and returns how
// much that was. It leaves the size alone.
func (im *image) patch(data []byte, offset int64) int64 {
	number, within := offset/pageSize, offset%pageSize
	im.setPage(number, im.pages[number].with(within, data))
	return min(int64(len(data)), pageSize-within)
}

func (im *image) readAt(buf []byte, offset int64) int {
	buf = buf[:min(int64(len(buf)), max(im.size-offset, 0))]
	for rest := buf; len(rest) > 0; {
		n := copy(rest, im.pages[offset/pageSize].bytes()[offset%pageSize:])
		rest, offset = rest[n:], offset+int64(n)
	}
	return len(buf)
}

func (im *image) resize(size int64) {
	shrinks := size < im.size
	im.size = size
	if shrinks {
		im.clearTail()
	}
}

// clearTail zeroes everything at and beyond the size.
func (im *image) clearTail() {
	maps.DeleteFunc(im.pages, func(number int64, _ *page) bool { return number > im.size/pageSize })
	im.patch(zeros[:], im.size)
}
