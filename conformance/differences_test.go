package conformance

// Where Paddock differs from ZooKeeper on purpose. The comparison with ZooKeeper avoids these cases.

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/conformance/internal/client"
	"github.com/paddock-zk/paddock/conformance/internal/launch"
	"github.com/paddock-zk/paddock/conformance/internal/proto"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/fsbackend/mem"
)

var ping = proto.Request{Op: wire.OpPing}

func connectToNewServer(t *testing.T) (c *client.Conn, addr string) {
	t.Helper()
	addr = serve(t, mem.New(), defaultSettings())
	return client.Open(t, addr), addr
}

func exists(path string) proto.Request { return proto.Request{Op: wire.OpExists, Path: path} }

// ZooKeeper lets any client delete a node with the reaper's opcode, whatever the ACL.
func TestInternalOpcodesAreRefused(t *testing.T) {
	t.Parallel()
	for _, op := range []wire.Op{wire.OpDeleteContainer, wire.OpCreateSession} {
		c, addr := connectToNewServer(t)
		c.Must(t, proto.Create("/box", nil, wire.ModeContainer))
		c.Expect(t, wire.Unimplemented, proto.Request{Op: op, Path: "/box"})
		must(t, c.AwaitClose())
		client.Open(t, addr).Must(t, exists("/box"))
	}
}

// In ZooKeeper, knowing a session's id is enough to cut its connection.
func TestWrongPasswordLeavesTheSessionConnected(t *testing.T) {
	t.Parallel()
	owner, addr := connectToNewServer(t)
	guess := client.Resume(owner.Session)
	guess.Password = make([]byte, wire.PasswordSize)
	stranger := client.MustConnect(t, addr, guess)
	if stranger.Session.TimeoutMs != 0 {
		t.Fatalf("a wrong password got %+v", stranger.Session)
	}
	must(t, stranger.AwaitClose())
	owner.Must(t, ping)
}

// ZooKeeper answers auth at once, and a read that was sent before it may or may not have the new identity.
func TestAuthTakesItsTurn(t *testing.T) {
	t.Parallel()
	c, addr := connectToNewServer(t)
	private := proto.Create("/private", nil, wire.ModePersistent)
	private.ACL = []wire.ACL{{Perms: wire.PermAll, Scheme: "auth"}}
	client.Open(t, addr, "alice:a").Must(t, private)

	replies, err := c.Do(proto.Create("/slow", nil, wire.ModePersistent), exists("/private"), proto.Login("alice:a"), exists("/private"))
	must(t, err)
	var got []string
	for _, reply := range replies {
		got = append(got, fmt.Sprint(reply.Op, " ", reply.Err))
	}
	if want := []string{"create2 OK", "exists NoAuth", "auth OK", "exists OK"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// ZooKeeper gives the same reply, and logs it under the previous transaction's zxid.
func TestUndecodableWriteLogsNothing(t *testing.T) {
	t.Parallel()
	c, _ := connectToNewServer(t)
	before := c.Must(t, ping).Zxid
	for _, op := range []wire.Op{
		wire.OpCreate, wire.OpCreate2, wire.OpCreateContainer, wire.OpCreateTTL,
		wire.OpDelete, wire.OpSetData, wire.OpSetACL, wire.OpReconfig,
	} {
		c.Expect(t, wire.MarshallingError, proto.Request{Op: op, Path: "/node", Cut: 1})
	}
	if next := c.Must(t, proto.Create("/node", nil, wire.ModePersistent)).Zxid; next != before+1 {
		t.Errorf("zxid %#x follows %#x", next, before)
	}
}

// ZooKeeper logs this request and then dies applying it, at this and every later start.
func TestNegativeTTLWithAnotherModeIsRefused(t *testing.T) {
	t.Parallel()
	c, _ := connectToNewServer(t)
	create := proto.Create("/node", nil, wire.ModePersistent)
	create.Op, create.TTL = wire.OpCreateTTL, -1
	c.Expect(t, wire.BadArguments, create)
	c.Expect(t, wire.NoNode, exists("/node"))
}

// After a null ACL, ZooKeeper logs a zxid twice. After a null id, it keeps the earlier items as pending changes.
func TestNullInMultiLeavesNoTrace(t *testing.T) {
	t.Parallel()
	for _, acl := range [][]wire.ACL{nil, {{Perms: wire.PermAll, Scheme: "world", ID: proto.Null}}} {
		c, _ := connectToNewServer(t)
		first, second := proto.Create("/first", nil, wire.ModePersistent), proto.Create("/second", nil, wire.ModePersistent)
		second.ACL = acl
		replies, err := c.Do(proto.Request{Op: wire.OpMulti, Items: []proto.Request{first, second}}, first)
		must(t, err)
		if replies[0].Code() == wire.OK || replies[1].Code() != wire.OK {
			t.Errorf("got %v, want a failed multi and then a new node", replies)
		}
	}
}

// ZooKeeper dies applying the first write that a quota with such a stats node has to count.
func TestGarbageInQuotaNodesHarmsNoWrite(t *testing.T) {
	t.Parallel()
	for _, garbage := range [][]byte{nil, []byte("garbage"), []byte("count=x,bytes=")} {
		settings := defaultSettings()
		settings.EnforceQuota = true
		c := client.Open(t, serve(t, mem.New(), settings))
		for _, path := range []string{"/app", "/zookeeper/quota/app", "/zookeeper/quota/app/zookeeper_limits", "/zookeeper/quota/app/zookeeper_stats"} {
			c.Must(t, proto.Create(path, []byte("count=5,bytes=-1"), wire.ModePersistent))
		}
		c.Must(t, proto.Request{Op: wire.OpSetData, Path: "/zookeeper/quota/app/zookeeper_stats", Data: garbage})
		c.Must(t, proto.Create("/app/child", nil, wire.ModePersistent))
		c.Must(t, exists("/app/child"))
	}
}

// ZooKeeper checks a write against the old ACL until the new one is on disk.
func TestPipelinedWriteSeesTheNewACL(t *testing.T) {
	t.Parallel()
	c, _ := connectToNewServer(t)
	c.Must(t, proto.Create("/node", nil, wire.ModePersistent))
	replies, err := c.Do(
		proto.Request{Op: wire.OpSetACL, Path: "/node", ACL: proto.Anyone(wire.PermRead)},
		proto.Request{Op: wire.OpSetData, Path: "/node"})
	must(t, err)
	if replies[0].Err != wire.OK || replies[1].Err != wire.NoAuth {
		t.Errorf("got %v, want OK and then NoAuth", replies)
	}
}

// ZooKeeper allows only srvr by default.
func TestDefaultWordsShowNoPathOrSession(t *testing.T) {
	t.Parallel()
	c, addr := connectToNewServer(t)
	c.Must(t, proto.Create("/confidential", nil, wire.ModeEphemeral))
	c.Must(t, proto.Request{Op: wire.OpExists, Path: "/confidential", Watch: true})
	allowed := strings.Fields("srvr ruok mntr conf isro envi")
	for word := range strings.FieldsSeq("conf cons crst dirs dump envi gtmk hash isro mntr ruok srst srvr stat wchc wchp wchs") {
		answer := client.Ask(t, addr, word)
		if refused := strings.Contains(answer, "not in the whitelist"); refused == slices.Contains(allowed, word) {
			t.Errorf("%s gave %q", word, answer)
		}
		for _, secret := range []string{"confidential", fmt.Sprint(c.Session.SessionID), fmt.Sprintf("%x", c.Session.SessionID)} {
			if strings.Contains(answer, secret) {
				t.Errorf("%s shows %s:\n%s", word, secret, answer)
			}
		}
	}
}

// ZooKeeper takes the id. Paddock would not start that member, which would then count as one that is down.
func TestReconfigRefusesAnIDThatCannotStart(t *testing.T) {
	t.Parallel()
	configs := launch.EnsembleConfigs(t, 2, launch.Config{}.With("reconfigEnabled=true", "extendedTypesEnabled=true"))
	c := client.Open(t, launch.Paddock(t).StartEnsemble(t, configs)[0].Addr)
	for id, want := range map[int]wire.Code{254: wire.NoAuth, 255: wire.BadArguments, 256: wire.BadArguments} {
		lines := append(launch.ServerLines(configs), fmt.Sprintf("server.%d=127.0.0.1:1:2:observer;3", id))
		c.Expect(t, want, proto.Request{Op: wire.OpReconfig, Data: []byte(strings.Join(lines, ","))})
	}
}

// ZooKeeper takes such ids, and their members can then issue the same session id.
func TestReconfigRefusesIDsWithTheSameLowByte(t *testing.T) {
	t.Parallel()
	configs := launch.EnsembleConfigs(t, 2, launch.Config{}.With("reconfigEnabled=true", "extendedTypesEnabled=false"))
	c := client.Open(t, launch.Paddock(t).StartEnsemble(t, configs)[0].Addr)
	for id, want := range map[int]wire.Code{1001: wire.NoAuth, 257: wire.BadArguments} {
		lines := append(launch.ServerLines(configs), fmt.Sprintf("server.%d=127.0.0.1:1:2:observer;3", id))
		c.Expect(t, want, proto.Request{Op: wire.OpReconfig, Data: []byte(strings.Join(lines, ","))})
	}
}

// Before 3.9.6, ZooKeeper lets any client learn from setWatches that a node exists, and when it changed.
func TestSetWatchesTellsNothingOfAnUnreadableNode(t *testing.T) {
	t.Parallel()
	stranger, addr := connectToNewServer(t)
	owner, private := client.Open(t, addr, "alice:a"), proto.Create("/private", nil, wire.ModePersistent)
	private.ACL = []wire.ACL{{Perms: wire.PermAll, Scheme: "auth"}}
	owner.Must(t, private)
	paths := [][]byte{[]byte("/private")}
	for c, wantEvents := range map[*client.Conn]int{owner: 3, stranger: 0} {
		frames, err := c.Exchange(proto.Request{Op: wire.OpSetWatches, Watches: &wire.SetWatches{Data: paths, Exist: paths, Child: paths}})
		if err != nil || len(frames) != wantEvents+1 {
			t.Errorf("got %v, %v, want %d events", frames, err, wantEvents)
		}
	}
}
