package roster

import (
	"strings"
	"testing"
	"unicode"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

const three = "server.1=a:1:2;3\nserver.2=b:1:2;3\nserver.3=c:1:2:observer;3\nversion=1a"

func mustParse(t *testing.T, text string) Roster {
	t.Helper()
	r, err := Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestLinesTakeZooKeepersForm(t *testing.T) {
	for line, want := range map[string]string{
		"server.1=zk1:2888:3888":                      "server.1=zk1:2888:3888:participant",
		" server.01 = zk1:2888:3888:OBSERVER ; 2181 ": "server.1=zk1:2888:3888:observer;0.0.0.0:2181",
		"server.0=[::1]:1:2:participant;[::]:3":       "server.0=[::1]:1:2:participant;[::]:3",
		"server.7=observer:1:2;observer:3":            "server.7=observer:1:2:participant;observer:3",
	} {
		if s, err := ParseServer(line); err != nil || s.String() != want {
			t.Errorf("%q gives %q, %v; want %q", line, s, err, want)
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"server.1=a:1":                              "host:port",
		"server.1=a:1:2:voter":                      "host:port",
		"server.1=a:0:2":                            "1 to 65535",
		"server.1=a:1:2;65536":                      "1 to 65535",
		"server.1=a:1:2:observer|b:1:2:participant": "both an observer and a participant",
		"server.1=a:1:2|":                           "not a host:port",
		"server.1=a:1:2|b:1:2,server.2=b:1:3":       "both have the address b:1",
		"server.x=a:1:2":                            "not a server id",
		"1=a:1:2":                                   "not of the form",
		"server.1=a:1:2,server.1=b:1:2":             "listed twice",
		"server.1=a:1:2,server.2=a:1:3":             "both have the address",
		"server.1=a:1:2:observer":                   "no server is a participant",
		"":                                          "no server is a participant",
		"server.1=a:1:2,version=twelve!":            "twelve!",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: the error is %v, want %q", text, err, want)
		}
	}
}

func TestOnlyParticipantsCount(t *testing.T) {
	r := mustParse(t, three)
	if !r.Votes(2) || r.Votes(3) || r.Votes(4) || r.Quorum() != 2 || r.CountVoters(func(id ID) bool { return id > 1 }) != 1 {
		t.Errorf("the voters are %v, and a quorum is %d", r.Voters(), r.Quorum())
	}
}

func TestAmend(t *testing.T) {
	r := mustParse(t, three)
	got, err := r.Amend("server.3=c:1:2;3, server.4=d:1:2;3", "1, 9")
	if diff := cmp.Diff(mustParse(t, "server.2=b:1:2;3,server.3=c:1:2;3,server.4=d:1:2;3,version=1a"), got); err != nil || diff != "" {
		t.Errorf("error %v, diff:\n%s", err, diff)
	}
	for _, change := range [][2]string{{"server.4=d:1:2", ""}, {"server.4=a:1:2;3", ""}, {"", "one"}, {"", "1,2"}} {
		if got, err := r.Amend(change[0], change[1]); err == nil {
			t.Errorf("%q gives %q", change, got)
		}
	}
	if diff := cmp.Diff(mustParse(t, three), r); diff != "" {
		t.Errorf("Amend changed its receiver:\n%s", diff)
	}
}

func checkRoundTrip(t rapid.TB, r Roster) {
	text, err := r.MarshalText()
	again := Roster{Version: -1}
	if err == nil {
		err = again.UnmarshalText(text)
	}
	if diff := cmp.Diff(r, again); err != nil || diff != "" {
		t.Fatalf("%q: error %v, diff:\n%s", text, err, diff)
	}
}

func TestRoundTrip(t *testing.T) {
	checkRoundTrip(t, Roster{})
	port := rapid.IntRange(1, 65535)
	servers := rapid.SliceOfNDistinct(rapid.Custom(func(t *rapid.T) Server {
		return Server{
			ID:       ID(rapid.Int32Min(0).Draw(t, "id")),
			Host:     rapid.SampledFrom([]string{"zk-1.example", "10.0.0.1", "fe80::1%eth0", "observer"}).Draw(t, "host"),
			PeerPort: port.Draw(t, "peer"), ElectionPort: port.Draw(t, "election"),
			Observer:   rapid.Bool().Draw(t, "observer"),
			ClientAddr: rapid.SampledFrom([]string{"", "0.0.0.0:2181", "[::1]:1"}).Draw(t, "client"),
		}
	}), 1, 7, func(s Server) ID { return s.ID })
	rapid.Check(t, func(t *rapid.T) {
		r, err := New(servers.Draw(t, "servers"), rapid.Int64Min(0).Draw(t, "version"))
		if err != nil {
			t.Skip(err)
		}
		checkRoundTrip(t, r)
	})
}

func FuzzParse(f *testing.F) {
	f.Add(three)
	f.Add("server.1=[::1]:1:2:Observer;[h]:3,server.2=\x1b:1:2")
	f.Fuzz(func(t *testing.T, text string) {
		r, err := Parse(text)
		shown := r.String()
		if err != nil {
			shown = err.Error()
		} else {
			checkRoundTrip(t, r)
		}
		if strings.ContainsFunc(shown, func(r rune) bool { return r != '\n' && unicode.IsControl(r) }) {
			t.Errorf("control character in %q", shown)
		}
	})
}

func TestSeveralAddresses(t *testing.T) {
	s, err := ParseServer("server.1=b:1:2 | [::1]:3:4:observer|a:5:6;7")
	if want := "server.1=[::1]:3:4|a:5:6|b:1:2:observer;0.0.0.0:7"; err != nil || s.String() != want {
		t.Errorf("got %v and %v, want %s", s, err, want)
	}
	if diff := cmp.Diff([]Address{{"::1", 3, 4}, {"a", 5, 6}, {"b", 1, 2}}, s.Addresses()); diff != "" {
		t.Error(diff)
	}
}

func TestIDsWithTheSameLowByteAreRefused(t *testing.T) {
	present := mustParse(t, "server.1=a:1:2,server.2=b:1:2,server.258=c:1:2") // as an earlier release may have stored it
	for next, refused := range map[string]bool{
		"server.1=a:1:2,server.1001=d:1:2": false,
		"server.1=a:1:2,server.2=b:1:2":    false,
		"server.3=a:1:2,server.259=d:1:2":  true,
		"server.2=b:1:2,server.257=d:1:2":  true, // server.1 serves until it has left
	} {
		if err := mustParse(t, next).CheckSessionIDs(present.Servers...); (err != nil) != refused {
			t.Errorf("%s: %v", next, err)
		}
	}
}
