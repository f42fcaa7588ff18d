package keystore

import (
	"crypto/tls"
	"crypto/x509"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/hosts/internal/testcert"
)

func TestAnIssuerThatExpiresFirstGivesTheExpiry(t *testing.T) {
	issuer := testcert.Authority("root").Issue("issuer", testcert.AsAuthority, func(c *x509.Certificate) { c.NotAfter = time.Now().Add(time.Hour) })
	leaf := issuer.Issue("host").Cert
	credentials := Credentials{Identity: tls.Certificate{Leaf: leaf, Certificate: [][]byte{leaf.Raw, issuer.Cert.Raw}}}
	if got := credentials.Expiry(); !got.Equal(issuer.Cert.NotAfter) {
		t.Errorf("got %v, want %v", got, issuer.Cert.NotAfter)
	}
}
