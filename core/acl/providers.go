package acl

import (
	"slices"
	"strings"

	"github.com/paddock-zk/paddock/core/wire"
)

// saslWildcard is the SASL user whom every sasl entry matches.
const saslWildcard = "super"

// Providers are the schemes that a server offers only if asked to.
type Providers struct {
	// X509 offers the x509 scheme. X509SuperUser is the subject that passes every check.
	X509          bool   `json:"x509"`
	X509SuperUser string `json:"x509SuperUser"`

	// SASL offers the sasl scheme in ACLs. SASLSuperUsers pass every check, even without it.
	SASL           bool     `json:"sasl"`
	SASLSuperUsers []string `json:"saslSuperUsers"`
	// AnySASLUser, unless empty, is the id of the sasl entries that match every SASL user.
	AnySASLUser string `json:"anySaslUser"`

	// Ensemble lets a client name the ensemble that it wants to reach. Any name is accepted if EnsembleNames is empty.
	Ensemble      bool     `json:"ensemble"`
	EnsembleNames []string `json:"ensembleNames"`
}

// Offers reports whether a client can have an identity of that scheme.
func (p *Policy) Offers(scheme string) bool {
	switch scheme {
	case schemeDigest:
		return p.DigestHash != 0
	case schemeX509:
		return p.X509
	case SchemeSASL:
		return p.SASL
	}
	return scheme == schemeIP
}

// AddSubject adds to who the subject of a certificate that has been verified.
func (p *Policy) AddSubject(who *Identity, subject string) {
	if !p.X509 {
		return
	}
	if subject != "" && subject == p.X509SuperUser {
		who.add(Principal{Scheme: schemeSuper})
	}
	who.add(Principal{schemeX509, subject})
}

// AddSASLUser adds to who a user that SASL has proved.
func (p *Policy) AddSASLUser(who *Identity, user string) {
	who.add(Principal{SchemeSASL, user})
	if slices.Contains(p.SASLSuperUsers, user) {
		who.add(Principal{Scheme: schemeSuper})
	}
}

// NamesOtherEnsemble reports whether an auth request shows that the client has reached the wrong ensemble.
func (p *Policy) NamesOtherEnsemble(scheme string, name []byte) bool {
	return p.Ensemble && scheme == schemeEnsemble && len(name) > 0 && len(p.EnsembleNames) > 0 && !slices.Contains(p.EnsembleNames, string(name))
}

// confirms answers an auth request that adds no identity.
func (p *Policy) confirms(who *Identity, scheme string, credentials []byte) bool {
	if scheme == schemeEnsemble {
		return p.Ensemble && !p.NamesOtherEnsemble(scheme, credentials)
	}
	return (scheme == schemeIP || scheme == schemeX509) && who.HasScheme(scheme)
}

func (p *Policy) matches(entry *wire.ACL, who *Identity) bool {
	if entry.Scheme != SchemeSASL {
		return who.holds[Principal{entry.Scheme, entry.ID}]
	}
	return p.SASL && (who.holds[Principal{SchemeSASL, entry.ID}] || who.holds[Principal{SchemeSASL, saslWildcard}] ||
		p.AnySASLUser != "" && entry.ID == p.AnySASLUser && who.HasScheme(SchemeSASL))
}

// HasScheme reports whether who has a name of that scheme.
func (who *Identity) HasScheme(scheme string) bool {
	return scheme == schemeIP || slices.ContainsFunc(who.proved, func(p Principal) bool { return p.Scheme == scheme })
}

// Describe writes the encoded list of a request as zkCli reads one, without what may be a password or its hash.
func Describe(encoded []byte) string {
	d := wire.NewDecoder(encoded)
	var entries []string
	for _, entry := range d.ACLs() {
		if user, _, hasSecret := strings.Cut(entry.ID, ":"); hasSecret && entry.Scheme != schemeIP && entry.Scheme != schemeX509 {
			entry.ID = user + ":x"
		}
		text := entry.Scheme + ":" + entry.ID + ":"
		for i, perm := range []wire.Perm{wire.PermCreate, wire.PermDelete, wire.PermRead, wire.PermWrite, wire.PermAdmin} {
			if entry.Perms&perm != 0 {
				text += "cdrwa"[i : i+1]
			}
		}
		entries = append(entries, text)
	}
	return strings.Join(entries, ",")
}
