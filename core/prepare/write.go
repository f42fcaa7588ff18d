package prepare

import (
	"slices"

	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/core/zpath"
)

// A Write is a decoded request that needs a commit. It points into the request's bytes.
type Write struct {
	Xid   int32
	Op    wire.Op
	Steps []wire.Request // those of a multi, or just the one

	malformed bool // a multi, which then still uses a zxid
	reconfig  wire.Reconfig
}

// IsWrite reports whether an opcode needs a transaction.
func IsWrite(op wire.Op) bool {
	switch op {
	case wire.OpCreate, wire.OpCreate2, wire.OpCreateContainer, wire.OpCreateTTL, wire.OpDelete,
		wire.OpSetData, wire.OpSetACL, wire.OpMulti, wire.OpReconfig, wire.OpCloseSession:
		return true
	}
	return false
}

// Decode reads a write or a sync into w, whose storage it reuses. It reports false for one that must use no zxid.
func (w *Write) Decode(frame []byte) bool {
	d := wire.NewDecoder(frame)
	*w = Write{Xid: d.Int32(), Op: wire.Op(d.Int32()), Steps: w.Steps[:0]}
	switch {
	case !IsWrite(w.Op) && w.Op != wire.OpSync:
		return false
	case w.Op == wire.OpCloseSession:
	case w.Op == wire.OpReconfig:
		w.reconfig = d.Reconfig()
	case w.Op == wire.OpMulti:
		w.Steps = d.Multi(w.Op, w.Steps)
		w.malformed = d.Failed() || slices.ContainsFunc(w.Steps, isMalformedStep)
		return true
	default:
		w.Steps = append(w.Steps, wire.Request{})
		d.Request(w.Op, &w.Steps[0])
	}
	return !d.Failed()
}

// Write prepares a write of nodes, or a reconfig.
func (p *Preparer) Write(who Client, w *Write) {
	t := p.begin(who.SessionID, w.Xid, w.Op)
	code := wire.MarshallingError
	switch {
	case w.Op == wire.OpReconfig:
		p.prepareReconfig(who, t, w.reconfig)
		return
	case w.Op != wire.OpMulti:
		code = p.prepareStep(who, t, &w.Steps[0])
	case !w.malformed:
		code = p.prepareMulti(who, t, w.Steps)
	}
	if code != wire.OK {
		p.reject(t, code)
	}
	p.propose(t)
}

func (p *Preparer) prepareReconfig(who Client, t *txn.Txn, request wire.Reconfig) {
	var config []byte
	code := wire.Unimplemented
	if !p.options.ReconfigEnabled {
		code = wire.ReconfigDisabled
	} else if p.options.Reconfigure != nil {
		config, code = p.options.Reconfigure(request, t.Zxid)
	}
	if code == wire.OK {
		_, code = p.access(who, []byte(zpath.Config), wire.PermWrite)
	}
	if code == wire.OK {
		p.proposeMembership(t, config)
	} else {
		p.propose(p.reject(t, code))
	}
}

// prepareMulti records a step's failure in the transaction. It returns a code only for a failure of the whole request.
func (p *Preparer) prepareMulti(who Client, t *txn.Txn, steps []wire.Request) wire.Code {
	who.Identity.BeginMulti()
	defer who.Identity.EndMulti()
	failed, aclBytes := false, 0
	for i := range steps {
		step, code := &steps[i], wire.RuntimeInconsistency
		step.Op = stepOp(step)
		if step.Op == wire.OpCreate2 {
			step.Op = wire.OpCreate // ZooKeeper 3.8 drops a multi from its first create2 on
		}
		if !failed {
			code = p.prepareStep(who, t, step)
		}
		switch code {
		case wire.MarshallingError:
			return code
		case wire.OK:
			aclBytes += len(t.Changes[i].ACL)
			if aclBytes > p.options.MaxPayloadBytes {
				return wire.OK // expanded auth entries have made it too large; propose rejects it
			}
		default:
			failed, t.Changes = true, append(t.Changes, txn.Change{Type: wire.OpError, Err: code})
		}
	}
	if failed {
		p.draft.Rollback()
	}
	return wire.OK
}

// WantsStats returns, for each step of a multi, whether it is a create whose reply has a Stat (1) or not (0).
func (w *Write) WantsStats() []byte {
	flags := make([]byte, len(w.Steps))
	for i := range w.Steps {
		if op := stepOp(&w.Steps[i]); op.IsCreate() && op != wire.OpCreate {
			flags[i] = 1
		}
	}
	return flags
}

func isMalformedStep(step wire.Request) bool {
	return step.Path == nil || (step.Op.IsCreate() && step.Op != wire.OpCreateTTL && (!step.Mode.Valid() || step.Mode.TTL()))
}

// stepOp returns what a step of a multi does. Unlike outside one, a create's mode overrides its opcode.
func stepOp(step *wire.Request) wire.Op {
	switch {
	case step.Op.IsCreate() && step.Mode == wire.ModeContainer:
		return wire.OpCreateContainer
	case step.Op == wire.OpCreateTTL && !step.Mode.TTL():
		return wire.OpCreate
	}
	return step.Op
}
