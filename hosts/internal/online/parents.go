package online

import (
	"context"
	"fmt"
	"slices"

	"github.com/paddock-zk/paddock/core/inspect"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/core/zpath"
	"github.com/paddock-zk/paddock/hosts/internal/client"
)

// newParents creates missing parents with the ACL of the node below them, because a
// parent's ACL decides who may delete that node. An ACL that might stop the command
// itself gets one more entry until finish is called.
type newParents struct {
	*run
	unfinished []unfinishedParent
}

type unfinishedParent struct {
	path string
	acl  []inspect.ACL
}

// create makes one parent, in which the command will use the permissions in need.
func (p *newParents) create(path string, list []inspect.ACL, need wire.Perm) client.Reply {
	initial := list
	permitted := surelyPermits(list, need)
	if !permitted {
		own := inspect.ACL{Scheme: "world", ID: "anyone", Perms: need | wire.PermAdmin}
		if p.session.IsAuthenticated() {
			own.Scheme, own.ID = "auth", ""
		}
		initial = append(slices.Clone(list), own)
	}
	// An interrupt must not hide whether there is a parent to finish.
	reply := p.session.Do(context.WithoutCancel(p.ctx), wire.Request{Op: wire.OpCreate, Data: []byte{}, ACL: encodeACL(initial)}, path)
	if reply.Err == nil && !permitted {
		p.unfinished = append(p.unfinished, unfinishedParent{path, list})
	}
	return reply
}

// surelyPermits reports whether the list gives these permissions to whoever creates a node with it.
func surelyPermits(list []inspect.ACL, need wire.Perm) bool {
	return slices.ContainsFunc(list, func(entry inspect.ACL) bool {
		return (entry.Scheme == "world" || entry.Scheme == "auth") && entry.Perms&need == need
	})
}

// createAbove works upward, since creating a node that exists can fail on its parent's ACL.
func (p *newParents) createAbove(path string, list []inspect.ACL) error {
	parent := parentOf(path)
	reply := p.create(parent, list, wire.PermCreate)
	if reply.Code == wire.NoNode && parent != zpath.Root {
		if err := p.createAbove(parent, list); err != nil {
			return err
		}
		reply = p.create(parent, list, wire.PermCreate)
	}
	if reply.Code == wire.NodeExists {
		return nil
	}
	return reply.Err
}

// finish gives each parent exactly its ACL, even if the command has failed. It adds its own errors to failure.
func (p *newParents) finish(failure error) error {
	for _, parent := range slices.Backward(p.unfinished) {
		request := wire.Request{Op: wire.OpSetACL, ACL: encodeACL(parent.acl), Version: 0}
		if err := p.session.Do(context.WithoutCancel(p.ctx), request, parent.path).Err; err != nil {
			err = fmt.Errorf("%w; this new parent may permit more than the node below it: check it with paddock acl", err)
			if failure != nil {
				err = fmt.Errorf("%w; %w", failure, err)
			}
			failure = err
		}
	}
	return failure
}
