// Package revocation asks a certificate's issuer whether it has been revoked, by CRL or by OCSP.
//
// As in Java, a certificate whose status cannot be learnt is refused. Only addresses
// in certificates that lead to the trust store are ever fetched.
package revocation

import (
	"crypto/x509"
	"errors"
	"fmt"
	"time"
)

// clockSkew is how far an issuer's clock may be from this machine's. It is Java's figure.
const clockSkew = 15 * time.Minute

var errRevoked = errors.New("it is revoked")

// A Checker is safe for concurrent use. A nil one accepts everything.
type Checker struct {
	useOCSP bool
	answers cache
}

// New returns nil if neither way is asked for. With OCSP, CRLs are used where that gives no answer.
func New(useCRL, useOCSP bool) *Checker {
	if !useCRL && !useOCSP {
		return nil
	}
	return &Checker{useOCSP: useOCSP}
}

// Check takes the chains from x509.Certificate.Verify, and requires one with no revoked certificate.
func (c *Checker) Check(chains [][]*x509.Certificate) (err error) {
	if c == nil {
		return nil
	}
	for _, chain := range chains {
		err = nil
		for i := len(chain) - 2; i >= 0 && err == nil; i-- { // from the top, so a revoked issuer's addresses are not used
			err = c.checkOne(chain[i], chain[i+1])
		}
		if err == nil {
			break
		}
	}
	return err
}

func (c *Checker) checkOne(certificate, issuer *x509.Certificate) error {
	var sources []func() error
	if c.useOCSP {
		for _, address := range certificate.OCSPServer {
			sources = append(sources, func() error { return c.askResponder(address, certificate, issuer) })
		}
	}
	for _, address := range certificate.CRLDistributionPoints {
		sources = append(sources, func() error { return c.searchCRL(address, certificate, issuer) })
	}
	err := errors.New("it names nowhere to ask: issue it with a CRL distribution point or, for OCSP, a responder")
	for _, ask := range sources {
		err = ask()
		if err == nil {
			return nil
		} else if errors.Is(err, errRevoked) {
			return fmt.Errorf("the certificate of %q is revoked", certificate.Subject)
		}
	}
	return fmt.Errorf("cannot tell whether the certificate of %q is revoked: %w", certificate.Subject, err)
}

// An answer is a verified CRL or OCSP response.
type answer struct {
	revoked                map[string]bool // by serial number
	thisUpdate, nextUpdate time.Time
}

func (a *answer) isCurrent(now time.Time) bool {
	end := a.nextUpdate
	if end.IsZero() {
		end = a.thisUpdate
	}
	return now.After(a.thisUpdate.Add(-clockSkew)) && now.Before(end.Add(clockSkew))
}

func (c *Checker) consult(from source, certificate *x509.Certificate, fetch func() (*answer, error)) error {
	a, err := c.answers.get(from, fetch)
	switch {
	case err != nil:
		return fmt.Errorf("%q: %w", from.address, err)
	case a.revoked[certificate.SerialNumber.String()]:
		return errRevoked
	}
	return nil
}
