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
	p := newPlayer(func() (conn, error) { return client.Dial(addr) })
	p.root = root("/paddock-conformance-" + rand.Text())
	if err := p.asAdmin(func(admin *scriptClient) error {
		return p.require(admin, proto.Create("/", nil, wire.ModePersistent))
	}); err != nil {
		return fmt.Errorf("cannot create %s at %s: %w", p.root, addr, err), nil
	}
	failure = p.play(s)
	for _, c := range p.clients {
		if c.session.SessionID != 0 {
			cleanup = errors.Join(cleanup, p.endSession(c))
		}
		c.disconnect()
	}
	cleanup = errors.Join(cleanup, p.asAdmin(func(admin *scriptClient) error { return p.deleteAll(admin, "/") }))
	if cleanup != nil {
		cleanup = fmt.Errorf("cannot clean up; delete %s by hand: %w", p.root, cleanup)
	}
	return failure, cleanup
}

// endSession closes a session, unless it has ended already.
func (p *player) endSession(c *scriptClient) error {
	got, err := p.reconnect(c, false)
	if err != nil || got[0].words[0] == "expired" {
		return err
	}
	return p.require(c, proto.Request{Op: wire.OpCloseSession})
}

// asAdmin opens a session that has every identity the script has used.
func (p *player) asAdmin(work func(*scriptClient) error) error {
	admin := &scriptClient{}
	defer admin.disconnect()
	if err := p.perform(func(*player) ([]outcome, error) { return p.handshake(admin, client.NewSession()) }, nil); err != nil {
		return err
	}
	_, err := p.exchange(admin, p.logins...)
	if err == nil {
		err = work(admin)
	}
	return cmp.Or(err, p.require(admin, proto.Request{Op: wire.OpCloseSession}))
}

func (p *player) require(c *scriptClient, request proto.Request) error {
	return p.perform(func(*player) ([]outcome, error) { return p.ask(c, request) }, nil)
}

// deleteAll needs the admin permission on each node, which scripts must leave to one of their identities.
func (p *player) deleteAll(admin *scriptClient, node string) error {
	if err := p.requireUnlessGone(admin, proto.Request{Op: wire.OpSetACL, Path: node, ACL: proto.Anyone(wire.PermAll), Version: wire.AnyVersion}); err != nil {
		return err
	}
	replies, err := p.exchange(admin, proto.Request{Op: wire.OpGetChildren, Path: node})
	if err != nil {
		return err
	}
	for _, child := range replies[0].Names {
		if err := p.deleteAll(admin, path.Join(node, child)); err != nil {
			return err
		}
	}
	return p.requireUnlessGone(admin, proto.Request{Op: wire.OpDelete, Path: node, Version: wire.AnyVersion})
}

// requireUnlessGone allows NoNode, since the server may reap a container first.
func (p *player) requireUnlessGone(admin *scriptClient, request proto.Request) error {
	replies, err := p.exchange(admin, request)
	if err == nil && replies[0].Err != wire.OK && replies[0].Err != wire.NoNode {
		return fmt.Errorf("%v: %v", request, replies[0].Err)
	}
	return err
}
