package core

import (
	"crypto/sha256"
	"log/slog"
	"strings"

	"github.com/paddock-zk/paddock/core/activity"
	"github.com/paddock-zk/paddock/core/internal/fifo"
	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/tree"
	"github.com/paddock-zk/paddock/core/txn"
)

// endedKept is how many ended sessions can still be traced to their address without the server's log, and how many of their nodes to them.
const endedKept = 4096

// clients remembers and logs where each session's last connection came from, if that was to this server.
// It outlives the connection, since it is a dead holder that an operator most needs to trace.
type clients struct {
	logger *slog.Logger
	open   map[int64]activity.Client
	ended  fifo.Queue[activity.Client]
	// released holds the ephemeral nodes of any member's ended sessions, since a closeSession need not list them.
	released fifo.Queue[releasedNode]
}

type releasedNode struct {
	pathHash [sha256.Size]byte // a path can be long
	change   activity.Change
}

func (t *clients) noteWelcome(c *conn, isNew bool) {
	client := activity.Client{Session: c.SessionID, Address: c.peer.String()}
	t.open[c.SessionID] = client
	t.noteUser(c)
	message := "a session has been resumed"
	if isNew {
		message = "a session has opened"
	}
	t.logger.Info(message, "client", client.Address, "session", monitor.Hex(c.SessionID), "timeoutMs", c.timeoutMs)
}

func (t *clients) noteUser(c *conn) {
	if client, known := t.open[c.SessionID]; known {
		client.User = strings.Clone(monitor.Abbreviate(c.Identity.User()))
		t.open[c.SessionID] = client
	}
}

// noteEnd is for a closeSession that is about to be applied to nodes.
func (t *clients) noteEnd(closing *txn.Txn, nodes *tree.Tree) {
	paths := nodes.Ephemerals(closing.Session)
	change := activity.Change{Zxid: closing.Zxid, Time: closing.Time, Type: closing.Type.String(), Session: closing.Session}
	for _, path := range paths[:min(len(paths), endedKept)] {
		t.released.Push(releasedNode{sha256.Sum256(path), change})
	}
	t.released.Drop(max(t.released.Len()-endedKept, 0))

	client, known := t.open[closing.Session]
	if !known {
		return
	}
	delete(t.open, closing.Session)
	t.ended.Push(client)
	t.ended.Drop(max(t.ended.Len()-endedKept, 0))
	reason := "closed"
	if closing.Cxid == 0 {
		reason = "expired"
	}
	t.logger.Info("a session has ended", "client", client.Address, "session", monitor.Hex(closing.Session),
		"reason", reason, "user", client.User, "ephemerals", len(paths))
}
