package online

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/acl"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/hosts/internal/client"
	"github.com/paddock-zk/paddock/hosts/internal/show"
	"github.com/paddock-zk/paddock/hosts/zktest"
)

// withSuper makes super:test the super user.
func withSuper(words ...string) zktest.Option {
	return zktest.WithSettings(func(s *core.Settings) {
		s.SuperDigest, s.FourLetterWords = "super:D/InIHSb7yEEbrWz8b9l71RjZJU=", words
	})
}

func login(t *testing.T, server, digest string) *client.Session {
	session, err := client.Dial(t.Context(), client.Options{Servers: []string{server}, Digest: digest, Timeout: time.Minute})
	must(t, err)
	t.Cleanup(session.Close)
	return session
}

func createAs(t *testing.T, session *client.Session, path string, mode wire.CreateMode) {
	must(t, session.Do(t.Context(), wire.Request{Op: wire.OpCreate, ACL: []byte(acl.Open), Mode: mode}, path).Err)
}

func TestOneMemberAnswersForTheEnsembleUnderLoad(t *testing.T) {
	t.Setenv("PADDOCK_PASSWORD", "test")
	e := zktest.StartEnsemble(t, 3, withSuper("cons"))
	leader, asked, other := e.Leader(), e.Followers()[0], e.Followers()[1]
	alice, bob := login(t, other.Addr(), "alice:secret"), login(t, leader.Addr(), "")
	createAs(t, alice, "/hot", 0)
	createAs(t, alice, "/lock", 0)
	createAs(t, alice, "/lock/z", wire.ModeEphemeral)
	createAs(t, bob, "/lock/a", wire.ModeEphemeral)
	createAs(t, bob, "/doomed", 0)
	must(t, bob.Do(t.Context(), wire.Request{Op: wire.OpExists, Watch: true}, "/zookeeper").Err)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	loaded := make(chan bool)
	go func() {
		for i := 0; ctx.Err() == nil; i++ {
			alice.Do(ctx, wire.Request{Op: wire.OpSetData, Version: wire.AnyVersion}, "/hot")
			if i == 50 {
				close(loaded)
			}
		}
	}()
	<-loaded
	run := func(want int, args ...string) string {
		return paddock(t, want, "", append(args, "-s", asked.Addr())...)
	}
	aliceAt := fmt.Sprintf(`%s +%d +127.0.0.1:\d+ +`, show.Session(alice.ID()), other.ID())

	top := run(0, "top", "--once", "--sort", "writes")
	wantMatch(t, top, fmt.Sprintf(`(?m)^%d +leader +0 `, leader.ID()))
	wantMatch(t, top, `EVENTS/S\n`+aliceAt+`alice `)
	wantMatch(t, top, `PATH\n.* /hot\n`)
	var parsed Top
	must(t, json.Unmarshal([]byte(run(0, "top", "--once", "--json", "-n", "1")), &parsed))
	if len(parsed.Members) != 3 || len(parsed.Sessions) != 1 || parsed.Sessions[0].Session != alice.ID() || parsed.Paths[0].Writes == 0 {
		t.Errorf("got %+v", parsed)
	}

	wantMatch(t, run(0, "sessions"), show.Session(bob.ID())+fmt.Sprintf(` +%d +127.0.0.1:\d+ +connected +- +\S+ +1 +1\n`, leader.ID()))
	wantMatch(t, run(0, "sessions", "--owner", "/lock"), `NODE\n`+aliceAt+`connected +digest:alice .* /lock/z\n.* /lock/a\n$`)
	wantMatch(t, run(1, "sessions", "--owner", "/hot"), "no session holds it")

	paddock(t, 0, "", "rm", "/doomed", "-u", "carol", "-s", other.Addr())
	wantMatch(t, run(0, "sessions", "--changed", "/doomed"), fmt.Sprintf(`USER\n.* delete +0x\w+ +%d +127.0.0.1:\d+ +carol\n.* create +%s`, other.ID(), show.Session(bob.ID())))

	stop()
	wantMatch(t, run(1, "sessions", "expire", show.Session(alice.ID())), "only the super user")
	wantMatch(t, run(0, "sessions", "expire", show.Session(alice.ID()), "-u", "super"), "has ended")
	wantMatch(t, run(0, "ls", "/lock"), "^a\n$")
	wantMatch(t, run(0, "sessions", "--changed", "/lock/z"), `closeSession +`+aliceAt+"alice")
	wantMatch(t, run(1, "sessions", "expire", fmt.Sprint(alice.ID()), "-u", "super"), "there is no session")

	other.Stop()
	wantMatch(t, run(3, "top", "--once"), fmt.Sprintf(`(?m)^%d +unreachable +- +- `, other.ID()))
}

func TestClientsAreShownOnlyByConsOrToTheSuperUser(t *testing.T) {
	t.Setenv("PADDOCK_PASSWORD", "test")
	addr := zktest.Start(t, withSuper()).Addr()
	for _, args := range [][]string{{"top", "--once"}, {"sessions"}, {"sessions", "--changed", "/"}} {
		wantMatch(t, paddock(t, 1, "", append(args, "-s", addr, "-u", "alice")...), "add cons to its 4lw.commands.whitelist")
		paddock(t, 0, "", append(args, "-s", addr, "-u", "super")...)
	}
	wantMatch(t, paddock(t, 1, "", "sessions", "expire", "12ab", "-s", addr), "not a session id")
	wantMatch(t, paddock(t, 1, "", "top", "--sort", "size", "-s", addr), "choose from requests")
}

// disguise passes a server's bytes on, but for the name of Paddock in its answer to srvr.
func disguise(t *testing.T, server string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	relay := func(front net.Conn) {
		defer front.Close()
		back, err := net.Dial("tcp", server)
		word := make([]byte, 4)
		if _, readErr := io.ReadFull(front, word); err != nil || readErr != nil {
			return
		}
		defer back.Close()
		_, _ = back.Write(word)
		go io.Copy(back, front) //nolint:errcheck // it ends with the connection
		if string(word) != "srvr" {
			_, _ = io.Copy(front, back)
			return
		}
		answer, _ := io.ReadAll(back)
		_, _ = io.WriteString(front, strings.ReplaceAll(string(answer), "-paddock-", "-"))
	}
	go func() {
		for front, err := listener.Accept(); err == nil; front, err = listener.Accept() {
			go relay(front)
		}
	}()
	return listener.Addr().String()
}

func TestZooKeeperIsAskedByWords(t *testing.T) {
	t.Parallel()
	addr := disguise(t, zktest.Start(t).Addr())
	holder := login(t, addr, "")
	createAs(t, holder, "/lock", wire.ModeEphemeral)
	wantMatch(t, paddock(t, 0, "", "sessions", "--owner", "/lock", "-s", addr), show.Session(holder.ID())+` +`+addr+` +127.0.0.1:\d+ +connected +- +\S+ +1 +- +/lock\n`)
	wantMatch(t, paddock(t, 0, "", "top", "--once", "-s", addr), `(?s)standalone .*\n0x\w+ .* - +- +- +-\n.*only each connection's requests`)
	wantMatch(t, paddock(t, 1, "", "sessions", "expire", "0x1", "-s", addr), "needs Paddock")
	wantMatch(t, paddock(t, 1, "", "sessions", "--changed", "/lock", "-s", addr), "paddock log --path")
	wantMatch(t, paddock(t, 1, "", "sessions", "-s", disguise(t, zktest.Start(t, withSuper()).Addr())), "add cons")
}

func TestStatusSaysWhenItCannotLearnOfTheOthers(t *testing.T) {
	t.Parallel()
	e := zktest.StartEnsemble(t, 3)
	last := e.Leader()
	for _, m := range e.Followers() {
		m.Stop()
	}
	var output strings.Builder
	execute(nil, &output, &output, "status", "-s", last.Addr(), "--timeout", "2s")
	wantMatch(t, output.String(), "could not learn of other members")
}

func FuzzWords(f *testing.F) {
	const dump = "SessionTracker dump:\n1 expire at Thu:\n\t0x2\nephemeral nodes dump:\nSessions with Ephemerals (1):\n0xff00000000000001:\n\t/a\n\t/0x3\nConnections dump:\n\t0x9\n"
	if diff := cmp.Diff(map[int64]int{2: 0, -0xffffffffffffff: 2}, parseDump(dump)); diff != "" {
		f.Error(diff)
	}
	f.Add(dump)
	f.Add(" /[::1]:5[1](queued=0,recved=7,sent=7,sid=0x1,lop=PING,est=1,to=4000,lcxid=0x1)\n")
	f.Fuzz(func(t *testing.T, answer string) {
		if lines := strings.Count(answer, "\n") + 1; len(parseCons(answer, "")) > lines || len(parseDump(answer)) > lines {
			t.Error("more sessions than lines")
		}
	})
}
