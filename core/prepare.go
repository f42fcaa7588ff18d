package core

import (
	"bytes"
	"fmt"

	"github.com/paddock-zk/paddock/core/state"
	"github.com/paddock-zk/paddock/core/tree"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/core/zpath"
)

// The order of the checks in this file is part of the protocol: the first to fail gives the code.

// prepare checks one write against the draft. If it is allowed, its change goes into the draft and into t.
func (e *Engine) prepare(who client, t *txn.Txn, r *wire.Request) wire.Code {
	change := txn.Change{Type: r.Op, Path: r.Path, Data: r.Data}
	var code wire.Code
	switch r.Op {
	case wire.OpSetData:
		code = e.prepareSetData(who, r, &change)
	case wire.OpSetACL:
		code = e.prepareSetACL(who, r, &change)
	case wire.OpCheck:
		code = e.prepareCheck(who, r, &change)
	case wire.OpDelete:
		code = e.prepareDelete(who, r)
	default:
		code = e.prepareCreate(who, r, &change)
	}
	if code == wire.OK {
		t.Changes = append(t.Changes, change)
	}
	return code
}

func (e *Engine) prepareCreate(who client, r *wire.Request, change *txn.Change) wire.Code {
	if code := e.checkCreateMode(r); code != wire.OK {
		return code
	}
	parentPath, code := parentPathOf(r.Path)
	if code != wire.OK {
		return code
	}
	if change.ACL, code = e.policy.Resolve(r.ACL, who.identity, e.settings.maxPayloadBytes()); code != wire.OK {
		return code
	}
	parent, code := e.access(who, parentPath, wire.PermCreate)
	if code != wire.OK {
		return code
	}
	if r.Mode.Sequential() {
		change.Path = fmt.Appendf(nil, "%s%010d", r.Path, parent.Meta.Cversion)
	}
	if !zpath.Valid(change.Path) {
		return wire.BadArguments
	}
	node := e.draft.Get(change.Path)
	switch {
	case node.Exists:
		return wire.NodeExists
	case parent.Meta.Owner.Session() != 0:
		return wire.NoChildrenForEphemerals
	case !e.fitsQuota(change.Path, 1, len(r.Data)):
		return wire.QuotaExceeded
	}
	if r.Mode.Sequential() {
		e.warnOfSequenceLimit(parentPath, parent.Meta.Cversion)
	}
	change.Version, change.Ephemeral, change.TTL = parent.Meta.Cversion+1, r.Mode.Ephemeral(), r.TTL
	e.draft.Create(parent, node, r.Data, change.ACL, state.OwnerOf(change, who.session.ID))
	return wire.OK
}

func (e *Engine) checkCreateMode(r *wire.Request) wire.Code {
	switch {
	case !r.Mode.Valid():
		return wire.BadArguments
	case r.Mode.TTL() && !e.settings.AllowTTL:
		e.warnOfRefusedTTL(r.Path)
		return wire.Unimplemented
	case r.Mode.TTL() != (r.Op == wire.OpCreateTTL), r.Mode.TTL() && (r.TTL <= 0 || r.TTL > tree.MaxTTL):
		return wire.BadArguments
	}
	return wire.OK
}

func (e *Engine) prepareDelete(who client, r *wire.Request) wire.Code {
	parentPath, code := parentPathOf(r.Path)
	if code != wire.OK {
		return code
	}
	if zpath.IsBuiltIn(r.Path) {
		return wire.BadArguments
	}
	parent, code := e.access(who, parentPath, wire.PermDelete)
	if code != wire.OK {
		return code
	}
	node := e.draft.Get(r.Path)
	switch {
	case !node.Exists:
		return wire.NoNode
	case !versionMatches(r.Version, node.Meta.Version):
		return wire.BadVersion
	case node.Meta.NumChildren > 0:
		return wire.NotEmpty
	}
	e.draft.Delete(parent, node)
	return wire.OK
}

func (e *Engine) prepareSetData(who client, r *wire.Request, change *txn.Change) wire.Code {
	if !zpath.Valid(r.Path) {
		return wire.BadArguments
	}
	node, code := e.access(who, r.Path, wire.PermWrite)
	switch {
	case code != wire.OK:
		return code
	case e.ensemble != nil && string(r.Path) == zpath.Config:
		return wire.BadArguments // it would no longer show the membership
	case !e.fitsQuota(r.Path, 0, len(r.Data)-node.DataSize):
		return wire.QuotaExceeded
	case !versionMatches(r.Version, node.Meta.Version):
		return wire.BadVersion
	}
	e.draft.SetData(node, r.Data)
	change.Version = node.Meta.Version
	return wire.OK
}

func (e *Engine) prepareSetACL(who client, r *wire.Request, change *txn.Change) (code wire.Code) {
	if !zpath.Valid(r.Path) {
		return wire.BadArguments
	}
	if change.ACL, code = e.policy.Resolve(r.ACL, who.identity, e.settings.maxPayloadBytes()); code != wire.OK {
		return code
	}
	node, code := e.access(who, r.Path, wire.PermAdmin)
	switch {
	case code != wire.OK:
		return code
	case !versionMatches(r.Version, node.Meta.Aversion):
		return wire.BadVersion
	}
	e.draft.SetACL(node, change.ACL)
	change.Version = node.Meta.Aversion
	return wire.OK
}

func (e *Engine) prepareCheck(who client, r *wire.Request, change *txn.Change) wire.Code {
	if !zpath.Valid(r.Path) {
		return wire.BadArguments
	}
	node, code := e.access(who, r.Path, wire.PermRead)
	switch {
	case code != wire.OK:
		return code
	case !versionMatches(r.Version, node.Meta.Version):
		return wire.BadVersion
	}
	change.Version = tree.NextVersion(node.Meta.Version)
	return wire.OK
}

// access finds a node in the draft, and checks that the client has a permission on it.
func (e *Engine) access(who client, path []byte, perm wire.Perm) (*tree.Entry, wire.Code) {
	node := e.draft.Get(path)
	switch {
	case !node.Exists:
		return nil, wire.NoNode
	case !e.policy.Allows(node.ACL, who.identity, perm):
		return nil, wire.NoAuth
	}
	return node, wire.OK
}

// parentPathOf checks only as much as is needed to find the parent.
func parentPathOf(path []byte) ([]byte, wire.Code) {
	parent, _, ok := zpath.Split(path)
	switch {
	case path == nil:
		return nil, wire.MarshallingError
	case !ok || bytes.IndexByte(path, 0) >= 0:
		return nil, wire.BadArguments
	}
	return parent, wire.OK
}

func versionMatches(expected, actual int32) bool {
	return expected == wire.AnyVersion || expected == actual
}

// fitsQuota counts only applied writes, as ZooKeeper does, so a burst can overshoot a limit.
func (e *Engine) fitsQuota(path []byte, addedNodes, addedBytes int) bool {
	const warningGapMs = 1000
	if !e.settings.EnforceQuota {
		return true
	}
	breach, breached := e.state.Tree.CheckQuota(path, addedNodes, addedBytes)
	if breached && e.now.ElapsedMs >= e.due.quotaWarning {
		e.due.quotaWarning = e.now.ElapsedMs + warningGapMs
		e.logger.Warn("a write passes a quota", "path", abbreviate(breach.Path), "unit", breach.Unit,
			"usage", breach.Usage, "limit", breach.Most, "refused", breach.Hard)
	}
	return !breach.Hard
}
