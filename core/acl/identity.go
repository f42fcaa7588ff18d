package acl

import (
	"net/netip"
	"strings"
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
}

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
