package keystore

import (
	"crypto/x509"
	"time"
)

// Expiry returns when the first certificate in the chain of Identity expires.
func (c *Credentials) Expiry() time.Time {
	first := c.Identity.Leaf.NotAfter
	for _, encoded := range c.Identity.Certificate[1:] {
		if issuer, err := x509.ParseCertificate(encoded); err == nil && issuer.NotAfter.Before(first) {
			first = issuer.NotAfter
		}
	}
	return first
}
