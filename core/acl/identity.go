package acl

import (
	"net/netip"
	"strings"

	"github.com/paddock-zk/paddock/core/wire"
)

// A Principal is one name under which a client is known.
type Principal struct{ Scheme, ID string }

// An Identity is all that one connection has proved about itself.
type Identity struct {
	addr   netip.Addr
	proved []Principal // in the order proved, which whoAmI and the auth scheme keep
	holds  map[Principal]bool
	size   int
	super  bool
	// results holds what long lists have granted or denied in this multi.
	results map[check]bool
	inMulti bool
}

type check struct {
	list  *List
	perms wire.Perm
}

// BeginMulti makes the checks up to EndMulti go through each long list only once, however many steps use it.
func (who *Identity) BeginMulti() { who.inMulti = true }

// EndMulti forgets their results.
func (who *Identity) EndMulti() { who.inMulti, who.results = false, nil }

// NewIdentity returns the identity of a connection from addr that has proved nothing yet.
func NewIdentity(addr netip.Addr) Identity {
	return Identity{addr: addr.Unmap().WithZone("")}
}

func (who *Identity) add(p Principal) {
	if who.holds[p] {
		return
	}
	if who.holds == nil {
		who.holds = map[Principal]bool{}
	}
	who.holds[p] = true
	who.proved = append(who.proved, p)
	who.size += len(p.Scheme) + len(p.ID)
	who.super = who.super || p.Scheme == schemeSuper
}

// Size returns the bytes that the proved names take.
func (who *Identity) Size() int { return who.size }

// IsSuper reports whether it passes every check.
func (who *Identity) IsSuper() bool { return who.super }

// User returns the first name that was proved, without a password hash, or "".
func (who *Identity) User() string {
	for _, p := range who.proved {
		if p.Scheme == schemeDigest {
			p.ID, _, _ = strings.Cut(p.ID, ":")
		}
		if p.Scheme != schemeSuper {
			return p.ID
		}
	}
	return ""
}

// Users returns the names that whoAmI reports, which carry no password hash.
func (who *Identity) Users() []Principal {
	users := []Principal{{schemeIP, FormatAddress(who.addr)}}
	for _, p := range who.proved {
		if p.Scheme == schemeDigest {
			p.ID, _, _ = strings.Cut(p.ID, ":")
		}
		users = append(users, p)
	}
	return users
}

// Principals returns all of its names, as ZooKeeper's leader needs them to check a write.
func (who *Identity) Principals() []Principal {
	return append([]Principal{{schemeIP, FormatAddress(who.addr)}}, who.proved...)
}

// Append appends the identity in a form for another server to Decode.
func (who *Identity) Append(dst []byte) []byte {
	dst = wire.AppendInt32(wire.AppendBuffer(dst, who.addr.AsSlice()), int32(len(who.proved)))
	for _, p := range who.proved {
		dst = wire.AppendText(wire.AppendText(dst, p.Scheme), p.ID)
	}
	return dst
}

// Decode replaces who with what Append gave, and reports whether that was well formed.
func (who *Identity) Decode(encoded []byte) bool {
	d := wire.NewDecoder(encoded)
	addr, _ := netip.AddrFromSlice(d.Buffer())
	*who = NewIdentity(addr)
	for range d.Count(8) {
		who.add(Principal{d.Text(), d.Text()})
	}
	return !d.Failed()
}
