package acl

import (
	"crypto"
	"net/netip"
	"slices"
	"testing"

	"github.com/paddock-zk/paddock/core/wire"
)

const superID = "super:lK75jTNcA+U9vtVEw5vB51mj/w4=" // super:secret

var policy = Policy{DigestHash: crypto.SHA1, SuperDigest: superID}

func identity(addr string, credentials ...string) *Identity {
	who := NewIdentity(netip.MustParseAddr(addr))
	for _, text := range credentials {
		policy.Authenticate(&who, schemeDigest, []byte(text))
	}
	return &who
}

func read(scheme, id string) wire.ACL { return wire.ACL{Perms: wire.PermRead, Scheme: scheme, ID: id} }

func encode(entries ...wire.ACL) []byte { return wire.AppendACLs(nil, entries) }

func TestDigestIDsAreThoseOfZooKeeper394(t *testing.T) {
	for credentials, id := range map[string]string{
		"super:secret":                        superID,
		"a:b:c":                               "a:cLzgnoJ6mP5qz3w+mwvPE2vDgu0=",
		"nocolon":                             "nocolon:Ra+cHr2ZoHvBjtNArFGNGlVie4g=",
		"zoë:pässword":                        "zoë:IpEcLzOpuu4idtzXgVPDdK5xK2I=",
		"u:gr\xfc\xdfe":                       "u:DN/JUJNJkTgyvGM0JNg61gjnako=",
		"u:\xe2\x82A\xed\xa0\x80\xf0\x9f\x92": "u:HkZBKppnuul8j0txVw2MorzMNyQ=",
	} {
		if who := identity("127.0.0.1", credentials); !who.holds[Principal{schemeDigest, id}] {
			t.Errorf("%q proved %v, want %s", credentials, who.proved, id)
		}
	}
}

func TestAllows(t *testing.T) {
	nobody := identity("192.0.2.9")
	for _, test := range []struct {
		entry wire.ACL
		who   *Identity
		want  bool
	}{
		{read("world", "anyone"), nobody, true},
		{wire.ACL{Perms: wire.PermAll &^ wire.PermRead, Scheme: "world", ID: "anyone"}, nobody, false},
		{read("ip", "192.0.2.9"), nobody, true},
		{read("ip", "192.000.2.1/28"), nobody, true},
		{read("ip", "192.0.2.1/29"), nobody, false},
		{read("ip", "192.0.2.9"), identity("::ffff:192.0.2.9"), true},
		{read("ip", "::/0"), nobody, false},
		{read("ip", "2001:db8::/32"), identity("2001:db8::1%zone"), true},
		{read("digest", "a:cLzgnoJ6mP5qz3w+mwvPE2vDgu0="), identity("::1", "a:b:c"), true},
		{read("digest", "a:cLzgnoJ6mP5qz3w+mwvPE2vDgu0="), identity("::1", "a:b"), false},
		{read("sasl", "a"), identity("::1", "super:guess"), false},
		{read("sasl", "a"), identity("::1", "super:secret"), true},
	} {
		if policy.Allows(parse(encode(test.entry)), test.who, wire.PermRead) != test.want {
			t.Errorf("%v for %v: want %v", test.entry, test.who.Users(), test.want)
		}
	}
	if policy.Allows(NewTable().Get(UnknownRef), nobody, wire.PermAll) {
		t.Error("a list that a snapshot lacks grants something")
	}
}

func TestAMultiGoesThroughALongListOnce(t *testing.T) {
	list := parse(encode(slices.Repeat([]wire.ACL{read("ip", "192.0.2.9")}, 100)...))
	other := parse(encode(slices.Repeat([]wire.ACL{read("ip", "192.0.2.10")}, 100)...))
	who := identity("192.0.2.9")
	who.BeginMulti()
	if !policy.Allows(list, who, wire.PermRead) || policy.Allows(list, who, wire.PermWrite) || policy.Allows(other, who, wire.PermRead) {
		t.Error("a result was taken for another permission or list")
	}
	list.networks = nil // so that a second look would deny
	if !policy.Allows(list, who, wire.PermRead) {
		t.Error("the list was gone through again")
	}
	who.EndMulti()
	if policy.Allows(list, who, wire.PermRead) {
		t.Error("a result outlasted its multi")
	}
}

func TestResolve(t *testing.T) {
	world, who := read("world", "anyone"), identity("::1", "super:secret", "super:secret")
	got, code := policy.Resolve(encode(world, read("auth", ""), world), who, 1000)
	if want := encode(world, read("digest", superID)); code != wire.OK || !slices.Equal(got, want) {
		t.Errorf("resolved to %q, %v; want %q", got, code, want)
	}
	if redacted := parse(got).Redacted(); !slices.Equal(redacted, []wire.ACL{world, read("digest", "super:x")}) {
		t.Errorf("redacted to %v", redacted)
	}
	if _, code := policy.Resolve(encode(read("auth", "")), who, 40); code != wire.BadArguments {
		t.Errorf("a list past the limit gives %v", code)
	}
	for _, invalid := range [][]wire.ACL{
		{}, {read("auth", "")}, {world, read("world", "me")}, {read("other", "x")}, {read("digest", "a")}, {read("digest", "a:")},
		{read("digest", "a:b:c")}, {read("ip", "1.2.3")}, {read("ip", "1.2.3.256")}, {read("ip", "1.2.3.4/33")}, {read("ip", "::1%zone")},
	} {
		if _, code := policy.Resolve(encode(invalid...), identity("::1"), 1000); code != wire.InvalidACL {
			t.Errorf("%v gives %v", invalid, code)
		}
	}
}

func TestTableKeepsAListOnceAndOnlyWhileUsed(t *testing.T) {
	table, a, b := NewTable(), encode(read("ip", "::1")), encode(read("ip", "::2"))
	ref := table.Acquire(a)
	if table.Acquire(a) != ref || table.Acquire([]byte(Open)) != OpenRef || table.Len() != 1 {
		t.Fatal("a list is stored twice")
	}
	table.Release(OpenRef)
	table.Release(ref)
	if table.Get(ref).Encoded() != string(a) || table.Get(OpenRef).Encoded() != Open {
		t.Fatal("a list in use is gone")
	}
	table.Release(ref)
	if table.Len() != 0 || table.Acquire(b) != ref || table.Get(ref).Encoded() != string(b) {
		t.Fatal("an unused list keeps its place")
	}
}
