package zktest

import (
	"slices"
	"strconv"
	"strings"

	"github.com/paddock-zk/paddock/core/wire"
)

const (
	maxHistoryBytes = 64 << 20
	// requestBytes is about what a Request costs, beyond its text.
	requestBytes = 128
)

// A Request is one that reached the server. Fields that its Op does not have are zero.
type Request struct {
	Session int64
	// Op is ZooKeeper's name for the opcode, such as "create", "getData" or "multi".
	Op      string
	Path    string
	Data    string
	Version int32
	Watch   bool
	// Ephemeral and Sequential describe a create.
	Ephemeral, Sequential bool
	// Items are the steps of a multi or multiRead.
	Items []Request
}

// String gives the opcode and the path, as in `create "/a"` or `multi {check "/a"; delete "/b"}`.
func (r Request) String() string {
	if len(r.Items) > 0 {
		items := make([]string, len(r.Items))
		for i, item := range r.Items {
			items[i] = item.String()
		}
		return r.Op + " {" + strings.Join(items, "; ") + "}"
	}
	if r.Path == "" {
		return r.Op
	}
	return r.Op + " " + strconv.Quote(r.Path)
}

// decodeRequest keeps only the opcode of a body that names no path, so no credentials are recorded.
func decodeRequest(d *wire.Decoder, op wire.Op, session int64) Request {
	if op != wire.OpMulti && op != wire.OpMultiRead {
		return decodeStep(d, op, session)
	}
	multi := Request{Session: session, Op: op.String()}
	for header := d.MultiHeader(); !header.Done && !d.Failed(); header = d.MultiHeader() {
		multi.Items = append(multi.Items, decodeStep(d, header.Op, session))
	}
	return multi
}

func decodeStep(d *wire.Decoder, op wire.Op, session int64) Request {
	var body wire.Request
	if d.Request(op, &body); d.Failed() {
		body = wire.Request{}
	}
	return Request{
		Session: session, Op: op.String(), Path: string(body.Path), Data: string(body.Data), Version: body.Version,
		Watch: body.Watch, Ephemeral: body.Mode.Ephemeral(), Sequential: body.Mode.Sequential(),
	}
}

var writeOps = []wire.Op{
	wire.OpCreate, wire.OpCreate2, wire.OpCreateContainer, wire.OpCreateTTL, wire.OpDelete, wire.OpSetData, wire.OpSetACL,
}

func (r Request) writesUnder(pathPrefix string) bool {
	if slices.ContainsFunc(writeOps, func(op wire.Op) bool { return op.String() == r.Op }) {
		return strings.HasPrefix(r.Path, pathPrefix)
	}
	return slices.ContainsFunc(r.Items, func(item Request) bool { return item.writesUnder(pathPrefix) })
}

func (r Request) size() int {
	size := requestBytes + len(r.Path) + len(r.Data)
	for _, item := range r.Items {
		size += item.size()
	}
	return size
}

// A history holds the latest requests.
type history struct {
	requests []Request
	bytes    int
}

func (h *history) add(r Request) {
	h.requests, h.bytes = append(h.requests, r), h.bytes+r.size()
	for h.bytes > maxHistoryBytes {
		h.bytes -= h.requests[0].size()
		h.requests[0], h.requests = Request{}, h.requests[1:]
	}
}

// Requests returns the requests that have reached the server, oldest first and across
// restarts, leaving out handshakes and pings. Only the latest 64 MiB are kept.
func (p *clientPort) Requests() []Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.history.requests)
}

// ClearRequests forgets the requests so far, such as those that set a test up.
func (p *clientPort) ClearRequests() { p.update(func() { p.history = history{} }) }
