package acl

import (
	"net/netip"
	"testing"

	"github.com/paddock-zk/paddock/core/wire"
)

func only(scheme, id string) []byte {
	return wire.AppendACLs(nil, []wire.ACL{{Perms: wire.PermRead, Scheme: scheme, ID: id}})
}

func TestSASLEntriesNeedTheProvider(t *testing.T) {
	on := Policy{Providers: Providers{SASL: true, AnySASLUser: "all"}}
	for _, test := range []struct {
		policy      Policy
		user, entry string
		want        bool
	}{
		{on, "bob", "bob", true}, {on, "bob", "eve", false}, {on, "super", "eve", true}, {on, "bob", "all", true},
		{on, "", "all", false}, {Policy{}, "bob", "bob", false},
	} {
		who := NewIdentity(netip.IPv6Loopback())
		if test.user != "" {
			test.policy.AddSASLUser(&who, test.user)
		}
		if got := test.policy.Allows(parse(only("sasl", test.entry)), &who, wire.PermRead); got != test.want {
			t.Errorf("%+v: got %v", test, got)
		}
	}
}

func TestValidNames(t *testing.T) {
	on := Policy{Providers: Providers{SASL: true, X509: true}}
	for entry, want := range map[Principal]bool{
		{"x509", `CN=a\,b+UID=c, o="x,y";1.2.3=#0500`}: true, {"x509", "alice"}: false, {"x509", "CN=a,"}: false, {"x509", "NAME=a"}: false,
		{"sasl", "a/b@c"}: true, {"sasl", "a/b/c"}: true, {"sasl", "a@b@c"}: false,
	} {
		if _, code := on.Resolve(only(entry.Scheme, entry.ID), &Identity{}, 1000); (code == wire.OK) != want {
			t.Errorf("%v: %v", entry, code)
		}
		if _, code := new(Policy).Resolve(only(entry.Scheme, entry.ID), &Identity{}, 1000); code != wire.InvalidACL {
			t.Errorf("%v, with no provider: %v", entry, code)
		}
	}
}

func TestEnsembleSchemeChecksTheName(t *testing.T) {
	policy := Policy{Providers: Providers{Ensemble: true, EnsembleNames: []string{"east"}}}
	if !policy.Authenticate(&Identity{}, "ensemble", []byte("east")) || policy.Authenticate(&Identity{}, "ensemble", []byte("west")) {
		t.Error("only east should pass")
	}
}
