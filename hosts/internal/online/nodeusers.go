package online

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/pkg/errors"

	"github.com/paddock-zk/paddock/core/activity"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/hosts/internal/client"
	"github.com/paddock-zk/paddock/hosts/internal/show"
)

// maxQueued is how many children of a lock are looked at.
const maxQueued = 1000

// Owner returns the session that owns an ephemeral node. For another node it returns the
// owners of its ephemeral children, oldest first: a lock's holder, and then those that wait.
func (e *Ensemble) Owner(ctx context.Context, path string) (*Sessions, error) {
	session, err := e.Connect(ctx)
	if err != nil {
		return nil, err
	}
	nodes, err := ephemeralsAt(ctx, session, path)
	if err != nil {
		return nil, err
	}
	if len(nodes) == 0 {
		return &Sessions{Sessions: []Session{}}, nil
	}
	ids := activity.Range{From: nodes[0].stat.EphemeralOwner, To: nodes[0].stat.EphemeralOwner}
	for _, n := range nodes {
		ids.From, ids.To = min(ids.From, n.stat.EphemeralOwner), max(ids.To, n.stat.EphemeralOwner)
	}
	list, err := e.Sessions(ctx, ids)
	if err != nil {
		return nil, errors.Wrapf(err, "%s belongs to session %s, but", nodes[0].path, show.Session(nodes[0].stat.EphemeralOwner))
	}
	owners := make([]Session, len(nodes))
	for i, n := range nodes {
		owners[i] = Session{ID: n.stat.EphemeralOwner, Identities: []string{}}
		if at, found := slices.BinarySearchFunc(list.Sessions, owners[i].ID, func(s Session, id int64) int { return cmp.Compare(s.ID, id) }); found {
			owners[i] = list.Sessions[at]
		}
		owners[i].Path = n.path
	}
	list.Sessions = owners
	return list, nil
}

type ephemeral struct {
	path string
	stat wire.Stat
}

func ephemeralsAt(ctx context.Context, session *client.Session, path string) (nodes []ephemeral, err error) {
	node := session.Do(ctx, wire.Request{Op: wire.OpExists}, path)
	switch {
	case node.Err != nil:
		return nil, node.Err
	case node.Stat.EphemeralOwner != 0:
		return []ephemeral{{path, node.Stat}}, nil
	case node.Stat.NumChildren > maxQueued:
		return nil, fmt.Errorf("%s is not ephemeral, and has over %d children: name one of them", path, maxQueued)
	}
	listing, pipeline := session.Do(ctx, wire.Request{Op: wire.OpGetChildren2}, path), session.Pipeline(ctx)
	for _, name := range listing.Children {
		child := client.Join(path, name)
		pipeline.Send(wire.Request{Op: wire.OpExists}, child, func(r client.Reply) error {
			if r.Stat.EphemeralOwner != 0 {
				nodes = append(nodes, ephemeral{child, r.Stat})
			}
			if r.Code == wire.NoNode {
				return nil
			}
			return r.Err
		})
	}
	err = cmp.Or(listing.Err, pipeline.Wait())
	slices.SortFunc(nodes, func(a, b ephemeral) int {
		return cmp.Or(cmp.Compare(a.stat.Czxid, b.stat.Czxid), cmp.Compare(a.path, b.path))
	})
	return nodes, err
}

// A Change is one to a node, with the last connection of the session that made it, if that is known.
type Change struct {
	activity.Change
	Member  string `json:"member"`
	Address string `json:"address"`
	User    string `json:"user,omitempty"`
}

// A History is the latest changes to a node, newest first.
type History struct {
	Changes []Change `json:"changes"`
	// Extent says how far back it reaches.
	Extent string `json:"extent"`
	Gaps
}

// History looks in the transactions that the server keeps in memory. The node need not exist.
func (e *Ensemble) History(ctx context.Context, path string) (*History, error) {
	session, err := e.Connect(ctx)
	if err != nil {
		return nil, err
	}
	survey, err := e.survey(ctx, activity.Question{History: session.ServerPath(path)})
	if errors.Is(err, errNoSurvey) || (err == nil && survey.History == nil) {
		return nil, errors.New("this server does not tell who changed a node: use paddock log --path on its data directory")
	} else if err != nil {
		return nil, err
	}
	h, clients := &History{Changes: []Change{}, Gaps: Gaps{Problems: problems(survey)}}, clientsOf(survey)
	h.Extent = "the last " + show.Count(survey.History.Searched, "transaction")
	if survey.History.SinceMs != 0 {
		h.Extent += ", since " + show.Time(survey.History.SinceMs)
	}
	for _, change := range survey.History.Changes {
		c := clients[change.Session]
		h.Changes = append(h.Changes, Change{change, c.member, c.Address, c.User})
	}
	return h, nil
}
