package prepare

import (
	"log/slog"
	"math"

	"github.com/paddock-zk/paddock/core/clock"
	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/tree"
)

const (
	// These keep a busy client from filling the log.
	repeatWarningMs      = 60_000
	repeatQuotaWarningMs = 1000

	// sequenceWarningFrom leaves 12 days to act at 1,000 creates a second.
	sequenceWarningFrom = 1 << 30

	allowTTLLine = "extendedTypesEnabled=true"
)

type warnings struct{ sequence, ttl, quota clock.Timer }

func (p *Preparer) warnOfSequenceLimit(parent []byte, counter int32) {
	if counter >= sequenceWarningFrom && p.warnings.sequence.Fire(p.options.Clock, repeatWarningMs) {
		p.options.Logger.Warn("a node is running out of sequence numbers, and at the limit sequential creates under it fail; "+
			"delete the node and create it again, or use another parent",
			"path", monitor.Abbreviate(string(parent)), "counter", counter, "limit", math.MaxInt32)
	}
}

func (p *Preparer) warnOfRefusedTTL(path []byte) {
	if p.warnings.ttl.Fire(p.options.Clock, repeatWarningMs) {
		p.options.Logger.Warn("refusing to create a TTL node; to allow it, add this line to zoo.cfg",
			"line", allowTTLLine, "path", monitor.Abbreviate(string(path)))
	}
}

// WarnOfStoredTTLNodes is for a server that starts with TTL nodes turned off.
func WarnOfStoredTTLNodes(nodes *tree.Tree, logger *slog.Logger) {
	count := 0
	for n := range nodes.Reapable() {
		if _, hasTTL := n.Meta().Owner.TTL(); hasTTL {
			count++
		}
	}
	if count > 0 {
		logger.Warn("the tree has TTL nodes, which ZooKeeper would delete with their children; add this line to zoo.cfg",
			"line", allowTTLLine, "nodes", count)
	}
}
