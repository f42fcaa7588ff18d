package keystore

import (
	"context"
	"crypto/x509"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/paddock-zk/paddock/hosts/internal/revocation"
)

// VerifyChain checks that the certificates which the other end sent lead to the trust store, and are not revoked.
func (c *Credentials) VerifyChain(chain []*x509.Certificate, usage x509.ExtKeyUsage, revoked *revocation.Checker) error {
	if len(chain) == 0 || c.Roots == nil {
		return errors.New("there is no certificate, or no trust store to check it against")
	}
	options := x509.VerifyOptions{Roots: c.Roots, Intermediates: x509.NewCertPool(), KeyUsages: []x509.ExtKeyUsage{usage}}
	for _, issuer := range chain[1:] {
		options.Intermediates.AddCert(issuer)
	}
	verified, err := chain[0].Verify(options)
	if err != nil {
		return errors.WithStack(err)
	}
	return revoked.Check(verified)
}

// MatchesHost reports whether a certificate is for a host name or IP address. As in
// ZooKeeper, and unlike in Go, the common name counts if there are no alternative names.
func MatchesHost(certificate *x509.Certificate, host string) bool {
	if len(certificate.DNSNames)+len(certificate.IPAddresses) > 0 {
		return certificate.VerifyHostname(host) == nil
	}
	name := certificate.Subject.CommonName
	return host != "" && (strings.EqualFold(name, host) || (&x509.Certificate{DNSNames: []string{name}}).VerifyHostname(host) == nil)
}

// MatchesAddress reports whether a certificate is for an address or, with reverseLookup, for a name that it resolves to and from.
func MatchesAddress(ctx context.Context, certificate *x509.Certificate, address netip.Addr, reverseLookup bool) bool {
	address = address.Unmap()
	if MatchesHost(certificate, address.String()) {
		return true
	}
	if !reverseLookup {
		return false
	}
	names, _ := net.DefaultResolver.LookupAddr(ctx, address.String()) // a failure leaves nothing to match
	return slices.ContainsFunc(names, func(name string) bool {
		if !MatchesHost(certificate, strings.TrimSuffix(name, ".")) {
			return false
		}
		// Whoever holds an address may give it any name, so the name must agree.
		addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", name)
		return slices.ContainsFunc(addresses, func(a netip.Addr) bool { return a.Unmap() == address })
	})
}
