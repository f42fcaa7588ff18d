package prepare

import (
	"bytes"
	"fmt"

	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/state"
	"github.com/paddock-zk/paddock/core/tree"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/core/zpath"
)

// The order of the checks in this file is part of the protocol: the first to fail gives the code.

// prepareStep checks one write against the draft. If it is allowed, its change goes into the draft and into t.
func (p *Preparer) prepareStep(who Client, t *txn.Txn, r *wire.Request) wire.Code {
	change := txn.Change{Type: r.Op, Path: r.Path, Data: r.Data}
	var code wire.Code
	switch r.Op {
	case wire.OpSetData:
		code = p.prepareSetData(who, r, &change)
	case wire.OpSetACL:
		code = p.prepareSetACL(who, r, &change)
	case wire.OpCheck:
		code = p.prepareCheck(who, r, &change)
	case wire.OpDelete:
		code = p.prepareDelete(who, r)
	default:
		code = p.prepareCreate(who, r, &change)
	}
	if code == wire.OK {
		t.Changes = append(t.Changes, change)
	}
	return code
}

func (p *Preparer) prepareCreate(who Client, r *wire.Request, change *txn.Change) wire.Code {
	if code := p.checkCreateMode(r); code != wire.OK {
		return code
	}
	parentPath, code := parentPathOf(r.Path)
	if code != wire.OK {
		return code
	}
	change.ACL, code = p.options.Policy.Resolve(r.ACL, who.Identity, p.options.MaxPayloadBytes)
	if code != wire.OK {
		return code
	}
	parent, code := p.access(who, parentPath, wire.PermCreate)
	if code != wire.OK {
		return code
	}
	if r.Mode.Sequential() {
		change.Path = fmt.Appendf(nil, "%s%010d", r.Path, parent.Meta.Cversion)
	}
	if !zpath.Valid(change.Path) {
		return wire.BadArguments
	}
	node := p.draft.Get(change.Path)
	switch {
	case node.Exists:
		return wire.NodeExists
	case parent.Meta.Owner.Session() != 0:
		return wire.NoChildrenForEphemerals
	case !p.fitsQuota(change.Path, 1, len(r.Data)):
		return wire.QuotaExceeded
	}
	if r.Mode.Sequential() {
		p.warnOfSequenceLimit(parentPath, parent.Meta.Cversion)
	}
	change.Version, change.Ephemeral, change.TTL = parent.Meta.Cversion+1, r.Mode.Ephemeral(), r.TTL
	p.draft.Create(parent, node, r.Data, change.ACL, state.OwnerOf(change, who.SessionID))
	return wire.OK
}

func (p *Preparer) checkCreateMode(r *wire.Request) wire.Code {
	switch {
	case !r.Mode.Valid():
		return wire.BadArguments
	case r.Mode.TTL() && !p.options.AllowTTL:
		p.warnOfRefusedTTL(r.Path)
		return wire.Unimplemented
	case r.Mode.TTL() != (r.Op == wire.OpCreateTTL), r.Mode.TTL() && (r.TTL <= 0 || r.TTL > tree.MaxTTL):
		return wire.BadArguments
	}
	return wire.OK
}

func (p *Preparer) prepareDelete(who Client, r *wire.Request) wire.Code {
	parentPath, code := parentPathOf(r.Path)
	if code != wire.OK {
		return code
	}
	if zpath.IsBuiltIn(r.Path) {
		return wire.BadArguments
	}
	parent, code := p.access(who, parentPath, wire.PermDelete)
	if code != wire.OK {
		return code
	}
	node := p.draft.Get(r.Path)
	switch {
	case !node.Exists:
		return wire.NoNode
	case !versionMatches(r.Version, node.Meta.Version):
		return wire.BadVersion
	case node.Meta.NumChildren > 0:
		return wire.NotEmpty
	}
	p.draft.Delete(parent, node)
	return wire.OK
}

func (p *Preparer) prepareSetData(who Client, r *wire.Request, change *txn.Change) wire.Code {
	if !zpath.Valid(r.Path) {
		return wire.BadArguments
	}
	node, code := p.access(who, r.Path, wire.PermWrite)
	switch {
	case code != wire.OK:
		return code
	case p.options.Reconfigure != nil && string(r.Path) == zpath.Config:
		return wire.BadArguments // it would no longer show the membership
	case !p.fitsQuota(r.Path, 0, len(r.Data)-node.DataSize):
		return wire.QuotaExceeded
	case !versionMatches(r.Version, node.Meta.Version):
		return wire.BadVersion
	}
	p.draft.SetData(node, r.Data)
	change.Version = node.Meta.Version
	return wire.OK
}

func (p *Preparer) prepareSetACL(who Client, r *wire.Request, change *txn.Change) (code wire.Code) {
	if !zpath.Valid(r.Path) {
		return wire.BadArguments
	}
	change.ACL, code = p.options.Policy.Resolve(r.ACL, who.Identity, p.options.MaxPayloadBytes)
	if code != wire.OK {
		return code
	}
	node, code := p.access(who, r.Path, wire.PermAdmin)
	switch {
	case code != wire.OK:
		return code
	case !versionMatches(r.Version, node.Meta.Aversion):
		return wire.BadVersion
	}
	p.draft.SetACL(node, change.ACL)
	change.Version = node.Meta.Aversion
	return wire.OK
}

func (p *Preparer) prepareCheck(who Client, r *wire.Request, change *txn.Change) wire.Code {
	if !zpath.Valid(r.Path) {
		return wire.BadArguments
	}
	node, code := p.access(who, r.Path, wire.PermRead)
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
func (p *Preparer) access(who Client, path []byte, perm wire.Perm) (*tree.Entry, wire.Code) {
	node := p.draft.Get(path)
	switch {
	case !node.Exists:
		return nil, wire.NoNode
	case !p.options.Policy.Allows(node.ACL, who.Identity, perm):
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
func (p *Preparer) fitsQuota(path []byte, addedNodes, addedBytes int) bool {
	if !p.options.EnforceQuota {
		return true
	}
	breach, breached := p.tree.CheckQuota(path, addedNodes, addedBytes)
	if breached && p.warnings.quota.Fire(p.options.Clock, repeatQuotaWarningMs) {
		p.options.Logger.Warn("a write passes a quota", "path", monitor.Abbreviate(breach.Path), "unit", breach.Unit,
			"usage", breach.Usage, "limit", breach.Most, "refused", breach.Hard)
	}
	return !breach.Hard
}
