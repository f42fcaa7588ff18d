package mem

import (
	"maps"
	"slices"
)

// historySlack is how many unsynced changes a file may gather, beyond a share
// of its dirty pages, before they are merged.
const historySlack = 1024

// content is a file's bytes, as read and as a power cut would leave them.
type content struct {
	live, durable image
	unsynced      []dataChange // replaying these on durable gives live
	merged        int          // len(unsynced) after the last merge
}

// A dataChange is a write to [start, end), which lies in one page, or else a
// change of the size to end.
type dataChange struct {
	isResize   bool
	start, end int64
	page       *page // the whole page, just after the write
}

// sectors returns the number of sectors that the change wrote.
func (d dataChange) sectors() int64 {
	if d.isResize {
		return 0
	}
	return (d.end-1)/sectorSize - d.start/sectorSize + 1
}

func (c *content) clone() content {
	return content{c.live.clone(), c.durable.clone(), slices.Clone(c.unsynced), c.merged}
}

func (c *content) writeAt(data []byte, offset int64) {
	for len(data) > 0 {
		n := c.live.patch(data, offset)
		c.live.size = max(c.live.size, offset+n)
		c.record(dataChange{start: offset, end: offset + n, page: c.live.pages[offset/pageSize]})
		data, offset = data[n:], offset+n
	}
}

func (c *content) truncate(size int64) {
	if size != c.live.size {
		c.live.resize(size)
		c.record(dataChange{isResize: true, end: size})
	}
}

func (c *content) record(d dataChange) {
	c.unsynced = append(c.unsynced, d)
	if len(c.unsynced) > c.merged+c.merged/4+historySlack {
		c.merge()
	}
}

// merge bounds the history of a file that is never synced, by rewriting it as
// one change for each dirty page. A crash can still lose or tear all of it, but
// no longer finds the versions in between.
func (c *content) merge() {
	smallest, dirty := c.durable.size, map[int64]bool{}
	for _, d := range c.unsynced {
		if d.isResize {
			smallest = min(smallest, d.end)
		} else if d.start/pageSize*pageSize < c.live.size {
			dirty[d.start/pageSize] = true
		}
	}
	changes := []dataChange{{isResize: true, end: smallest}}
	for _, number := range slices.Sorted(maps.Keys(dirty)) {
		start := number * pageSize
		end := min(start+pageSize, c.live.size)
		changes = append(changes, dataChange{start: start, end: end, page: c.live.pages[number]})
	}
	c.unsynced = append(changes, dataChange{isResize: true, end: c.live.size})
	c.merged = len(c.unsynced)
}

func (c *content) sync() {
	for _, d := range c.unsynced {
		if d.isResize {
			c.durable.resize(d.end)
		} else {
			c.durable.setPage(d.start/pageSize, d.page)
			c.durable.size = max(c.durable.size, d.end)
		}
	}
	c.unsynced, c.merged = nil, 0
}

// crash replays the changes that survive a power cut. A sector's bytes and the
// growth of the file over them survive apart, so a file can end in zeros.
func (c *content) crash(policy crashPolicy) {
	var steps int64
	for _, d := range c.unsynced {
		steps += max(2*d.sectors(), 1)
	}
	survives, found := policy(int(steps)), &c.durable
	for _, d := range c.unsynced {
		if d.isResize && survives() {
			found.size = d.end
			found.clearTail()
		}
		for i := range d.sectors() {
			start := (d.start/sectorSize + i) * sectorSize
			if survives() {
				found.size = max(found.size, min(start+sectorSize, d.end))
			}
			if survives() {
				found.patch(d.page.bytes()[start%pageSize:][:sectorSize], start)
			}
		}
	}
	found.clearTail()
	*c = content{live: found.clone(), durable: *found}
}
