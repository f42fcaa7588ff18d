package explorer

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/paddock-zk/paddock/core/inspect"
	"github.com/paddock-zk/paddock/core/inspector"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/core/zpath"
	"github.com/paddock-zk/paddock/hosts/internal/client"
	"github.com/paddock-zk/paddock/hosts/internal/online"
)

// topRows is how many sessions, and how many paths, the page shows.
const topRows = 15

// A server is a live one, seen through one session. It holds no state of the page's, and sets no watch.
type server struct {
	*online.Ensemble
	description description
}

// OpenServer connects, so that a wrong address or a prompt for a password comes at once.
func OpenServer(ctx context.Context, ensemble *online.Ensemble, writable bool) (Source, error) {
	if _, err := ensemble.Connect(ctx); err != nil {
		return nil, err
	}
	servers, chroot := ensemble.Target()
	return &server{ensemble, description{Server: strings.Join(servers, ",") + chroot, Chroot: chroot, Writable: writable}}, nil
}

func (s *server) describe() description { return s.description }

func (s *server) methods() map[string]method {
	methods := map[string]method{
		"stats":    s.onSession(readStats),
		"children": s.onNode(readChildren),
		"node":     s.onNode(readNode),
		"top":      s.top,
		"sessions": func(ctx context.Context, _ *query) (any, error) { return s.Sessions(ctx, online.AllSessions) },
		"owner":    func(ctx context.Context, q *query) (any, error) { return s.Owner(ctx, q.Path) },
		"history":  func(ctx context.Context, q *query) (any, error) { return s.History(ctx, q.Path) },
	}
	if s.description.Writable {
		maps.Copy(methods, map[string]method{
			"create": s.onNode(create), "setData": s.onNode(setData), "setACL": s.onNode(setACL),
			"subtree": s.onNode(countSubtree), "delete": s.onNode(deleteSubtree),
		})
	}
	return methods
}

type sessionMethod func(context.Context, *client.Session, *query) (any, error)

func (s *server) onSession(work sessionMethod) method {
	return func(ctx context.Context, q *query) (any, error) {
		session, err := s.Connect(ctx)
		if err != nil {
			return nil, err
		}
		return work(ctx, session, q)
	}
}

func (s *server) onNode(work sessionMethod) method {
	return s.onSession(func(ctx context.Context, session *client.Session, q *query) (any, error) {
		if !zpath.Valid([]byte(q.Path)) {
			return nil, fmt.Errorf("%q is not a znode's path", q.Path)
		}
		return work(ctx, session, q)
	})
}

// A load names the explorer's own session, which on a quiet server is the busiest.
type load struct {
	*online.Top
	OwnSession int64 `json:"ownSession"`
}

// top still gives the members to a user who may not see the clients.
func (s *server) top(ctx context.Context, q *query) (any, error) {
	top, err := s.Top(ctx, q.Sort, topRows)
	if err == nil {
		return load{top, s.SessionID()}, nil
	}
	top, membersErr := s.Members(ctx)
	if membersErr != nil {
		return nil, membersErr
	}
	top.Problems = []string{err.Error()}
	return top, nil
}

// readStats gives nil for a node that is missing, or hidden by its ACL.
func readStats(ctx context.Context, session *client.Session, q *query) (any, error) {
	stats, pipeline := make([]*wire.Stat, len(q.Paths)), session.Pipeline(ctx)
	for i, path := range q.Paths {
		pipeline.Send(wire.Request{Op: wire.OpExists}, path, func(r client.Reply) error {
			if r.Err == nil {
				stats[i] = &r.Stat
			} else if r.Code == wire.OK { // there was no answer
				return r.Err
			}
			return nil
		})
	}
	return stats, pipeline.Wait()
}

func readChildren(ctx context.Context, session *client.Session, q *query) (any, error) {
	r := session.Do(ctx, wire.Request{Op: wire.OpGetChildren2}, q.Path)
	if r.Code == wire.NoNode {
		return []string{}, nil
	}
	slices.Sort(r.Children)
	return r.Children, r.Err
}

// readNode reads the ACL first, so that the aversion which it returns is never newer than the ACL.
func readNode(ctx context.Context, session *client.Session, q *query) (any, error) {
	list := session.Do(ctx, wire.Request{Op: wire.OpGetACL}, q.Path)
	data := session.Do(ctx, wire.Request{Op: wire.OpGetData}, q.Path)
	if list.Code == wire.NoNode || data.Code == wire.NoNode {
		return (*inspector.Node)(nil), nil
	}
	node := &inspector.Node{Node: inspect.Node{Path: q.Path, Data: data.Data, ACL: online.ACLFromWire(list.ACL), Stat: data.Stat}}
	node.Stat.Aversion = list.Stat.Aversion
	if data.Stat.EphemeralOwner != 0 {
		node.Kind = "ephemeral"
	}
	return node, cmp.Or(data.Err, list.Err)
}
