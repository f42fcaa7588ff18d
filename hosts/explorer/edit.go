package explorer

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/core/zpath"
	"github.com/paddock-zk/paddock/hosts/internal/client"
	"github.com/paddock-zk/paddock/hosts/internal/online"
	"github.com/paddock-zk/paddock/hosts/internal/show"
)

const errChanged conflictError = "Nothing was changed: another client has changed or deleted the node since the page showed it."

// create gives the node its parent's ACL, so that it is never more open than what is around it.
func create(ctx context.Context, session *client.Session, q *query) (any, error) {
	parent := session.Do(ctx, wire.Request{Op: wire.OpGetACL}, cmp.Or(q.Path[:strings.LastIndexByte(q.Path, '/')], zpath.Root))
	if parent.Err != nil {
		return nil, parent.Err
	}
	if slices.ContainsFunc(online.ACLFromWire(parent.ACL), online.IsRedacted) {
		return nil, errors.New("the parent's ACL cannot be copied without its admin permission: use paddock create --acl")
	}
	return nil, session.Do(ctx, wire.Request{Op: wire.OpCreate, Data: q.Data, ACL: wire.AppendACLs(nil, parent.ACL)}, q.Path).Err
}

func setData(ctx context.Context, session *client.Session, q *query) (any, error) {
	return nil, replace(ctx, session, q, wire.Request{Op: wire.OpSetData, Data: q.Data, Version: q.Version})
}

func setACL(ctx context.Context, session *client.Session, q *query) (any, error) {
	list, err := online.ParseACL(q.ACL)
	if err != nil {
		return nil, err
	}
	return nil, replace(ctx, session, q, wire.Request{Op: wire.OpSetACL, ACL: list, Version: q.Aversion})
}

// replace checks the czxid too, since a node that is made again counts its versions from 0.
func replace(ctx context.Context, session *client.Session, q *query, request wire.Request) error {
	r := session.Do(ctx, wire.Request{Op: wire.OpExists}, q.Path)
	if r.Err == nil && r.Stat.Czxid != q.Czxid {
		return errChanged
	} else if r.Err == nil {
		r = session.Do(ctx, request, q.Path)
	}
	if r.Code == wire.BadVersion || r.Code == wire.NoNode {
		return errChanged
	}
	return r.Err
}

// A subtree is what a delete would remove, parents first.
type subtree struct {
	paths    []string
	versions []int32
	// fingerprint changes if a node is added, removed, made again or given new data.
	fingerprint string
}

func walkSubtree(ctx context.Context, session *client.Session, q *query) (*subtree, error) {
	if q.Path == zpath.Root || zpath.IsBuiltIn([]byte(session.ServerPath(q.Path))) {
		return nil, fmt.Errorf("%s belongs to the server, and cannot be deleted", q.Path)
	}
	var (
		s       subtree
		sum     [sha256.Size]byte // in any order, since listings have none
		refusal error
	)
	err := session.Walk(ctx, q.Path, -1, func(path string, r client.Reply) {
		refusal = cmp.Or(refusal, r.Err)
		if refusal == nil && path == q.Path && (r.Stat.Czxid != q.Czxid || r.Stat.Version != q.Version) {
			refusal = errChanged
		}
		s.paths, s.versions = append(s.paths, path), append(s.versions, r.Stat.Version)
		hash := sha256.Sum256(fmt.Appendf(nil, "%d %d %s", r.Stat.Czxid, r.Stat.Version, path))
		subtle.XORBytes(sum[:], sum[:], hash[:])
	})
	s.fingerprint = hex.EncodeToString(sum[:])
	return &s, cmp.Or(err, refusal)
}

func countSubtree(ctx context.Context, session *client.Session, q *query) (any, error) {
	s, err := walkSubtree(ctx, session, q)
	if err != nil {
		return nil, err
	}
	return map[string]any{"nodes": len(s.paths), "fingerprint": s.fingerprint}, nil
}

// deleteSubtree deletes only what was counted, and goes on if the page closes.
func deleteSubtree(ctx context.Context, session *client.Session, q *query) (any, error) {
	s, err := walkSubtree(ctx, session, q)
	if err != nil {
		return nil, err
	}
	if s.fingerprint != q.Fingerprint {
		return nil, conflictError("Nothing was deleted: the nodes have changed since they were counted. Cancel, and look again.")
	}
	deleted, pipeline := 0, session.Pipeline(context.WithoutCancel(ctx))
	for i, path := range slices.Backward(s.paths) {
		pipeline.Send(wire.Request{Op: wire.OpDelete, Version: s.versions[i]}, path, func(r client.Reply) error {
			if r.Err != nil && r.Code != wire.NoNode {
				return r.Err
			}
			deleted++
			return nil
		})
	}
	if err := pipeline.Wait(); err != nil {
		return nil, fmt.Errorf("%w; stopped after deleting %d of %s", err, deleted, show.Count(len(s.paths), "node"))
	}
	return deleted, nil
}
