package online

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/paddock-zk/paddock/core/acl"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/hosts/internal/client"
)

// A sequential name ends in the parent's counter, which counts the children ever created. No request
// sets it. So import advances it by creating and deleting a child in a multi, where no client sees it.
const (
	sequenceDigits = 10
	// maxAutoSteps bounds the writes that an import adds without --sequence force.
	maxAutoSteps  = 1_000_000
	stepChildName = "paddock-import-step"
	maxMultiBytes = 64 << 10
)

// counterOf works from the Stat, whose cversion counts creations and deletions.
func counterOf(stat *wire.Stat) int64 { return int64(uint32(stat.Cversion+stat.NumChildren) / 2) }

// sequenceNumber returns the number at the end of a path, if a counter could have given it.
func sequenceNumber(path string) (int64, bool) {
	if len(path) <= sequenceDigits {
		return 0, false
	}
	number, err := strconv.ParseUint(path[len(path)-sequenceDigits:], 10, 64)
	return int64(number), err == nil && number < math.MaxInt32
}

// lastSequential returns, by parent, the record with the highest sequence number. A name that
// only looks sequential, such as a time in seconds, is above the counter that the parent had.
func lastSequential(all, wanted []*record) map[string]*record {
	sourceCounters, last := map[string]int64{}, map[string]*record{}
	for _, c := range all {
		if c.counter > 0 {
			sourceCounters[c.path] = c.counter
		}
	}
	for _, c := range wanted {
		number, ok := sequenceNumber(c.path)
		parent := parentOf(c.path)
		if counter, known := sourceCounters[parent]; !ok || (known && number >= counter) {
			continue
		}
		if best := last[parent]; best == nil || c.path[len(c.path)-sequenceDigits:] > best.path[len(best.path)-sequenceDigits:] {
			last[parent] = c
		}
	}
	return last
}

// planAdvances follows the planning of the creates, each of which is a step too.
func (j *importJob) planAdvances(last map[string]*record) error {
	creates := map[string]int64{}
	for _, c := range j.changes {
		if c.request.Op == wire.OpCreate {
			creates[parentOf(c.path)]++
		}
	}
	j.advances = map[string]int64{}
	pipeline := j.session.Pipeline(j.ctx)
	for _, parent := range slices.Sorted(maps.Keys(last)) {
		pipeline.Send(wire.Request{Op: wire.OpExists}, parent, func(reply client.Reply) error {
			c := last[parent]
			if reply.Err != nil && reply.Code != wire.NoNode {
				return c.withLine(fmt.Errorf("%w; its sequence counter must be read, unless there is --sequence skip", reply.Err))
			}
			number, _ := sequenceNumber(c.path)
			if steps := number + 1 - counterOf(&reply.Stat) - creates[parent]; steps > 0 {
				j.advances[parent] = steps
				j.SequenceSteps += steps
			}
			if j.SequenceSteps > maxAutoSteps && j.sequence != "force" {
				return c.withLine(fmt.Errorf("%s: new sequential names would sort before this one, and to prevent that takes at least %d creates and deletes: "+
					"pass --sequence force to make them, or --sequence skip if the order does not matter", c.path, j.SequenceSteps))
			}
			return nil
		})
	}
	return pipeline.Wait()
}

func (j *importJob) advanceCounters() error {
	pipeline := j.session.Pipeline(j.ctx)
	for _, parent := range slices.Sorted(maps.Keys(j.advances)) {
		child := []byte(j.session.ServerPath(client.Join(parent, stepChildName)))
		step := []wire.Request{
			{Op: wire.OpCreate, Path: child, ACL: []byte(acl.Open)},
			{Op: wire.OpDelete, Path: child, Version: wire.AnyVersion},
		}
		batch := int64(max(maxMultiBytes/len(wire.AppendMulti(nil, step)), 1))
		for left := j.advances[parent]; left > 0 && pipeline.Err() == nil; left -= batch {
			pipeline.SendMulti(slices.Repeat(step, int(min(left, batch))), parent, func(reply client.Reply) error { return reply.Err })
		}
	}
	if err := pipeline.Wait(); err != nil {
		return fmt.Errorf("%w; the nodes are imported, but new sequential names would sort before them: "+
			"run this again with the create and delete permissions there, or with --sequence skip if the order does not matter", err)
	}
	return nil
}
