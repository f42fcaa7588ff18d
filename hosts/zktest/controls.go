package zktest

import (
	"github.com/pkg/errors"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/fixture"
)

// A Request is one that reached the server. Its fields are Session, Op (such as "create" or "getData"),
// Path, Data, Version, Watch, Ephemeral, Sequential, and the Items of a multi.
type Request = fixture.Request

// DropConnections closes the connections of the given sessions, or all if none is given. The sessions
// stay open, and their clients may reconnect at once. An id that the server never had fails the test.
func (p *clientPort) DropConnections(sessions ...int64) {
	p.control(func() error { return p.network.DropConnections(sessions) })
}

// Stall cuts off the given sessions, or all clients if none is given, as a network partition would.
// Their connections, new ones too, stay open and carry nothing in either direction, not even a
// close. After resume, what was held back arrives. An id that the server never had fails the test.
func (p *clientPort) Stall(sessions ...int64) (resume func()) {
	var stall fixture.StallID
	p.control(func() (err error) {
		stall, err = p.network.Stall(sessions)
		return err
	})
	return func() {
		p.control(func() error {
			p.network.Resume(stall)
			return nil
		})
	}
}

// LoseNextReply lets the next successful write to the node at path, or below it, take effect, and
// then closes its connection in place of the reply. The client cannot tell whether it was applied.
// A path that ends with a slash matches only the nodes below it.
//
// The channel receives that request, and is then closed. If Close comes first, it is closed empty.
func (p *clientPort) LoseNextReply(path string) <-chan Request {
	lost := make(chan Request, 1)
	done := func(write *Request) {
		if write != nil {
			lost <- *write
		}
		close(lost)
	}
	p.control(func() error {
		err := p.network.LoseNextReply(path, done)
		if err != nil {
			done(nil)
		}
		if p.released {
			p.network.CancelLosses()
		}
		return err
	})
	return lost
}

// Requests returns the requests that have reached the server, oldest first and across
// restarts, without handshakes and pings. Only the latest 64 MiB are kept.
func (p *clientPort) Requests() []Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.network.Requests()
}

// ClearRequests forgets the requests so far, such as those that set a test up.
func (p *clientPort) ClearRequests() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.network.ClearRequests()
}

// control changes the network, and has the server act on the change.
func (p *clientPort) control(change func() error) {
	p.mu.Lock()
	err := change()
	running := p.server
	p.changed.Broadcast()
	p.mu.Unlock()
	if err != nil {
		p.report(errors.Wrap(err, "zktest"))
	} else if running != nil {
		running.Drive(p.setNow) // which ends with a Drain
	}
}

// keepSessionsAlive must run under the server's lock.
func (p *clientPort) keepSessionsAlive(now core.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.network.KeepSessionsAlive(now)
}
