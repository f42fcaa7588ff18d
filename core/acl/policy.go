package acl

import (
	"crypto"
	_ "crypto/md5" // these register the hashes in digestHashes
	_ "crypto/sha1"
	_ "crypto/sha256"
	_ "crypto/sha3"
	_ "crypto/sha512"
	"crypto/subtle"
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/paddock-zk/paddock/core/wire"
)

// digestHashes is keyed by Java's names, in upper case and without hyphens.
var digestHashes = map[string]crypto.Hash{
	"MD5": crypto.MD5, "SHA": crypto.SHA1, "SHA1": crypto.SHA1,
	"SHA224": crypto.SHA224, "SHA256": crypto.SHA256, "SHA384": crypto.SHA384, "SHA512": crypto.SHA512,
	"SHA512/224": crypto.SHA512_224, "SHA512/256": crypto.SHA512_256,
	"SHA3224": crypto.SHA3_224, "SHA3256": crypto.SHA3_256, "SHA3384": crypto.SHA3_384, "SHA3512": crypto.SHA3_512,
}

// DigestHash returns the hash that Java knows by name.
func DigestHash(name string) (crypto.Hash, error) {
	hash, ok := digestHashes[strings.ToUpper(strings.ReplaceAll(name, "-", ""))]
	if !ok {
		return 0, fmt.Errorf("unknown digest algorithm %q: use SHA1, or one of the SHA-2 or SHA-3 family such as SHA-256", name)
	}
	return hash, nil
}

// A Policy is a server's rules for authentication and access.
type Policy struct {
	// SkipChecks grants everything to everyone.
	SkipChecks bool
	// DigestHash is the hash of the digest scheme. Zero turns the scheme off.
	DigestHash crypto.Hash
	// SuperDigest is the digest id that passes every check.
	SuperDigest string
	Providers
}

// Authenticate adds to who what the credentials prove. It is false for a scheme that is not offered.
func (p *Policy) Authenticate(who *Identity, scheme string, credentials []byte) bool {
	if scheme != schemeDigest || p.DigestHash == 0 || credentials == nil {
		return p.confirms(who, scheme, credentials)
	}
	text := javaText(credentials)
	hash := p.DigestHash.New()
	hash.Write([]byte(text))
	user, _, _ := strings.Cut(text, ":")
	id := user + ":" + base64.StdEncoding.EncodeToString(hash.Sum(nil))
	if subtle.ConstantTimeCompare([]byte(id), []byte(p.SuperDigest)) == 1 {
		who.add(Principal{Scheme: schemeSuper})
	}
	who.add(Principal{schemeDigest, id})
	return true
}

// Allows reports whether list grants who at least one of perms.
func (p *Policy) Allows(list *List, who *Identity, perms wire.Perm) bool {
	return list.everyone&perms != 0 || p.SkipChecks || p.AllowsByName(list, who, perms)
}

// AllowsByName is Allows without what is granted to everyone.
func (p *Policy) AllowsByName(list *List, who *Identity, perms wire.Perm) bool {
	const longList = 16
	if !who.inMulti || len(list.entries) < longList {
		return p.grants(list, who, perms)
	}
	granted, known := who.results[check{list, perms}]
	if !known {
		if who.results == nil {
			who.results = map[check]bool{}
		}
		granted = p.grants(list, who, perms)
		who.results[check{list, perms}] = granted
	}
	return granted
}

func (p *Policy) grants(list *List, who *Identity, perms wire.Perm) bool {
	if who.super {
		return true
	}
	for _, n := range list.networks {
		if n.perms&perms != 0 && n.prefix.Contains(who.addr) {
			return true
		}
	}
	for _, entry := range list.entries {
		if entry.Perms&perms != 0 && p.matches(&entry, who) {
			return true
		}
	}
	return false
}

// Resolve turns the encoded list of a request into the one to store: without
// duplicates, and with each auth entry replaced by who's own names. It stops
// with BadArguments once the result passes maxSize bytes.
func (p *Policy) Resolve(requested []byte, who *Identity, maxSize int) ([]byte, wire.Code) {
	if string(requested) == Open {
		return requested, wire.OK
	}
	var resolved []wire.ACL
	seen, size := map[wire.ACL]bool{}, 0
	d := wire.NewDecoder(requested)
	for range d.Count(wire.MinACLSize) {
		perms, scheme, id := wire.Perm(d.Int32()), d.Text(), d.Buffer()
		entry := wire.ACL{Perms: perms, Scheme: scheme, ID: javaText(id)}
		if id == nil && (scheme == schemeWorld || p.Offers(scheme)) {
			return nil, wire.MarshallingError
		}
		if seen[entry] {
			continue
		}
		seen[entry] = true
		principals := p.expand(entry, who)
		if len(principals) == 0 {
			return nil, wire.InvalidACL
		}
		for _, principal := range principals {
			resolved = append(resolved, wire.ACL{Perms: perms, Scheme: principal.Scheme, ID: principal.ID})
			size += wire.MinACLSize + len(principal.Scheme) + len(principal.ID)
		}
		if size > maxSize {
			return nil, wire.BadArguments
		}
	}
	if len(resolved) == 0 {
		return nil, wire.InvalidACL
	}
	return wire.AppendACLs(nil, resolved), wire.OK
}

// expand returns the names that an entry stands for: none if it is invalid.
func (p *Policy) expand(entry wire.ACL, who *Identity) []Principal {
	var valid bool
	switch entry.Scheme {
	case schemeAuth:
		var own []Principal
		for _, principal := range who.proved {
			if p.Offers(principal.Scheme) {
				own = append(own, principal)
			}
		}
		return own
	case schemeWorld:
		valid = entry.ID == anyone
	case schemeIP:
		_, valid = parseNetwork(entry.ID)
	case schemeDigest:
		valid = p.DigestHash != 0 && strings.Count(strings.TrimRight(entry.ID, ":"), ":") == 1
	case schemeX509:
		valid = p.X509 && validSubject(entry.ID)
	case SchemeSASL:
		valid = p.SASL && validSASLName(entry.ID)
	}
	if !valid {
		return nil
	}
	return []Principal{{entry.Scheme, entry.ID}}
}
