// Package acl decides who may do what to a node, and stores each distinct access control list once.
package acl

import (
	"net/netip"
	"strings"

	"github.com/paddock-zk/paddock/core/wire"
)

// The schemes.
const (
	schemeWorld    = "world"
	schemeAuth     = "auth"
	schemeDigest   = "digest"
	schemeIP       = "ip"
	schemeSuper    = "super"
	schemeX509     = "x509"
	schemeEnsemble = "ensemble"

	// SchemeSASL is the scheme of the users that SASL proves.
	SchemeSASL = "sasl"

	anyone = "anyone"
)

// Open is the encoded list that lets anyone do anything.
const Open = "\x00\x00\x00\x01" + "\x00\x00\x00\x1f" + "\x00\x00\x00\x05" + schemeWorld + "\x00\x00\x00\x06" + anyone

// A List is an access control list, ready for checks. It never changes.
type List struct {
	encoded  string
	entries  []wire.ACL
	everyone wire.Perm // what needs no identity
	networks []network
}

type network struct {
	perms  wire.Perm
	prefix netip.Prefix
}

func parse(encoded []byte) *List {
	d := wire.NewDecoder(encoded)
	list := &List{encoded: string(encoded), entries: d.ACLs()}
	if len(list.entries) == 0 {
		list.everyone = wire.PermAll // no client can set one, but old files hold them
	}
	for _, entry := range list.entries {
		if entry.Scheme == schemeWorld && entry.ID == anyone {
			list.everyone |= entry.Perms
		} else if entry.Scheme == schemeIP {
			if prefix, ok := parseNetwork(entry.ID); ok {
				list.networks = append(list.networks, network{entry.Perms, prefix})
			}
		}
	}
	return list
}

// Encoded returns the list as a jute vector.
func (l *List) Encoded() string { return l.encoded }

// Entries returns the entries, which the caller must not change.
func (l *List) Entries() []wire.ACL { return l.entries }

// Redacted returns the entries without their password hashes.
func (l *List) Redacted() []wire.ACL {
	redacted := make([]wire.ACL, len(l.entries))
	for i, entry := range l.entries {
		if user, _, hasHash := strings.Cut(entry.ID, ":"); hasHash && entry.Scheme == schemeDigest {
			entry.ID = user + ":x"
		}
		redacted[i] = entry
	}
	return redacted
}
