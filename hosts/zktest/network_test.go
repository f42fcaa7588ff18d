package zktest_test

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/hosts/zktest"
)

func TestDropConnections(t *testing.T) {
	t.Parallel()
	server := zktest.Start(t)
	a, b := open(t, server.Addr()), open(t, server.Addr())
	a.expect(wire.OK, create("/mine", wire.ModeEphemeral))

	server.DropConnections(a.id())
	a.expectClose()
	b.expect(wire.OK, get("/mine"))
	again := dial(t, server.Addr()).greet(a.session).awaitSession()
	if again.id() != a.id() {
		t.Fatalf("resumed %+v, want %+v", again.session, a.session)
	}

	server.DropConnections()
	again.expectClose()
	b.expectClose()
}

func TestStallHoldsBothDirections(t *testing.T) {
	t.Parallel()
	server := zktest.Start(t)
	a, b := open(t, server.Addr()), open(t, server.Addr())
	a.expect(wire.NoNode, wire.Request{Op: wire.OpExists, Path: []byte("/news"), Watch: true})

	resume, resumeToo := server.Stall(a.id()), server.Stall(a.id())
	a.send(create("/late", wire.ModePersistent))
	b.expect(wire.OK, create("/news", wire.ModePersistent))
	resume()
	a.expectSilence()
	b.expect(wire.NoNode, get("/late"))

	resumeToo()
	if header := a.read().ReplyHeader(); header.Xid != wire.XidNotification {
		t.Fatalf("got %+v, want the event", header)
	}
	a.expectReply(wire.OK)
}

func TestStallHoldsReconnectsAndCloses(t *testing.T) {
	t.Parallel()
	server := zktest.Start(t)
	a := open(t, server.Addr())
	resume := server.Stall(a.id())
	again := dial(t, server.Addr()).greet(a.session)
	again.expectSilence()
	server.ExpireSession(a.id())
	a.expectSilence()

	resume()
	a.expectClose()
	if again.awaitSession().session.TimeoutMs != 0 {
		t.Fatalf("an expired session was resumed: %+v", again.session)
	}
}

func TestStallOfAllHoldsNewClientsAndNotClose(t *testing.T) {
	t.Parallel()
	server := zktest.Start(t)
	server.Stall()
	c := dial(t, server.Addr()).greet(wire.ConnectResponse{})
	c.expectSilence()
	server.Close()
	c.expectClose()
}

func TestLoseNextReply(t *testing.T) {
	t.Parallel()
	for name, write := range map[string][]wire.Request{
		`create "/jobs/1"`:                        {create("/jobs/1", wire.ModePersistent)},
		`multi {create "/log"; create "/jobs/1"}`: {create("/log", wire.ModePersistent), create("/jobs/1", wire.ModePersistent)},
	} {
		server := zktest.Start(t, zktest.WithTree(map[string]string{"/jobs": ""}))
		c := open(t, server.Addr())
		lost := server.LoseNextReply("/jobs")

		// Reads, failures and writes elsewhere are answered.
		c.expect(wire.OK, get("/jobs"))
		c.expect(wire.NodeExists, create("/jobs", wire.ModePersistent))
		c.expect(wire.OK, create("/jobs/0", wire.ModePersistent), create("/jobs", wire.ModePersistent))
		c.expect(wire.OK, wire.Request{Op: wire.OpCheck, Path: []byte("/jobs")}, create("/other", wire.ModePersistent))

		c.send(write...)
		c.expectClose()
		if got := <-lost; got.String() != name || got.Session != c.id() {
			t.Errorf("lost %v of session %#x, want %s of %#x", got, got.Session, name, c.id())
		}
		c = dial(t, server.Addr()).greet(c.session).awaitSession()
		c.expect(wire.NodeExists, create("/jobs/1", wire.ModePersistent))
		c.expect(wire.OK, create("/jobs/2", wire.ModePersistent))
	}
}

func TestRequests(t *testing.T) {
	t.Parallel()
	server := zktest.Start(t, zktest.WithTree(map[string]string{"/a": ""}))
	open(t, server.Addr()).expect(wire.OK, get("/"))
	server.ClearRequests()

	c := dial(t, server.Addr()).greet(wire.ConnectResponse{})
	c.send(create("/e", wire.ModeEphemeralSequential))
	c.awaitSession().expectReply(wire.OK)
	c.write(wire.AppendRequestHeader(nil, wire.XidPing, wire.OpPing))
	c.read()
	c.write((&wire.Auth{Scheme: "digest", Credentials: []byte("user:secret")}).Append(wire.AppendRequestHeader(nil, wire.XidAuth, wire.OpAuth)))
	c.read()
	c.expect(wire.OK, wire.Request{Op: wire.OpSetData, Path: []byte("/a"), Data: []byte("x"), Version: -1}, create("/b", 0))
	c.expect(wire.NoNode, wire.Request{Op: wire.OpExists, Path: []byte("/c"), Watch: true})
	server.Restart()

	want := []zktest.Request{
		{Session: c.id(), Op: "create", Path: "/e", Ephemeral: true, Sequential: true},
		{Session: c.id(), Op: "auth"},
		{Session: c.id(), Op: "multi", Items: []zktest.Request{
			{Session: c.id(), Op: "setData", Path: "/a", Data: "x", Version: -1},
			{Session: c.id(), Op: "create", Path: "/b"},
		}},
		{Session: c.id(), Op: "exists", Path: "/c", Watch: true},
	}
	if diff := cmp.Diff(want, server.Requests()); diff != "" {
		t.Error(diff)
	}
}

func TestRequestsKeepsTheLatest(t *testing.T) {
	t.Parallel()
	server := zktest.Start(t)
	c, padding := open(t, server.Addr()), strings.Repeat("x", 1_000_000)
	for i := range 70 {
		c.expect(wire.NoNode, get(fmt.Sprint("/", i, padding)))
	}
	if got := server.Requests(); len(got) != 67 || got[66].Path != "/69"+padding {
		t.Errorf("kept %d requests, want the last 67", len(got))
	}
}

func TestWhatIsNotAFrameReachesTheServer(t *testing.T) {
	t.Parallel()
	server := zktest.Start(t)
	for word, want := range map[string]string{"ruok": "imok", "isro": "rw", "\x16\x03\x01\x00": "", "\xff\xff\xff\xff": ""} {
		c := dial(t, server.Addr())
		_, err := io.WriteString(c, word)
		must(t, err)
		_ = c.CloseWrite() // the server may have closed first
		if got, err := io.ReadAll(c); string(got) != want || err != nil {
			t.Errorf("%q gave %q and %v, want %q", word, got, err, want)
		}
	}
	c := open(t, server.Addr())
	_, err := io.WriteString(c, "\x7f\xff\xff\xff")
	must(t, err)
	c.expectClose()
}

func TestLoseNextReplyEndsAtClose(t *testing.T) {
	t.Parallel()
	server := zktest.Start(t)
	before := server.LoseNextReply("/never")
	server.Restart()
	server.Close()
	for _, lost := range []<-chan zktest.Request{before, server.LoseNextReply("/never")} {
		if request, ok := <-lost; ok {
			t.Errorf("lost the reply to %v", request)
		}
	}
}

func TestStallHoldsBackTheClientsClose(t *testing.T) {
	t.Parallel()
	server := zktest.Start(t)
	resume := server.Stall()
	c := dial(t, server.Addr())
	_, err := io.WriteString(c, "ruok")
	must(t, err)
	must(t, c.CloseWrite())
	c.expectSilence()
	resume()
	if got, err := io.ReadAll(c); string(got) != "imok" || err != nil {
		t.Errorf("got %q and %v, want imok", got, err)
	}
}

func TestEachMemberHasTheControls(t *testing.T) {
	t.Parallel()
	ensemble := zktest.StartEnsemble(t, 3)
	followers := ensemble.Followers()
	c := open(t, followers[0].Addr())
	resume := followers[1].Stall(c.id()) // a session that this member has not served
	lost := followers[0].LoseNextReply("/lock")
	c.send(create("/lock", wire.ModeEphemeral))
	c.expectClose()
	if got := <-lost; got.Path != "/lock" || len(followers[0].Requests()) != 1 {
		t.Errorf("lost the reply to %v, among %v", got, followers[0].Requests())
	}
	moved := dial(t, followers[1].Addr()).greet(c.session)
	moved.expectSilence()
	resume()
	moved.awaitSession().expect(wire.NodeExists, create("/lock", wire.ModeEphemeral))
}
