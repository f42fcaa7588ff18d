// Package testcert makes keys, certificates and stores for tests. It panics on any error.
package testcert

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"math/big"
	"net"
	"time"

	"software.sslmate.com/src/go-pkcs12"
)

// Password is that of every store.
const Password = "changeit"

// Must returns the value, or panics.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A Pair is a key and its certificate.
type Pair struct {
	Key  *ecdsa.PrivateKey
	Cert *x509.Certificate
}

// Authority returns a new root.
func Authority(name string) *Pair { return (*Pair)(nil).Issue(name, AsAuthority) }

// AsAuthority lets a certificate sign others.
func AsAuthority(c *x509.Certificate) {
	c.IsCA, c.BasicConstraintsValid, c.KeyUsage = true, true, x509.KeyUsageCertSign|x509.KeyUsageCRLSign
}

// Issue returns a pair for a host name or an IP address, valid for a year. A nil issuer makes it self-signed.
func (p *Pair) Issue(host string, changes ...func(*x509.Certificate)) *Pair {
	key := Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{Subject: pkix.Name{CommonName: host}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(1, 0, 0)}
	if ip := net.ParseIP(host); ip != nil {
		template.IPAddresses = []net.IP{ip}
	}
	for _, change := range changes {
		change(template)
	}
	if p == nil {
		p = &Pair{key, template}
	}
	return &Pair{key, Must(x509.ParseCertificate(Must(x509.CreateCertificate(rand.Reader, template, p.Cert, key.Public(), p.Key))))}
}

// CertPEM returns the certificate alone.
func (p *Pair) CertPEM() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.Cert.Raw})
}

// PEM returns the key and then the certificate.
func (p *Pair) PEM() []byte {
	return append(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: Must(x509.MarshalPKCS8PrivateKey(p.Key))}), p.CertPEM()...)
}

// Client returns the settings of a client that trusts p, and shows own unless that is nil.
func (p *Pair) Client(own *Pair) *tls.Config {
	config := &tls.Config{RootCAs: x509.NewCertPool(), MinVersion: tls.VersionTLS12}
	config.RootCAs.AddCert(p.Cert)
	if own != nil {
		config.Certificates = []tls.Certificate{{Certificate: [][]byte{own.Cert.Raw}, PrivateKey: own.Key}}
	}
	return config
}

// CRL returns a list that holds for an hour.
func (p *Pair) CRL(revoked ...*Pair) []byte {
	list := &x509.RevocationList{Number: big.NewInt(1), ThisUpdate: time.Now(), NextUpdate: time.Now().Add(time.Hour)}
	for _, r := range revoked {
		list.RevokedCertificateEntries = append(list.RevokedCertificateEntries,
			x509.RevocationListEntry{SerialNumber: r.Cert.SerialNumber, RevocationTime: time.Now()})
	}
	return Must(x509.CreateRevocationList(rand.Reader, list, p.Cert, p.Key))
}

// PKCS12 returns a store with the key, its certificate and any issuers.
func (p *Pair) PKCS12(issuers ...*x509.Certificate) []byte {
	return Must(pkcs12.Modern2023.Encode(p.Key, p.Cert, issuers, Password))
}

// TrustedPKCS12 returns a store with the certificate as a trusted entry.
func (p *Pair) TrustedPKCS12() []byte {
	return Must(pkcs12.LegacyRC2.EncodeTrustStore([]*x509.Certificate{p.Cert}, Password))
}

// MergePKCS12 returns a store with the entries of all, and no MAC.
func MergePKCS12(stores ...[]byte) []byte {
	var (
		file struct {
			Version int
			Safes   struct {
				Type    asn1.ObjectIdentifier
				Content []byte `asn1:"tag:0,explicit"`
			}
		}
		all []asn1.RawValue
	)
	for _, store := range stores {
		var safes []asn1.RawValue
		Must(asn1.Unmarshal(store, &file))
		Must(asn1.Unmarshal(file.Safes.Content, &safes))
		all = append(all, safes...)
	}
	file.Safes.Content = Must(asn1.Marshal(all))
	return Must(asn1.Marshal(file))
}
