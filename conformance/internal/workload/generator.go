package workload

import (
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/paddock-zk/paddock/conformance/internal/proto"
	"github.com/paddock-zk/paddock/core/wire"
)

// Generator makes steps. It learns from outcomes which nodes exist, so that most requests reach past NoNode.
type Generator struct {
	random   *rand.Rand
	clients  [Clients]clientState
	nodes    []string         // believed to exist
	versions map[string]int32 // the latest seen
	lastZxid int64
}

type clientState struct {
	hadSession, hasSession, connected bool
	watched                           []string
}

// NewGenerator returns a generator. The same seed and outcomes give the same steps.
func NewGenerator(seed uint64) *Generator {
	return &Generator{random: rand.New(rand.NewPCG(seed, 0)), versions: map[string]int32{}}
}

// Next returns a step. Give its outcome to Observe before asking for another.
func (g *Generator) Next() Step {
	step := Step{Client: g.random.IntN(Clients), Action: Send}
	state := &g.clients[step.Client]
	if !state.connected {
		step.Action, step.TimeoutMs = g.handshake(state), g.timeout()
		return step
	}
	switch n := g.random.IntN(1000); {
	case n < 5:
		step.Action = HangUp
	case n < 10:
		step.Action, step.TimeoutMs = Resume, g.timeout()
	case n < 15:
		step.Action, step.Requests = SendLast, []proto.Request{g.fatalRequest()}
	case n < 22:
		step.Action, step.Requests = SendLast, append(g.burst(state, g.random.IntN(4)), proto.Request{Op: wire.OpCloseSession})
	case n < 50:
		step.Requests = []proto.Request{g.authRequest()}
	case n < 150:
		step.Requests = g.burst(state, 2+g.random.IntN(15))
	default:
		step.Requests = []proto.Request{g.request(state)}
	}
	return step
}

func (g *Generator) handshake(state *clientState) Action {
	switch {
	case state.hadSession && g.chance(10):
		return GuessPassword
	case state.hasSession, state.hadSession && g.chance(20):
		return Resume
	}
	return Open
}

func (g *Generator) timeout() int32 { return pick(g, int32(3_600_000), 5_000_001, 1<<31-1) }

// burst returns requests to pipeline. Only reads follow a setACL, because ZooKeeper
// checks a write against the old ACL for as long as the new one is pending.
func (g *Generator) burst(state *clientState, length int) []proto.Request {
	var requests []proto.Request
	for aclPending := false; len(requests) < length; {
		request := g.request(state)
		if racesWhenPipelined(request) || aclPending && (request.Op == wire.OpMulti || changesNode(request.Op)) {
			continue
		}
		requests = append(requests, request)
		aclPending = aclPending || request.Op == wire.OpSetACL
	}
	return requests
}

func changesNode(op wire.Op) bool {
	return op.IsCreate() || op == wire.OpSetData || op == wire.OpSetACL || op == wire.OpDelete
}

// racesWhenPipelined picks out the writes for which ZooKeeper's view of pending changes differs from its
// tree, so that the result depends on how many have been applied. It checks quotas against the tree alone,
// tracks the root under two names, and takes a pending node's kind from its flags rather than its opcode.
func racesWhenPipelined(r proto.Request) bool {
	switch {
	case r.Op == wire.OpMulti:
		return slices.ContainsFunc(r.Items, racesWhenPipelined)
	case r.Op.IsCreate() && !opFitsMode(r):
		return true
	case changesNode(r.Op):
		return r.Path == "/" || strings.HasPrefix(r.Path, limitedRoot) || strings.HasPrefix(r.Path, quotaRoot)
	}
	return false
}

func opFitsMode(r proto.Request) bool {
	fitting := proto.CreateOp(r.Mode)
	return r.Op == fitting || r.Op == wire.OpCreate && fitting == wire.OpCreate2
}

// Observe takes in what a step gave.
func (g *Generator) Observe(step Step, outcome Outcome) {
	state := &g.clients[step.Client]
	switch step.Action {
	case HangUp, SendLast:
		state.connected = false
	case Open, Resume:
		state.connected = outcome.Handshake.Session != 0
		state.hadSession, state.hasSession = true, state.connected
	}
	replies := slices.DeleteFunc(slices.Clone(outcome.Frames), proto.Reply.IsEvent)
	for i, request := range step.Requests {
		g.lastZxid = max(g.lastZxid, replies[i].Zxid)
		g.learn(request, replies[i])
		if request.Op == wire.OpCloseSession {
			state.hasSession = false
		}
	}
}

func (g *Generator) learn(request proto.Request, reply proto.Reply) {
	if reply.Stat != nil {
		g.versions[request.Path] = reply.Stat.Version
	}
	switch succeeded := reply.Code() == wire.OK; {
	case request.Op == wire.OpMulti && succeeded:
		for i, item := range reply.Items {
			g.learn(request.Items[i], item)
		}
	case request.Op.IsCreate():
		// Nodes that steer quotas get only the requests made for them.
		if succeeded && !strings.HasPrefix(reply.Path, quotaRoot) && !slices.Contains(g.nodes, reply.Path) {
			g.nodes = append(g.nodes, reply.Path)
		}
	case request.Op == wire.OpDelete && succeeded, reply.Err == wire.NoNode:
		g.nodes = slices.DeleteFunc(g.nodes, func(path string) bool { return path == request.Path })
		delete(g.versions, request.Path)
	}
}

func (g *Generator) chance(percent int) bool { return g.random.IntN(100) < percent }

func pick[T any](g *Generator, choices ...T) T { return choices[g.random.IntN(len(choices))] }
