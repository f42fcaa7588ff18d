package script

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/paddock-zk/paddock/conformance/internal/client"
	"github.com/paddock-zk/paddock/conformance/internal/proto"
	"github.com/paddock-zk/paddock/core/wire"
)

// ErrNoTTL means that a script needs TTL nodes, and the server at an address has them turned off.
var ErrNoTTL = errors.New("a server that allows TTL nodes (extendedTypesEnabled=true)")

func refusesTTL(r proto.Reply) bool { return r.Op == wire.OpCreateTTL && r.Err == wire.Unimplemented }

// A root is the node that a script takes for "/". The empty one is the real root.
type root string

func (r root) join(path string) string {
	if path == "/" && r != "" {
		return string(r)
	}
	if strings.HasPrefix(path, "/") {
		return string(r) + path
	}
	return path // no server takes it for a node
}

func (r root) strip(path string) string { return cmp.Or(strings.TrimPrefix(path, string(r)), "/") }

// place returns a copy of a request that has each path under the root.
func (r root) place(request proto.Request) proto.Request {
	request.Path, request.Items = r.join(request.Path), slices.Clone(request.Items)
	for i, item := range request.Items {
		request.Items[i] = r.place(item)
	}
	if request.Watches != nil {
		w := *request.Watches
		for _, paths := range []*[][]byte{&w.Data, &w.Exist, &w.Child, &w.Persistent, &w.Recursive} {
			*paths = slices.Clone(*paths)
			for i, path := range *paths {
				(*paths)[i] = []byte(r.join(string(path)))
			}
		}
		request.Watches = &w
	}
	return request
}

// PlayOverTCP plays a script that does not need an engine against the server at addr. It works
// under a new node, and whether or not it passes, closes its sessions and deletes that node.
func (s *Script) PlayOverTCP(addr string) (failure, cleanup error) {
	p := newPlayer(func() (line, error) { return client.Dial(addr) })
	p.root = root("/paddock-conformance-" + rand.Text())
	if err := p.asJanitor(func(janitor *actor) error {
		return p.require(janitor, proto.Create("/", nil, wire.ModePersistent))
	}); err != nil {
		return fmt.Errorf("cannot create %s at %s: %w", p.root, addr, err), nil
	}
	failure = p.play(s)
	for _, c := range p.actors {
		if c.session.SessionID != 0 {
			cleanup = errors.Join(cleanup, p.endSession(c))
		}
		c.hangUp()
	}
	cleanup = errors.Join(cleanup, p.asJanitor(func(janitor *actor) error { return p.deleteAll(janitor, "/") }))
	if cleanup != nil {
		cleanup = fmt.Errorf("cannot clean up; delete %s by hand: %w", p.root, cleanup)
	}
	return failure, cleanup
}

// endSession closes a session, unless it has ended already.
func (p *player) endSession(c *actor) error {
	got, err := p.reconnect(c, false)
	if err != nil || got[0].words[0] == "expired" {
		return err
	}
	return p.require(c, proto.Request{Op: wire.OpCloseSession})
}

// asJanitor lends a session that has every identity the script has used.
func (p *player) asJanitor(work func(*actor) error) error {
	janitor := &actor{}
	defer janitor.hangUp()
	if err := p.perform(func(*player) ([]outcome, error) { return p.shakeHands(janitor, client.NewSession()) }, nil); err != nil {
		return err
	}
	_, err := p.exchange(janitor, p.logins...)
	if err == nil {
		err = work(janitor)
	}
	return cmp.Or(err, p.require(janitor, proto.Request{Op: wire.OpCloseSession}))
}

func (p *player) require(c *actor, request proto.Request) error {
	return p.perform(func(*player) ([]outcome, error) { return p.ask(c, request) }, nil)
}

// deleteAll needs the admin permission on each node, which scripts must leave to one of their identities.
func (p *player) deleteAll(janitor *actor, node string) error {
	if err := p.tidy(janitor, proto.Request{Op: wire.OpSetACL, Path: node, ACL: proto.Anyone(wire.PermAll), Version: wire.AnyVersion}); err != nil {
		return err
	}
	replies, err := p.exchange(janitor, proto.Request{Op: wire.OpGetChildren, Path: node})
	if err != nil {
		return err
	}
	for _, child := range replies[0].Names {
		if err := p.deleteAll(janitor, path.Join(node, child)); err != nil {
			return err
		}
	}
	return p.tidy(janitor, proto.Request{Op: wire.OpDelete, Path: node, Version: wire.AnyVersion})
}

// tidy allows NoNode, since the server may reap a container first.
func (p *player) tidy(janitor *actor, request proto.Request) error {
	replies, err := p.exchange(janitor, request)
	if err == nil && replies[0].Err != wire.OK && replies[0].Err != wire.NoNode {
		return fmt.Errorf("%v: %v", request, replies[0].Err)
	}
	return err
}
