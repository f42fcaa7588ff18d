package online

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/paddock-zk/paddock/core/inspect"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/core/zpath"
	"github.com/paddock-zk/paddock/hosts/internal/show"
)

func TestLinesSplitAsInSh(t *testing.T) {
	for line, want := range map[string][]string{
		` set  /a\ b '' `:           {"set", "/a b", ""},
		`'{"a": "\n"}' "it's \"\n"`: {`{"a": "\n"}`, `it's "\n`},
		`a'b c'"d" $HOME #x`:        {"ab cd", "$HOME", "#x"},
	} {
		if got := splitLine(line); !slices.Equal(got.words, want) || got.unfinished {
			t.Errorf("%s gives %+v", line, got)
		}
	}
}

func FuzzQuotedWordsSplitBack(f *testing.F) {
	f.Add("a 'b\\\"\t\xff")
	f.Fuzz(func(t *testing.T, word string) {
		splitLine(word)
		if got := splitLine("x " + quoteWord(word)); word != "" && (!slices.Equal(got.words, []string{"x", word}) || got.unfinished || got.lastStart != 2) {
			t.Errorf("got %+v", got)
		}
	})
}

func FuzzEscapedHasNoControlCharacter(f *testing.F) {
	f.Add("a\x1b[2J\r\x9b\u009b\xff\"\n")
	f.Fuzz(func(t *testing.T, data string) {
		if got := escaped(data); !utf8.ValidString(got) || strings.ContainsFunc(got, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }) {
			t.Errorf("got %q", got)
		}
	})
}

func TestACLsAreRead(t *testing.T) {
	for text, want := range map[string][]inspect.ACL{
		"world:anyone:r, ip:::1/64:wr":      {{Scheme: "world", ID: "anyone", Perms: 1}, {Scheme: "ip", ID: "::1/64", Perms: 3}},
		"x509:CN=a,O=b:a,digest:d:aGk=:":    {{Scheme: "x509", ID: "CN=a,O=b", Perms: 16}, {Scheme: "digest", ID: "d:aGk="}},
		"auth::cdrwa":                       {{Scheme: "auth", Perms: 31}},
		"world:anyone:rx":                   nil,
		"world:anyone:rx,world:anyone:cdrw": nil,
		"world:r":                           nil,
		"digest:alice:x:r":                  nil,
		"":                                  nil,
	} {
		if got, err := parseACL(text); (err != nil) != (want == nil) || !slices.Equal(got, want) {
			t.Errorf("%q gives %q and %v", text, got, err)
		}
	}
}

func FuzzACL(f *testing.F) {
	f.Add("world:anyone:r,ip:::1:cdrwa")
	f.Fuzz(func(t *testing.T, text string) {
		if parsed, err := parseACL(text); err == nil {
			encoded := encodeACL(parsed)
			d := wire.NewDecoder(encoded)
			if list := ACLFromWire(d.ACLs()); d.Failed() || show.ACL(list) == "" {
				t.Errorf("got %q", encoded)
			}
		}
	})
}

func FuzzRecordsComeAfterTheirParents(f *testing.F) {
	f.Add("\uFEFF{\"path\":\"/a/b/c\"}\r\n\n{\"path\":\"/a-\"}\n{\"path\":\"/a\"}")
	f.Fuzz(func(t *testing.T, input string) {
		records, _ := readRecords(strings.NewReader(input))
		seen := map[string]bool{}
		for _, c := range withParents(records) {
			if seen[c.path] || (c.path != zpath.Root && !seen[parentOf(c.path)]) {
				t.Errorf("%q is repeated, or has no parent yet", c.path)
			}
			seen[c.path] = true
		}
	})
}

func TestLagIsKnownOnlyWithinAnEpoch(t *testing.T) {
	members := []*member{{Role: "follower", Zxid: 2<<32 | 3}, {Role: "leader", Zxid: 2<<32 | 10}, {Role: "observer", Zxid: 1<<32 | 5}}
	measureLag(members)
	if *members[0].Lag != 7 || *members[1].Lag != 0 || members[2].Lag != nil {
		t.Errorf("got %+v, %+v and %+v", members[0], members[1], members[2])
	}
}

func TestMembersAreFoundInTheConfig(t *testing.T) {
	var got []string
	for _, server := range parseMembers([]byte("server.1=a:1:2:participant;0.0.0.0:3\nserver.2=b:1:2:observer;c:4\nserver.3=d:1:2:participant\nversion=0")) {
		got = append(got, clientAddress(server))
	}
	if !slices.Equal(got, []string{"a:3", "c:4", ""}) {
		t.Errorf("got %q", got)
	}
}

func TestHistoryIsPrivateAndLasts(t *testing.T) {
	path := filepath.Join(t.TempDir(), "history")
	for _, line := range []string{"ls", "ls", " set /secret 1", "", "pwd"} {
		loadHistory(path).Add(line)
	}
	info, err := os.Stat(path)
	must(t, err)
	if h := loadHistory(path); h.Len() != 2 || h.At(0) != "pwd" || (runtime.GOOS != "windows" && info.Mode().Perm() != 0o600) {
		t.Errorf("got %q, with mode %v", h.lines, info.Mode())
	}
}
