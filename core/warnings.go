package core

import "math"

const (
	// repeatWarningMs keeps a busy client from filling the log.
	repeatWarningMs = 60_000
	// sequenceWarningFrom leaves 12 days to act at 1,000 creates a second.
	sequenceWarningFrom = 1 << 30

	allowTTLLine = "extendedTypesEnabled=true"
)

func (e *Engine) warnOfSequenceLimit(parent []byte, counter int32) {
	if counter < sequenceWarningFrom || e.now.ElapsedMs < e.due.sequenceWarning {
		return
	}
	e.due.sequenceWarning = e.now.ElapsedMs + repeatWarningMs
	e.logger.Warn("a node is running out of sequence numbers, and at the limit sequential creates under it fail; "+
		"delete the node and create it again, or use another parent",
		"path", abbreviate(string(parent)), "counter", counter, "limit", math.MaxInt32)
}

func (e *Engine) warnOfRefusedTTL(path []byte) {
	if e.now.ElapsedMs < e.due.ttlWarning {
		return
	}
	e.due.ttlWarning = e.now.ElapsedMs + repeatWarningMs
	e.logger.Warn("refusing to create a TTL node; to allow it, add this line to zoo.cfg", "line", allowTTLLine, "path", abbreviate(string(path)))
}

func (e *Engine) warnOfStoredTTLNodes() {
	if e.settings.AllowTTL {
		return
	}
	count := 0
	for n := range e.state.Tree.Reapable() {
		if _, hasTTL := n.Meta().Owner.TTL(); hasTTL {
			count++
		}
	}
	if count > 0 {
		e.logger.Warn("the tree has TTL nodes, which ZooKeeper would delete with their children; add this line to zoo.cfg",
			"line", allowTTLLine, "nodes", count)
	}
}
