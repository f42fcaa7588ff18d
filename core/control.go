package core

import "github.com/paddock-zk/paddock/core/monitor"

// Control carries out an operator's command.
func (e *Engine) Control(command monitor.Command, now Time) monitor.Result {
	e.setClock(now)
	if e.failure != nil {
		return monitor.Stopped
	}
	if command.Login != nil {
		if result := e.auth.checkRootAccess(command.Login, e.db.State.Tree.Root().ACL()); result != monitor.Done {
			return result
		}
	}
	e.stats.control(&command)
	if command.ResetConnections {
		for _, c := range e.conns.open {
			c.traffic, c.last = monitor.Traffic{}, monitor.LastReply{Cxid: -1, Zxid: -1}
		}
	}
	if command.SnapshotReaching != nil {
		return e.snapshotReaching(min(*command.SnapshotReaching, e.db.State.LastZxid))
	}
	return monitor.Done
}

func (e *Engine) snapshotReaching(zxid int64) monitor.Result {
	latest, complete := e.db.Store.LatestSnapshot()
	if complete && latest.Zxid >= zxid {
		return monitor.Done
	}
	if complete {
		e.db.Store.BeginSnapshot()
	}
	return monitor.Pending
}

// ExpireSession ends a session as if it had timed out. It reports false if there is no such session,
// or if this is a member that does not lead.
func (e *Engine) ExpireSession(id int64, now Time) bool {
	e.setClock(now)
	leader := e.replicator.Leader()
	return e.failure == nil && leader != nil && leader.Expire(id)
}
