package preflight

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/core/roster"
	"github.com/paddock-zk/paddock/hosts/internal/config"
	"github.com/paddock-zk/paddock/hosts/internal/keystore"
	"github.com/paddock-zk/paddock/hosts/internal/revocation"
	"github.com/paddock-zk/paddock/hosts/replica"
	"github.com/paddock-zk/paddock/hosts/server"
)

const (
	quorumTLS = "sslQuorum"
	// expiryNotice is how long before a certificate expires there is a warning.
	expiryNotice = 14 * 24 * time.Hour
	// A trust store with more than maxOwnRoots is a copy of the public ones, among which some have always expired.
	maxOwnRoots = 20
)

// An endpoint is a use of TLS.
type endpoint struct {
	name        string
	keys, trust keystore.Store
}

func endpointsOf(cfg *config.Config) (all []endpoint) {
	add := func(name string, t *server.TLS) {
		if t != nil {
			all = append(all, endpoint{name, t.KeyStore, t.TrustStore})
		}
	}
	add("TLS for clients", cfg.TLS)
	add("HTTPS for the admin server", cfg.Monitoring.AdminTLS)
	add("HTTPS for metrics", cfg.Monitoring.MetricsTLS)
	if e := cfg.Ensemble; e != nil && e.TLS != nil {
		all = append(all, endpoint{quorumTLS, e.TLS.KeyStore, e.TLS.TrustStore})
	}
	if e := cfg.Observed; e != nil && e.TLS != nil {
		all = append(all, endpoint{quorumTLS, e.TLS.KeyStore, e.TLS.TrustStore})
	}
	return all
}

// open returns nothing if no key store is named, which config.Load has reported.
func (e endpoint) open(fs afero.Fs) (*keystore.Source, error) {
	if e.keys.Path == "" {
		return nil, nil
	}
	return keystore.Open(fs, e.keys, e.trust)
}

func (r *Report) checkCertificates(ctx context.Context, fs afero.Fs, cfg *config.Config) {
	for _, e := range endpointsOf(cfg) {
		if source, _ := e.open(fs); source != nil { // Load has reported any error
			r.checkEndpoint(ctx, e.name, source.Current(), cfg.Ensemble)
		}
	}
}

func (r *Report) checkEndpoint(ctx context.Context, name string, credentials *keystore.Credentials, e *replica.Ensemble) {
	for _, root := range credentials.Trusted {
		if time.Now().After(root.NotAfter) && len(credentials.Trusted) <= maxOwnRoots {
			r.warn("%s: the trusted certificate of %q has expired. Unlike ZooKeeper, Paddock refuses all that it has signed", name, root.Subject)
		}
	}
	if name != quorumTLS || e == nil { // an observer of ZooKeeper has no server line, and ZooKeeper is its judge
		r.checkExpiry(name, credentials.Identity.Leaf)
		return
	}
	own, listed := e.Roster.Find(e.ID)
	if !listed {
		return
	}
	revoked := revocation.New(e.TLS.CheckCRL, e.TLS.CheckOCSP)
	for _, usage := range []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth} {
		chain := chainOf(credentials.IdentitiesFor(usage, own.Hosts()...)[0])
		if r.checkExpiry(name, chain[0]) {
			r.checkTrust(chain[0], credentials.VerifyChain(chain, usage, revoked))
		}
		if !e.TLS.SkipHostCheck && (usage == x509.ExtKeyUsageServerAuth || !e.TLS.SkipCallerHostCheck) {
			r.checkName(ctx, chain[0], own, !e.TLS.NoReverseLookup)
		}
	}
}

func chainOf(identity tls.Certificate) []*x509.Certificate {
	chain, _ := x509.ParseCertificates(bytes.Join(identity.Certificate, nil)) // the key store has parsed them
	return chain
}

// checkExpiry looks only at the own certificate, since an issuer in the store may have a successor.
func (r *Report) checkExpiry(name string, leaf *x509.Certificate) (valid bool) {
	now := time.Now()
	switch {
	case now.After(leaf.NotAfter):
		r.refuse("%s: the certificate of %q expired at %s: renew it", name, leaf.Subject, leaf.NotAfter.Format(time.RFC3339))
		return false
	case now.Before(leaf.NotBefore):
		r.refuse("%s: the certificate of %q is not valid until %s: check this machine's clock", name, leaf.Subject, leaf.NotBefore.Format(time.RFC3339))
		return false
	case now.Add(expiryNotice).After(leaf.NotAfter):
		r.warn("%s: the certificate of %q expires at %s: renew it soon", name, leaf.Subject, leaf.NotAfter.Format(time.RFC3339))
	}
	return true
}

// checkTrust takes this member's trust store for that of the others.
func (r *Report) checkTrust(leaf *x509.Certificate, err error) {
	const prefix = quorumTLS + ": the certificate of %q "
	isSHA1 := leaf.SignatureAlgorithm == x509.SHA1WithRSA || leaf.SignatureAlgorithm == x509.ECDSAWithSHA1
	switch {
	case err == nil:
	case keystore.IsSelfIssued(leaf) && errors.As(err, new(x509.UnknownAuthorityError)):
		r.warn(prefix+"is self-signed, and not in this member's trust store: check that it is in those of the others", leaf.Subject)
	case isSHA1:
		r.refuse(prefix+"is signed with SHA-1, so the other members would refuse it: issue it again with SHA-256", leaf.Subject)
	default:
		r.refuse(prefix+"would be refused by members with this trust store and these settings: %v", leaf.Subject, err)
	}
}

// checkName judges as the other members will, by the server line and the addresses that it leads to.
func (r *Report) checkName(ctx context.Context, leaf *x509.Certificate, own roster.Server, reverseLookup bool) {
	for _, host := range own.Hosts() {
		if net.ParseIP(host).IsUnspecified() {
			r.warn("%s: server.%d is %s here, so check that the certificate of %q names its host in the other members' files", quorumTLS, own.ID, host, leaf.Subject)
			return
		}
		if keystore.MatchesHost(leaf, host) {
			return
		}
		addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", host) // a failure leaves nothing to match
		if slices.ContainsFunc(addresses, func(a netip.Addr) bool { return keystore.MatchesAddress(ctx, leaf, a, reverseLookup) }) {
			return
		}
	}
	r.refuse("%s: the certificate of %q does not name %s, the host of server.%d, so no member would link to this one: "+
		"issue one that does, or set ssl.quorum.hostnameVerification=false", quorumTLS, leaf.Subject, strings.Join(own.Hosts(), " or "), own.ID)
}
