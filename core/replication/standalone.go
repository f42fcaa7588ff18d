package replication

import (
	"fmt"

	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/prepare"
	"github.com/paddock-zk/paddock/core/store"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/txnlog"
)

// standalone is the Replicator of a server that has no ensemble. What is durable is committed.
type standalone struct {
	engine *Engine
	db     *Database
	leader *Leader // nil until the clock has started
}

// OpenStandalone restores the data directory, for a server that has no ensemble.
func OpenStandalone(engine *Engine) (Replicator, error) {
	db, err := engine.Restore(nil)
	if err != nil {
		return nil, err
	}
	engine.SetRole(Alone)
	return &standalone{engine: engine, db: db}, nil
}

// Leader begins at its first use, so that a long restore takes nothing from the stored sessions.
func (s *standalone) Leader() *Leader {
	if s.leader == nil {
		s.leader = NewLeader(s.engine, s.db, LeaderOptions{Propose: s.db.Store.Append})
	}
	return s.leader
}

func (s *standalone) Submit(r *Request) {
	leader, h := s.Leader(), r.Handshake
	switch {
	case h == nil:
		leader.Write(r.Client.Session, prepare.Client{SessionID: r.Client.SessionID, Identity: &r.Client.Identity}, r.Write)
	case h.LastZxidSeen > s.db.State.LastZxid:
		r.Resolve(Refused, 0)
	default:
		// Waiting lets writes from the session's last connection take effect first,
		// and keeps a client from hearing of an expiry that is not yet durable.
		result := leader.Admit(h, "client", r.Client.Address.String())
		r.Resolve(result, leader.LastZxid())
	}
}

func (s *standalone) Written(batch *store.Batch) {
	bytes := 0
	err := s.engine.Commit(txnlog.Payloads(batch.Records), func(t *txn.Txn, payload []byte) { bytes += len(t.Unmarked(payload)) })
	if err != nil {
		s.engine.Fail(fmt.Errorf("internal error, please report it: %w", err))
	}
	s.Leader().Retire(s.db.State.LastZxid, bytes)
}

func (s *standalone) Tick() int64            { return s.Leader().Tick() }
func (*standalone) Flush()                   {}
func (*standalone) Describe(*monitor.Report) {}
func (*standalone) Close()                   {}
