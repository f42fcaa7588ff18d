package tree

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"github.com/paddock-zk/paddock/core/internal/shrink"
	"github.com/paddock-zk/paddock/core/zpath"
)

// A quota on path P is two ordinary nodes under /zookeeper/quota + P. Clients
// write the limits. The tree keeps the usage current, with no transaction,
// version or event.
const (
	limitsName = "zookeeper_limits"
	usageName  = "zookeeper_stats"

	unlimited = -1
)

// quotas is the set of paths that have a limits node.
type quotas struct {
	paths   shrink.Map[string, struct{}]
	lengths zpath.Lengths
}

// quotaValues is the text of a limits or usage node.
type quotaValues struct{ count, bytes, hardCount, hardBytes int64 }

// parseQuotaValues reads text such as "count=-1,bytes=9=;countHardLimit=5". What it cannot read is unlimited.
func parseQuotaValues(text []byte) quotaValues {
	f := quotaValues{unlimited, unlimited, unlimited, unlimited}
	for pair := range strings.FieldsFuncSeq(string(text), func(r rune) bool { return r == ',' || r == ';' }) {
		key, value, _ := strings.Cut(pair, "=")
		number, err := strconv.ParseInt(strings.TrimSuffix(value, "="), 10, 64)
		if err != nil {
			continue
		}
		switch key {
		case "count":
			f.count = number
		case "bytes":
			f.bytes = number
		case "countHardLimit":
			f.hardCount = number
		case "byteHardLimit":
			f.hardBytes = number
		}
	}
	return f
}

// A QuotaBreach is a limit that a write would pass.
type QuotaBreach struct {
	Path        string // the subtree that has the quota
	Unit        string // "count" or "bytes"
	Usage, Most int64
	Hard        bool
}

// CheckQuota reports whether adding that many nodes and bytes at path passes a
// limit. A hard breach is reported ahead of a soft one.
func (t *Tree) CheckQuota(path []byte, addedNodes, addedBytes int) (breach QuotaBreach, breached bool) {
	top := t.quotaOver(path)
	if top == nil {
		return breach, false
	}
	limitsNode, hasLimits := t.quotaNode(top, limitsName)
	usageNode, hasUsage := t.quotaNode(top, usageName)
	if !hasLimits || !hasUsage {
		return breach, false
	}
	check := func(unit string, added int, usage, soft, hard int64) {
		found := QuotaBreach{Unit: unit, Usage: usage + int64(added), Most: soft, Hard: hard > unlimited}
		if found.Hard {
			found.Most = hard
		}
		if added != 0 && found.Most > unlimited && found.Usage > found.Most && !breach.Hard {
			found.Path = string(top)
			breach, breached = found, true
		}
	}
	limits, usage := parseQuotaValues(limitsNode.Data()), parseQuotaValues(usageNode.Data())
	check("count", addedNodes, usage.count, limits.count, limits.hardCount)
	check("bytes", addedBytes, usage.bytes, limits.bytes, limits.hardBytes)
	return breach, breached
}

// quotaOver returns the longest prefix of path that has a quota, which is the only one charged.
func (t *Tree) quotaOver(path []byte) []byte {
	for prefix := range t.quotas.lengths.Lineage(path) {
		if _, ok := shrink.GetBytes(&t.quotas.paths, prefix); ok {
			return prefix
		}
	}
	return nil
}

func (t *Tree) quotaNode(top []byte, name string) (Node, bool) {
	return t.Lookup([]byte(zpath.Quota + string(top) + "/" + name))
}

// quotaTop returns the subtree that a node under /zookeeper/quota stands for.
func quotaTop(path []byte) ([]byte, bool) {
	if !bytes.HasPrefix(path, []byte(zpath.Quota+"/")) {
		return nil, false
	}
	return path[len(zpath.Quota):], true
}

func (t *Tree) chargeQuota(path []byte, addedNodes, addedBytes int) {
	top := t.quotaOver(path)
	if top == nil {
		return
	}
	if n, ok := t.quotaNode(top, usageName); ok {
		usage := parseQuotaValues(n.Data())
		t.storeUsage(n, usage.count+int64(addedNodes), usage.bytes+int64(addedBytes))
	}
}

func (t *Tree) storeUsage(n Node, count, size int64) {
	t.replaceData(n, fmt.Appendf(nil, "count=%d,bytes=%d", count, size))
}

func (t *Tree) recountQuota(top []byte) {
	usageNode, ok := t.quotaNode(top, usageName)
	if !ok {
		return
	}
	var count, size int64
	if topNode, exists := t.Lookup(top); exists {
		for n := range topNode.Subtree() {
			count, size = count+1, size+int64(n.rec.dataSize())
		}
	}
	t.storeUsage(usageNode, count, size)
}

func (t *Tree) quotaNodeCreated(parentPath, name []byte) {
	top, ok := quotaTop(parentPath)
	switch {
	case ok && string(name) == limitsName:
		t.quotas.paths.Set(string(top), struct{}{})
		t.quotas.lengths.Add(len(top))
	case ok && string(name) == usageName:
		t.recountQuota(top)
	}
}

func (t *Tree) quotaNodeDeleted(path []byte) {
	parentPath, name, _ := zpath.Split(path)
	if top, ok := quotaTop(parentPath); ok && string(name) == limitsName {
		t.quotas.paths.Delete(string(top))
		t.quotas.lengths.Remove(len(top))
	}
}

// loadQuotas finds the quotas of a loaded tree and counts their usage again.
func (t *Tree) loadQuotas() {
	quotaRoot, ok := t.Lookup([]byte(zpath.Quota))
	if !ok {
		return
	}
	for n := range quotaRoot.Subtree() {
		parentPath, name, _ := zpath.Split(n.Path())
		if top, ok := quotaTop(parentPath); ok && string(name) == limitsName {
			t.quotaNodeCreated(parentPath, name)
			t.recountQuota(top)
		}
	}
}
