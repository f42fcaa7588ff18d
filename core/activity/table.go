package activity

import (
	"bytes"
	"cmp"
	"hash/crc32"
	"maps"
	"slices"
)

// Counts measures activity. Outside a Meter each is a rate, by the second.
type Counts struct {
	Reads  float64 `json:"reads"`
	Writes float64 `json:"writes"`
	// Bytes covers the paths, the data written, and the results of reads.
	Bytes       float64 `json:"bytes"`
	WatchEvents float64 `json:"watchEvents"`
}

// Add takes in other.
func (c *Counts) Add(other Counts) {
	*c = Counts{c.Reads + other.Reads, c.Writes + other.Writes, c.Bytes + other.Bytes, c.WatchEvents + other.WatchEvents}
}

func (c *Counts) scale(by float64) {
	*c = Counts{c.Reads * by, c.Writes * by, c.Bytes * by, c.WatchEvents * by}
}

func (c *Counts) measures() [4]float64 {
	return [...]float64{c.Reads, c.Writes, c.Bytes, c.WatchEvents}
}

// shareOf adds up the shares that c has of each of total's measures.
func (c *Counts) shareOf(total *Counts) float64 {
	return c.Reads/(total.Reads+1) + c.Writes/(total.Writes+1) + c.Bytes/(total.Bytes+1) + c.WatchEvents/(total.WatchEvents+1)
}

const (
	tableSets  = 128
	rowsPerSet = 4
)

type row struct {
	key    []byte
	counts Counts
}

// A table is a set-associative cache of counts. A new key replaces the row of its set that has the
// least share of the total, so busy keys stay however many others pass. No key is given another's counts.
type table struct {
	sets [tableSets][rowsPerSet]row
	used [tableSets]uint8
}

// clear keeps the keys' memory.
func (t *table) clear() { t.used = [tableSets]uint8{} }

func (t *table) add(key []byte, counts Counts, total *Counts) {
	index := crc32.ChecksumIEEE(key) % tableSets
	set, used := &t.sets[index], int(t.used[index])
	for i := range used {
		if bytes.Equal(set[i].key, key) {
			set[i].counts.Add(counts)
			return
		}
	}
	free := used
	if used < rowsPerSet {
		t.used[index]++
	} else {
		free = leastBusy(set, total)
	}
	set[free] = row{append(set[free].key[:0], key...), counts}
}

func leastBusy(set *[rowsPerSet]row, total *Counts) (least int) {
	leastShare := set[0].counts.shareOf(total)
	for i := 1; i < rowsPerSet; i++ {
		if share := set[i].counts.shareOf(total); share < leastShare {
			least, leastShare = i, share
		}
	}
	return least
}

// busiest adds up the tables, and returns the rows that are among the first n by any measure, sorted by key.
func busiest(n int, scale float64, tables ...*table) (rows []row) {
	sums := map[string]Counts{}
	for _, t := range tables {
		for index := range t.sets {
			for _, r := range t.sets[index][:t.used[index]] {
				r.counts.Add(sums[string(r.key)])
				sums[string(r.key)] = r.counts
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(sums)) {
		r := row{[]byte(key), sums[key]}
		r.counts.scale(scale)
		rows = append(rows, r)
	}
	chosen := map[string]bool{}
	for measure := range len(new(Counts).measures()) {
		ranked := slices.SortedStableFunc(slices.Values(rows), func(a, b row) int {
			return cmp.Compare(b.counts.measures()[measure], a.counts.measures()[measure])
		})
		for _, r := range ranked[:min(n, len(ranked))] {
			chosen[string(r.key)] = chosen[string(r.key)] || r.counts.measures()[measure] > 0
		}
	}
	return slices.DeleteFunc(rows, func(r row) bool { return !chosen[string(r.key)] })
}
