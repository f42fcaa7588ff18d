//go:build compare

package zookeeper

import (
	"fmt"
	"strings"

	"github.com/paddock-zk/paddock/conformance/internal/workload"
	"github.com/paddock-zk/paddock/core/wire"
)

// everyResult lists what a run with the base settings must reach, so that agreement means something.
func everyResult() []string {
	const (
		create = "OK BadArguments InvalidACL NoNode NoAuth NodeExists NoChildrenForEphemerals QuotaExceeded"
		read   = "OK NoNode NoAuth MarshallingError"
		events = "NodeCreated NodeDeleted NodeDataChanged NodeChildrenChanged"
	)
	table := map[string]string{
		"create": create, "create2": create, "createContainer": create, "createTTL": create,
		"delete":  "OK BadArguments NoNode NoAuth BadVersion NotEmpty MarshallingError",
		"setData": "OK BadArguments NoNode NoAuth BadVersion QuotaExceeded",
		"setACL":  "OK BadArguments InvalidACL NoNode NoAuth BadVersion",
		"multi":   create + " BadVersion NotEmpty MarshallingError",

		"multi item":     "create create2 delete setData check RuntimeInconsistency",
		"multiRead":      "OK MarshallingError",
		"multiRead item": "getData getChildren NoNode NoAuth",

		"exists": read + " BadArguments", "getData": read, "getChildren": read, "getChildren2": read,
		"getACL": read, "getAllChildrenNumber": read,
		"getEphemerals": "OK MarshallingError", "sync": "OK MarshallingError",

		"addWatch": "OK MarshallingError", "setWatches": "OK", "setWatches2": "OK",
		"checkWatches": "OK NoWatcher MarshallingError", "removeWatches": "OK NoWatcher MarshallingError",
		"live": events, "catch-up": events,

		"ping": "OK", "whoAmI": "OK", "sasl": "OK", "closeSession": "OK", "auth": "OK AuthFailed",
		"reconfig": "ReconfigDisabled", "check": "Unimplemented", "unknown opcode": "Unimplemented",
		"open": "granted", "resume": "granted refused", "guess password": "refused",
	}
	var results []string
	for subject, outcomes := range table {
		for outcome := range strings.FieldsSeq(outcomes) {
			results = append(results, subject+" "+outcome)
		}
	}
	return results
}

// tally counts results, under the names that everyResult uses.
type tally map[string]int

func (c tally) add(step workload.Step, outcome workload.Outcome) {
	if handshake := outcome.Handshake; handshake != nil && handshake.Session == 0 {
		c.count(step.Action, "refused")
	} else if handshake != nil {
		c.count(step.Action, "granted")
	}
	for _, frame := range outcome.Frames {
		if frame.IsEvent() {
			c["event"]++
		} else {
			c["reply"]++
		}
		switch {
		case frame.IsEvent() && frame.Zxid < 0:
			c.count("catch-up", frame.Event)
		case frame.IsEvent():
			c.count("live", frame.Event)
		case frame.Zxid < 0 && frame.Op != wire.OpCheck:
			c.count("unknown opcode", frame.Err)
		default:
			c.count(frame.Op, frame.Code())
		}
		for _, item := range frame.Items {
			if item.Op == wire.OpError {
				c.count(frame.Op.String()+" item", item.Err)
			} else {
				c.count(frame.Op.String()+" item", item.Op)
			}
		}
	}
}

func (c tally) count(subject, outcome any) { c[fmt.Sprintf("%v %v", subject, outcome)]++ }
