// Package keystore reads the key stores and trust stores that ZooKeeper's ssl.*
// keys name: PEM, PKCS#12 and JKS.
//
// A store's format is told by its content, because keytool writes PKCS#12 under
// any name and Java reads it whichever of its two types is asked for. No error quotes a password.
package keystore

import (
	"bytes"
	"cmp"
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"io"
	"slices"

	jks "github.com/pavlo-v-chernykh/keystore-go/v4"
	"github.com/pkg/errors"
	"github.com/spf13/afero"
)

const maxStoreBytes = 16 << 20

var (
	jksMagic  = []byte{0xfe, 0xed, 0xfe, 0xed}
	pemMarker = []byte("-----BEGIN ")
)

// A Store is a file of keys or certificates.
type Store struct {
	Path     string
	Password string
}

// contents are the entries of a store, in any format.
type contents struct {
	keys   []any
	keyErr error // why a key was left out
	// certificates go with the keys. Only those in trusted are trusted.
	certificates, trusted []*x509.Certificate
}

func load[T any](fs afero.Fs, s Store, what string, decode func(content []byte, password string) (T, error)) (result T, err error) {
	file, err := fs.Open(s.Path)
	if err != nil {
		return result, errors.Wrap(err, "cannot read the "+what)
	}
	defer file.Close() //nolint:errcheck // only read
	content, err := io.ReadAll(io.LimitReader(file, maxStoreBytes+1))
	if len(content) > maxStoreBytes {
		err = errors.New("it is over 16 MiB: name a PEM, PKCS#12 or JKS file")
	}
	if err == nil {
		result, err = decode(bytes.TrimPrefix(content, []byte("\uFEFF")), s.Password)
	}
	return result, errors.Wrapf(err, "cannot use the %s %q", what, s.Path)
}

func decodeContents(content []byte, password string) (*contents, error) {
	switch {
	case bytes.HasPrefix(content, jksMagic):
		return decodeJKS(content, password)
	case bytes.Contains(content, pemMarker):
		return decodePEM(content, password)
	}
	return decodePKCS12(content, password)
}

func (c *contents) addKey(key any, err error) {
	if err == nil {
		c.keys = append(c.keys, key)
	}
	c.keyErr = cmp.Or(c.keyErr, err)
}

func (c *contents) addCertificate(der []byte, trusted bool) error {
	certificate, err := x509.ParseCertificate(der)
	switch {
	case err != nil:
		return errors.Wrapf(err, "certificate %d is unreadable, and must be removed or issued again", len(c.certificates)+len(c.trusted)+1)
	case trusted:
		c.trusted = append(c.trusted, certificate)
	default:
		c.certificates = append(c.certificates, certificate)
	}
	return nil
}

func parseKey(pkcs8 []byte) (any, error) {
	key, err := x509.ParsePKCS8PrivateKey(pkcs8)
	return key, errors.Wrap(err, "its key must be RSA, EC or Ed25519")
}

// decodeIdentities returns each key that has a certificate.
func decodeIdentities(content []byte, password string) (identities []tls.Certificate, err error) {
	c, err := decodeContents(content, password)
	if err != nil {
		return nil, err
	}
	for _, key := range c.keys {
		if identity, found := pair(key, slices.Concat(c.certificates, c.trusted)); found {
			identities = append(identities, identity)
		}
	}
	switch {
	case len(identities) > 0:
		return identities, nil
	case c.keyErr != nil:
		return nil, c.keyErr
	case len(c.keys) == 0:
		return nil, errors.New("it must hold a private key and its certificate, and has no key: check that it is not the trust store")
	}
	return nil, errors.New("none of its certificates is for its private key: import the one that is")
}

// pair finds a key's own certificate, and then its issuers.
func pair(key any, certificates []*x509.Certificate) (identity tls.Certificate, found bool) {
	signer, canSign := key.(crypto.Signer)
	own := slices.IndexFunc(certificates, func(c *x509.Certificate) bool {
		public, ok := c.PublicKey.(interface{ Equal(crypto.PublicKey) bool })
		return ok && canSign && public.Equal(signer.Public())
	})
	if own < 0 {
		return identity, false
	}
	identity = tls.Certificate{PrivateKey: key, Leaf: certificates[own]}
	for chain, i := []*x509.Certificate{identity.Leaf}, 0; i < len(chain); i++ {
		identity.Certificate = append(identity.Certificate, chain[i].Raw)
		for _, c := range certificates {
			if bytes.Equal(c.RawSubject, chain[i].RawIssuer) && !IsSelfIssued(chain[i]) && !slices.ContainsFunc(chain, c.Equal) {
				chain = append(chain, c)
			}
		}
	}
	return identity, true
}

// IsSelfIssued reports whether a certificate names itself as its issuer.
func IsSelfIssued(c *x509.Certificate) bool { return bytes.Equal(c.RawSubject, c.RawIssuer) }

// decodeTrusted trusts what ZooKeeper does: the trusted entries, and not the certificates that go with a key.
func decodeTrusted(content []byte, password string) ([]*x509.Certificate, error) {
	c, err := decodeContents(content, password)
	switch {
	case err != nil:
		return nil, err
	case len(c.trusted) > 0:
		return c.trusted, nil
	case len(c.certificates) > 0 && len(c.keys) == 0 && c.keyErr == nil: // openssl pkcs12 -nokeys marks none
		return c.certificates, nil
	}
	return nil, errors.New("it has no certificate to trust: add those with keytool -importcert")
}

func decodeJKS(content []byte, password string) (*contents, error) {
	store := jks.New(jks.WithCaseExactAliases(), jks.WithOrderedAliases())
	if err := store.Load(bytes.NewReader(content), []byte(password)); err != nil {
		return nil, errors.Wrap(err, "the password is wrong, or the file is damaged")
	}
	c := new(contents)
	for _, alias := range store.Aliases() {
		var chain []jks.Certificate
		trusted, err := store.GetTrustedCertificateEntry(alias)
		isTrusted := err == nil
		if isTrusted {
			chain = append(chain, trusted.Certificate)
		} else if entry, err := store.GetPrivateKeyEntry(alias, []byte(password)); err != nil {
			c.addKey(nil, errors.Wrap(err, "its key must have the same password as the store"))
		} else {
			chain = entry.CertificateChain
			c.addKey(parseKey(entry.PrivateKey))
		}
		for _, certificate := range chain {
			if err := c.addCertificate(certificate.Content, isTrusted); err != nil {
				return nil, err
			}
		}
	}
	return c, nil
}
