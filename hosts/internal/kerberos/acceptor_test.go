package kerberos

import (
	"bytes"
	"encoding/asn1"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/types"
	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/hosts/internal/kerberos/kerberostest"
)

const alice = "alice@" + kerberostest.Realm

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v, want an error with %q, and no key", err, want)
	}
}

type site struct {
	*Acceptor
	fs    afero.Fs
	clock time.Time
	log   bytes.Buffer
}

func newSite(t testing.TB) *site {
	s := &site{fs: afero.NewMemMapFs(), clock: noon}
	s.write(t, kerberostest.Keytab(t, 1))
	var err error
	s.Acceptor, err = NewAcceptor(s.fs, Service{Principal: kerberostest.Principal, Keytab: "FILE:/keytab", ClockSkew: defaultClockSkew})
	must(t, err)
	s.now, s.Logger = func() time.Time { return s.clock }, slog.New(slog.NewTextHandler(&s.log, nil))
	return s
}

func (s *site) write(t testing.TB, keytab []byte) {
	must(t, afero.WriteFile(s.fs, "/keytab", keytab, 0o600))
}

func clientOf(t testing.TB, name types.PrincipalName, version int) *Initiator {
	ticket, key := kerberostest.Ticket(t, name, version, noon)
	x, err := newInitiator(name, kerberostest.Realm, ticket, key)
	must(t, err)
	x.authenticator.CTime = noon
	return x
}

func newAlice(t testing.TB) *Initiator { return clientOf(t, kerberostest.Name("alice"), 1) }

func firstToken(t testing.TB, x *Initiator) []byte {
	token, err := x.request()
	must(t, err)
	return token
}

func (s *site) logIn(client *Initiator) (user string, err error) {
	server := s.NewExchange()
	var answer []byte
	for {
		token, done, err := client.Step(answer)
		if done || err != nil {
			return user, err
		}
		if user != "" {
			return user, errors.New("proved before the last token")
		}
		answer, user, err = server.Step(token)
		if err != nil {
			return user, err
		}
	}
}

func TestALoginProvesTheTicketsName(t *testing.T) {
	s := newSite(t)
	if user, err := s.logIn(newAlice(t)); user != alice || err != nil {
		t.Error(user, err)
	}
	s.service.Names = Names{Rules: []Rule{{}}, DefaultRealm: kerberostest.Realm, RemoveRealm: true}
	if user, err := s.logIn(clientOf(t, kerberostest.Name("hbase/h1"), 1)); user != "hbase/h1" || err != nil {
		t.Error(user, err)
	}
}

// Java's client asks for no proof of the server, has a subkey, and names an authorization id. Windows rotates its token.
func TestALoginWithoutMutualAuthentication(t *testing.T) {
	for layer, want := range map[byte]string{noSecurityLayer: alice, 4: ""} {
		client, server := newAlice(t), newSite(t).NewExchange()
		client.authenticator.Cksum.Checksum[flagsOffset] = 0
		must(t, client.authenticator.GenerateSeqNumberAndSubKey(etypeID.AES128_CTS_HMAC_SHA256_128, 16))
		offer, _, err := server.Step(firstToken(t, client))
		must(t, err)
		_, err = unwrapLayers(client.authenticator.SubKey, fromAcceptor, offer)
		must(t, err)
		choice, err := wrap(client.authenticator.SubKey, 0, 0, append([]byte{layer, 0, 0, 0}, "super"...))
		must(t, err)
		choice[7] = 12
		choice = slices.Concat(choice[:16], choice[len(choice)-12:], choice[16:len(choice)-12])
		if answer, user, err := server.Step(choice); answer != nil || user != want || (err == nil) != (want != "") {
			t.Errorf("layer %d: %q, %q, %v", layer, answer, user, err)
		}
		_, _, err = server.Step(choice)
		wantError(t, err, "already tried")
	}
}

func TestWhatIsRefused(t *testing.T) {
	for i, test := range []struct {
		want   string
		change func(*site, *Initiator)
	}{
		{"does not belong", func(_ *site, x *Initiator) { x.authenticator.CName = kerberostest.Name("super") }},
		{"does not belong", func(_ *site, x *Initiator) { x.authenticator.CRealm = "OTHER.ORG" }},
		{"does not belong", func(_ *site, x *Initiator) { x.key = newAlice(t).key }},
		{"clock is 5m1s from", func(_ *site, x *Initiator) { x.authenticator.CTime = noon.Add(301 * time.Second) }},
		{"clock is 5m1s from", func(s *site, _ *Initiator) { s.clock = noon.Add(301 * time.Second) }},
		{"has expired", func(s *site, _ *Initiator) { s.clock = noon.Add(66 * time.Minute) }},
		{"not valid yet", func(s *site, _ *Initiator) { s.clock = noon.Add(-6 * time.Minute) }},
		{"key version 2", func(_ *site, x *Initiator) { *x = *clientOf(t, kerberostest.Name("alice"), 2) }},
		{"opens the ticket", func(_ *site, x *Initiator) { x.ticket.EncPart.Cipher = []byte{1} }},
		{"RC4 or DES", func(_ *site, x *Initiator) { must(t, x.authenticator.GenerateSeqNumberAndSubKey(etypeID.RC4_HMAC, 16)) }},
		{"not of the form", func(_ *site, x *Initiator) { *x = *clientOf(t, kerberostest.Name("a/b/c"), 1) }},
		{"not of the form", func(_ *site, x *Initiator) {
			*x = *clientOf(t, types.PrincipalName{NameString: []string{"hbase/h1"}}, 1)
		}},
		{"malformed", func(_ *site, x *Initiator) { x.ticket.EncPart.Cipher = make([]byte, maxTokenBytes) }},
	} {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			s, client := newSite(t), newAlice(t)
			test.change(s, client)
			_, err := s.logIn(client)
			wantError(t, err, test.want)
		})
	}
	_, _, err := newSite(t).NewExchange().Step(nil)
	wantError(t, err, "only Kerberos is offered")
}

func TestEachSideChecksTheOthersSignature(t *testing.T) {
	for tampered, want := range map[int]string{0: "did not prove", 1: "not signed", 2: "not signed"} {
		client, server := newAlice(t), newSite(t).NewExchange()
		token, _, err := client.Step(nil)
		for step := 0; err == nil && step < 3; step++ {
			if step == 2 && tampered == 2 {
				token[len(token)-1] ^= 1
			}
			var answer []byte
			answer, _, err = server.Step(token)
			if step == tampered && step < 2 {
				answer[len(answer)-1] ^= 1
			}
			if err == nil {
				token, _, err = client.Step(answer)
			}
		}
		wantError(t, err, want)
	}
}

func TestATokenWorksOnce(t *testing.T) {
	s, client := newSite(t), newAlice(t)
	client.authenticator.CTime = noon.Add(defaultClockSkew) // the latest, so that it stays acceptable for longest
	token := firstToken(t, client)
	_, _, err := s.NewExchange().Step(token)
	must(t, err)
	for ; !s.clock.After(noon.Add(2 * defaultClockSkew)); s.clock = s.clock.Add(20 * time.Second) {
		if _, err := s.Negotiate(token); !errors.Is(err, errReplay) {
			t.Fatal(s.clock, err)
		}
	}
	s.clock = s.clock.Add(time.Minute)
	client.authenticator.CTime = s.clock
	for range 2 { // two logins in one microsecond
		client.authenticator.SeqNumber++
		_, err = s.Negotiate(firstToken(t, client))
		must(t, err)
	}
	if s.replays.size != 2 || len(s.replays.byMinute) != 1 {
		t.Errorf("%d are remembered", s.replays.size)
	}
	s.replays.size = maxRemembered
	client.authenticator.SeqNumber++
	if _, err := s.Negotiate(firstToken(t, client)); !errors.Is(err, errManyLogins) {
		t.Error(err)
	}
}

func TestTheKeytabCanBeRotated(t *testing.T) {
	s, both := newSite(t), kerberostest.Keytab(t, 1, 2)
	for i, stage := range []struct {
		keytab []byte
		want   []int
	}{
		{kerberostest.Keytab(t, 1), []int{1}},
		{both, []int{1, 2}},
		{both[:len(both)-9], []int{1, 2}},
		{kerberostest.Keytab(t, 2), []int{2}},
		{kerberostest.Keytab(t, 3), []int{3}}, // of the same size
	} {
		s.write(t, stage.keytab)
		for version := 1; version <= 3; version++ {
			if _, err := s.logIn(clientOf(t, kerberostest.Name("alice"), version)); (err == nil) != slices.Contains(stage.want, version) {
				t.Errorf("stage %d, version %d: %v", i, version, err)
			}
		}
	}
	if log := s.log.String(); strings.Count(log, "cut short") != 1 || strings.Contains(log, "hunter2") {
		t.Error(log)
	}
	misnumbered := clientOf(t, kerberostest.Name("alice"), 3)
	misnumbered.ticket.EncPart.KVNO = 9
	_, err := s.logIn(misnumbered)
	must(t, err)
}

func inSPNEGO(t testing.TB, token []byte) []byte {
	offer, err := asn1.MarshalWithParams(negTokenInit{Mechanisms: []asn1.ObjectIdentifier{{1, 2, 840, 113554, 1, 2, 2}}, Token: token}, "explicit,tag:0")
	must(t, err)
	return frame(spnegoPrefix, offer)
}

func TestNegotiate(t *testing.T) {
	if user, err := newSite(t).Negotiate(inSPNEGO(t, firstToken(t, newAlice(t)))); user != alice || err != nil {
		t.Error(user, err)
	}
}

func FuzzTokens(f *testing.F) {
	choice, err := wrap(newAlice(f).key, 0, 0, []byte{noSecurityLayer, 0, 0, 0})
	must(f, err)
	f.Add(firstToken(f, newAlice(f)))
	f.Add(inSPNEGO(f, firstToken(f, newAlice(f))))
	f.Add(choice)
	s, client := newSite(f), newAlice(f)
	f.Fuzz(func(t *testing.T, token []byte) {
		if user, err := s.Negotiate(token); err == nil && user != alice {
			t.Errorf("proved %q", user)
		}
		if _, err := unwrapLayers(client.key, 0, token); err == nil || client.checkReply(token) == nil {
			t.Error("took a token that was made without the session's key")
		}
	})
}

func FuzzKeytab(f *testing.F) {
	f.Add(kerberostest.Keytab(f, 1, 2))
	f.Fuzz(func(t *testing.T, content []byte) {
		s := newSite(t)
		s.write(t, content)
		if len(s.keys.current(s.Logger)) == 0 {
			t.Error("no key is left")
		}
	})
}
