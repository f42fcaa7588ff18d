// Package workload makes seeded random traffic from several clients, valid and
// invalid, and runs it one step at a time.
//
// Invariant: on a ZooKeeper that has Settings, what a step gives depends only
// on the steps before it, never on timing. So two servers can be compared step
// by step. The generator leaves out whatever races in ZooKeeper or corrupts
// it, and says so at each such place.
package workload

import (
	"fmt"
	"strings"

	"github.com/paddock-zk/paddock/conformance/internal/proto"
)

// Clients is the number of clients. Each has at most one session at a time.
const Clients = 5

// SuperLogin passes every ACL check on a server that has Settings.
const SuperLogin = "super:secret"

// Settings returns, as "key=value", what a server needs to run a workload.
// Sessions and the reaper wait longer than any test.
func Settings() []string {
	return []string{
		"maxSessionTimeout=7200000",
		"znode.container.checkIntervalMs=86400000",
		"extendedTypesEnabled=true",
		"enforceQuota=true",
		"DigestAuthenticationProvider.superDigest=super:lK75jTNcA+U9vtVEw5vB51mj/w4=",
		"4lw.commands.whitelist=*",
	}
}

// Action is what a client does in a step.
type Action string

// The actions.
const (
	Send          Action = "send"           // sends Requests in one write
	SendLast      Action = "send last"      // the same, and the server then closes the connection
	HangUp        Action = "hang up"        // closes the connection and keeps the session
	Open          Action = "open"           // starts a session
	Resume        Action = "resume"         // takes up the latest session, open or not, which ends any old connection
	GuessPassword Action = "guess password" // tries to resume with a wrong password, while not connected
)

// Step is one action of one client.
type Step struct {
	Client    int
	Action    Action
	Requests  []proto.Request
	TimeoutMs int32 // asked for in a handshake
}

// String gives the step with one request on each line.
func (s Step) String() string {
	text := fmt.Sprintf("client %d: %s", s.Client, s.Action)
	for _, request := range s.Requests {
		text += "\n  > " + request.String()
	}
	return text
}

// Outcome is what the client saw during a step, with nothing in it that may differ between two correct servers.
type Outcome struct {
	Handshake *Handshake
	// Frames are the replies, and the events since the client's previous step, as they arrived.
	Frames []proto.Reply
}

// Handshake is a server's answer to one.
type Handshake struct {
	TimeoutMs   int32
	Session     int64 // counted from 1 in order of creation; 0 if refused
	Password    string
	HasReadOnly bool
	ReadOnly    bool
}

// String gives one frame on each line.
func (o Outcome) String() string {
	var lines []string
	if o.Handshake != nil {
		lines = append(lines, fmt.Sprintf("  < %+v", *o.Handshake))
	}
	for _, frame := range o.Frames {
		lines = append(lines, "  < "+frame.String())
	}
	return strings.Join(lines, "\n")
}
