package core

import (
	"slices"
	"time"

	"github.com/paddock-zk/paddock/core/acl"
	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/wire"
)

// clampWarningGapMs keeps a fleet of clients with one setting from filling the log.
const clampWarningGapMs = 60_000

// Control carries out an operator's order.
func (e *Engine) Control(order monitor.Order, now Time) monitor.Outcome {
	if e.setClock(now); e.failure != nil {
		return monitor.Stopped
	}
	if order.Login != nil {
		if outcome := e.checkRootAccess(order.Login); outcome != monitor.Done {
			return outcome
		}
	}
	if order.ResetStats {
		e.stats.traffic, e.stats.replySizes = monitor.Traffic{}, monitor.Summary{}
	}
	if order.ResetConnections {
		for _, c := range e.conns {
			c.traffic, c.last = monitor.Traffic{}, monitor.LastReply{Cxid: -1, Zxid: -1}
		}
	}
	if order.TraceMask != nil {
		e.stats.traceMask = *order.TraceMask
	}
	if order.Trace != nil {
		e.stats.trace = *order.Trace
	}
	if order.Host != nil {
		e.stats.host = order.Host
	}
	if order.SnapshotReaching != nil {
		return e.snapshotReaching(min(*order.SnapshotReaching, e.state.LastZxid))
	}
	return monitor.Done
}

// checkRootAccess asks for each permission apart, since several entries may add up to all of them.
func (e *Engine) checkRootAccess(login *monitor.Login) monitor.Outcome {
	who := acl.NewIdentity(login.Peer)
	required := e.settings.Security.RequiredSchemes
	if !e.policy.Authenticate(&who, login.Scheme, login.Credentials) || (len(required) > 0 && !slices.ContainsFunc(required, who.HasScheme)) {
		e.stats.authFailures++
		return monitor.NotAuthenticated
	}
	// A new root is open to all, and that must not open the nodes below it that are not.
	list := e.state.Tree.Root().ACL()
	if !e.policy.SkipChecks && !e.policy.AllowsByName(list, &who, wire.PermAdmin) {
		return monitor.NotAuthorized
	}
	for perm := wire.PermRead; perm <= wire.PermAdmin; perm <<= 1 {
		if !e.policy.Allows(list, &who, perm) {
			return monitor.NotAuthorized
		}
	}
	return monitor.Done
}

func (e *Engine) snapshotReaching(zxid int64) monitor.Outcome {
	latest, complete := e.store.LatestSnapshot()
	if complete && latest.Zxid >= zxid {
		return monitor.Done
	}
	if complete {
		e.store.BeginSnapshot()
	}
	return monitor.Pending
}

// timeSnapshot is called before and after each chore.
func (e *Engine) timeSnapshot() {
	s := &e.stats
	if _, complete := e.store.LatestSnapshot(); !complete && !s.snapshotting {
		s.snapshotting, s.snapshotBeganMs = true, e.now.ElapsedMs
	} else if complete && s.snapshotting {
		s.snapshotting = false
		s.snapshots.Add(e.since(s.snapshotBeganMs))
	}
}

func (e *Engine) since(elapsedMs int64) time.Duration {
	return time.Duration(e.now.ElapsedMs-elapsedMs) * time.Millisecond
}

// grantTimeout returns the session timeout that a client gets for the one that it asked for.
func (e *Engine) grantTimeout(c *conn, askedMs int32) int32 {
	grantedMs := min(max(askedMs, int32(e.settings.MinSessionTimeoutMs)), int32(e.settings.MaxSessionTimeoutMs))
	if grantedMs == askedMs {
		return grantedMs
	}
	s := &e.stats
	if s.clamped++; e.now.ElapsedMs >= s.nextClampWarningMs {
		setting := "maxSessionTimeout"
		if grantedMs > askedMs {
			setting = "minSessionTimeout"
		}
		e.logger.Warn("a client gets another session timeout than it asked for", "client", c.peer.String(),
			"askedMs", askedMs, "grantedMs", grantedMs, "setting", setting, "sinceLastWarning", s.clamped)
		s.clamped, s.nextClampWarningMs = 0, e.now.ElapsedMs+clampWarningGapMs
	}
	return grantedMs
}
