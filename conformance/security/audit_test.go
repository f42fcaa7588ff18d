package security

import (
	"fmt"
	"log/slog"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/paddock-zk/paddock/conformance/internal/client"
	"github.com/paddock-zk/paddock/conformance/internal/proto"
	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/replication"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/hosts/server"
)

// audited leaves out repeats, since each member logs its own start and the end of each ephemeral.
func (s *site) audited(c *client.Conn) (lines []string) {
	short := strings.NewReplacer(fmt.Sprintf("session=%#x", c.Session.SessionID), "S", "user=127.0.0.1,al ip=127.0.0.1", "AL", "\n", "")
	for line := range strings.Lines(s.logged()) {
		if _, fields, found := strings.Cut(line, " msg=audit "); found {
			lines = append(lines, short.Replace(fields))
		}
	}
	return slices.Compact(lines)
}

func TestAuditLog(t *testing.T) {
	onEachHost(t, func(t *testing.T, s *site, start func(*testing.T) node) {
		s.Settings.Security.Audit, s.Settings.Security.ServerUser = true, "zk"
		c := client.Open(t, start(t).Addr(), "al:"+password)
		remove := proto.Request{Op: wire.OpDelete, Path: "/a", Version: -1}
		_, err := c.Do(
			proto.Create("/a", []byte(password), wire.ModePersistent),
			proto.Request{Op: wire.OpGetData, Path: "/a"},
			proto.Request{Op: wire.OpSync, Path: "/a"},
			proto.Request{Op: wire.OpSetData, Path: "/a\n\x1b[2J"},
			proto.Request{Op: wire.OpSetACL, Path: "/a", ACL: []wire.ACL{
				{Perms: wire.PermAll, Scheme: "auth", ID: "al:" + password}, {Perms: wire.PermRead, Scheme: "digest", ID: "bo:hash"},
			}},
			proto.Request{Op: wire.OpMulti, Items: []proto.Request{remove, remove}},
			proto.Request{Op: wire.OpMulti, Items: []proto.Request{
				{Op: wire.OpCheck, Path: "/a"}, proto.Create("/e", nil, wire.ModeEphemeralSequential), remove,
			}},
		)
		must(t, err)
		c.Must(t, proto.Request{Op: wire.OpCloseSession})
		if diff := cmp.Diff([]string{
			"user=zk operation=serverStart result=success",
			"S AL operation=create znode=/a znode_type=persistent result=success",
			`S AL operation=setData znode="\"/a\\n\\x1b[2J\"" result=failure`,
			"S AL operation=setAcl znode=/a acl=auth:al:x:cdrwa,digest:bo:x:r result=success",
			"S AL operation=multiOperation result=failure",
			"S AL operation=create znode=/e0000000001 znode_type=ephemeral_sequential result=success",
			"S AL operation=delete znode=/a result=success",
			"S user=zk operation=ephemeralZNodeDeletionOnSessionCloseOrExpire znode=/e0000000001 result=success",
		}, s.audited(c)); diff != "" {
			t.Error(diff)
		}
	})
}

func TestHangingUpDoesNotEscapeTheAudit(t *testing.T) {
	onEachHost(t, func(t *testing.T, s *site, start func(*testing.T) node) {
		s.Settings.Security.Audit = true
		c := client.Open(t, start(t).Addr(), "al:"+password)
		must(t, c.Send(proto.Create("/a", nil, wire.ModeContainer)))
		c.Close()
		eventually(t, func() bool {
			return slices.Contains(s.audited(c), "S AL operation=create znode=/a znode_type=container result=success")
		})
	})
}

// stuck is a Replicator that commits handshakes and nothing else.
type stuck struct{ replication.Replicator }

func (s stuck) Submit(r *replication.Request) {
	if r.Handshake != nil {
		s.Replicator.Submit(r)
	}
}

func TestAWriteOfUnknownOutcomeIsAuditedOnce(t *testing.T) {
	s, now := newSite(t), core.Time{WallMs: 1}
	s.Settings.Security.Audit = true
	open := func(engine *replication.Engine) (replication.Replicator, error) {
		standalone, err := replication.OpenStandalone(engine)
		return stuck{standalone}, err
	}
	engine, err := core.Open(core.Options{Settings: s.Settings, Fs: s.Fs, Logger: s.Logger, OpenReplicator: open})
	must(t, err)
	engine.Connect(1, netip.MustParseAddrPort("127.0.0.1:1"), now)
	engine.Receive(1, proto.AppendHandshake(nil, client.NewSession()), now)
	engine.Settle(now)
	engine.Receive(1, new(proto.Stream).Append(nil, proto.Request{Op: wire.OpDelete, Path: "/a"}), now)
	must(t, engine.Close(now))
	if log := s.logged(); strings.Count(log, "msg=audit") != 1 || !strings.Contains(log, "operation=delete znode=/a result=invoked") {
		t.Error(log)
	}
}

func TestAnAuditThatWouldNotBeShownStopsTheStart(t *testing.T) {
	s := newSite(t)
	s.Settings.Security.Audit, s.Logger = true, slog.New(slog.NewTextHandler(s, &slog.HandlerOptions{Level: slog.LevelWarn}))
	if _, err := server.Start(s.Options); err == nil || !strings.Contains(err.Error(), "--log-level") {
		t.Error(err)
	}
}
