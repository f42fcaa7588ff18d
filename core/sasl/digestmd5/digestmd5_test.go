package digestmd5

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"
)

func TestProofsOfRFC2831(t *testing.T) {
	fields, ok := parseDirectives(`charset=utf-8,username="chris",realm="elwood.innosoft.com", nonce="OA6MG9tEQGm2hh",nc=00000001,` +
		`cnonce="OA6MHXh6VqTrRk",digest-uri="imap/elwood.innosoft.com",qop=auth`)
	got := proof(fields, "secret", "AUTHENTICATE") + " " + proof(fields, "secret", "")
	if !ok || got != "d388dad90d4bbd760a152321f2143af7 ea40f60335c427b5527b84dbabcdfffd" {
		t.Error(got, ok)
	}
}

func newServer() *Server {
	var count byte
	return &Server{Passwords: map[string]string{"bob": "pw"}, NewNonce: func() [32]byte { count++; return [32]byte{count} }}
}

func encode(fields map[string]string) []byte {
	var text []byte
	for name, value := range fields {
		text = fmt.Appendf(text, `%s="%s",`, name, strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(value))
	}
	return text
}

func TestOnlyTheRightResponseProvesAUser(t *testing.T) {
	for _, test := range []struct {
		field, value, password string
		want                   error
	}{
		{"qop", "auth", "pw", nil},
		{"authzid", "super", "pw", nil},
		{"qop", "auth", "wrong", errPassword},
		{"username", "nobody", "", errPassword},
		{"nonce", "old", "pw", errMismatch},
		{"nc", "00000002", "pw", errMismatch},
		{"realm", "other", "pw", errMismatch},
		{"digest-uri", "imap/" + realm, "pw", errMismatch},
		{"qop", "auth-conf", "pw", errMismatch},
		{"cnonce", "", "pw", errMalformed},
		{"cnonce", strings.Repeat("x", maxResponseBytes), "pw", errMalformed},
	} {
		attempt := newServer().NewExchange()
		challenge, _, _ := attempt.Step(nil)
		offer, _ := parseDirectives(string(challenge))
		fields := map[string]string{"username": "bob", "realm": offer["realm"], "nonce": offer["nonce"], "nc": "00000001", "cnonce": "c", "digest-uri": uri}
		fields[test.field] = test.value
		fields["response"] = proof(fields, test.password, "AUTHENTICATE")
		if _, user, err := attempt.Step(encode(fields)); !errors.Is(err, test.want) || (user == "bob") != (test.want == nil) {
			t.Errorf("%s=%.20s: proved %q, %v", test.field, test.value, user, err)
		}
		if _, _, err := attempt.Step(encode(fields)); !errors.Is(err, errOver) {
			t.Errorf("a second attempt: %v", err)
		}
	}
	if _, _, err := newServer().NewExchange().Step([]byte("\x60GSSAPI")); !errors.Is(err, errMechanism) {
		t.Error(err)
	}
}

func FuzzResponse(f *testing.F) {
	f.Add(`username="b\"ob" , nc=00000001,,cnonce="c",response=0`)
	f.Add(`a="\`)
	f.Fuzz(func(t *testing.T, text string) {
		if _, user, err := (&exchange{server: newServer(), nonce: "n"}).Step([]byte(text)); err == nil || user != "" {
			t.Errorf("proved %q without the password", user)
		}
		if fields, ok := parseDirectives(text); ok {
			if again, _ := parseDirectives(string(encode(fields))); !maps.Equal(fields, again) {
				t.Errorf("%q came back as %q", fields, again)
			}
		}
	})
}
