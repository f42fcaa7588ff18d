// Package keystore reads the key stores and trust stores that ZooKeeper's ssl.*
// keys name: PEM, PKCS#12 and JKS.
//
// A store's format is told by its content, because keytool writes PKCS#12 under
// any name and Java reads it whichever of its two types is asked for. No error quotes a password.
package keystore

import (
	"bytes"
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"slices"

	jks "github.com/pavlo-v-chernykh/keystore-go/v4"
	"github.com/pkg/errors"
	"github.com/spf13/afero"
	"software.sslmate.com/src/go-pkcs12"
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

func decodeIdentity(content []byte, password string) (tls.Certificate, error) {
	switch {
	case bytes.HasPrefix(content, jksMagic):
		return identityFromJKS(content, password)
	case !bytes.Contains(content, pemMarker):
		key, first, rest, err := pkcs12.DecodeChain(content, password)
		if err != nil {
			return tls.Certificate{}, explainPKCS12(err, "one private key and its certificates")
		}
		return pair(key, append([]*x509.Certificate{first}, rest...))
	case bytes.Contains(content, []byte("ENCRYPTED PRIVATE KEY-----")) || bytes.Contains(content, []byte("4,ENCRYPTED")):
		return tls.Certificate{}, errors.New("its key is encrypted, which is not supported in PEM: " +
			"make it a PKCS#12 store with openssl pkcs12 -export, or decrypt the key with openssl pkey")
	}
	identity, err := tls.X509KeyPair(content, content)
	return identity, errors.Wrap(err, "a PEM key store must hold a private key, then its certificate, then any issuers")
}

func identityFromJKS(content []byte, password string) (tls.Certificate, error) {
	store, err := openJKS(content, password)
	if err != nil {
		return tls.Certificate{}, err
	}
	aliases := slices.DeleteFunc(store.Aliases(), func(alias string) bool { return !store.IsPrivateKeyEntry(alias) })
	if len(aliases) != 1 {
		return tls.Certificate{}, errors.Errorf("it has %d private keys: give this server a store with its own alone", len(aliases))
	}
	entry, err := store.GetPrivateKeyEntry(aliases[0], []byte(password))
	if err != nil {
		return tls.Certificate{}, errors.Wrap(err, "its key must have the same password as the store")
	}
	key, err := x509.ParsePKCS8PrivateKey(entry.PrivateKey)
	if err != nil {
		return tls.Certificate{}, errors.Wrap(err, "its key must be RSA, EC or Ed25519")
	}
	chain, err := parseAll(entry.CertificateChain)
	if err != nil {
		return tls.Certificate{}, err
	}
	return pair(key, chain)
}

// pair puts the key's own certificate first, wherever the store had it.
func pair(key any, certificates []*x509.Certificate) (tls.Certificate, error) {
	signer, canSign := key.(crypto.Signer)
	own := slices.IndexFunc(certificates, func(c *x509.Certificate) bool {
		public, ok := c.PublicKey.(interface{ Equal(crypto.PublicKey) bool })
		return ok && canSign && public.Equal(signer.Public())
	})
	if own < 0 {
		return tls.Certificate{}, errors.New("none of its certificates is for its private key: import the one that is")
	}
	identity := tls.Certificate{PrivateKey: key, Leaf: certificates[own], Certificate: [][]byte{certificates[own].Raw}}
	for _, issuer := range slices.Delete(certificates, own, own+1) {
		identity.Certificate = append(identity.Certificate, issuer.Raw)
	}
	return identity, nil
}

func decodeRoots(content []byte, password string) (*x509.CertPool, error) {
	var (
		roots []*x509.Certificate
		err   error
	)
	switch {
	case bytes.HasPrefix(content, jksMagic):
		roots, err = rootsFromJKS(content, password)
	case bytes.Contains(content, pemMarker):
		roots, err = rootsFromPEM(content)
	default:
		roots, err = pkcs12.DecodeTrustStore(content, password)
		if err != nil {
			err = explainPKCS12(err, "only certificates added by keytool -importcert")
		}
	}
	if err == nil && len(roots) == 0 {
		err = errors.New("it has no certificate: add those that are to be trusted")
	}
	pool := x509.NewCertPool()
	for _, root := range roots {
		pool.AddCert(root)
	}
	return pool, err
}

func rootsFromPEM(content []byte) ([]*x509.Certificate, error) {
	var found []jks.Certificate
	for block, rest := pem.Decode(content); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			found = append(found, jks.Certificate{Content: block.Bytes})
		}
	}
	return parseAll(found)
}

// rootsFromJKS trusts what ZooKeeper does: the trusted entries, and not a private key's own certificate.
func rootsFromJKS(content []byte, password string) ([]*x509.Certificate, error) {
	store, err := openJKS(content, password)
	if err != nil {
		return nil, err
	}
	var found []jks.Certificate
	for _, alias := range store.Aliases() {
		if entry, err := store.GetTrustedCertificateEntry(alias); err == nil {
			found = append(found, entry.Certificate)
		}
	}
	return parseAll(found)
}

func openJKS(content []byte, password string) (jks.KeyStore, error) {
	store := jks.New(jks.WithCaseExactAliases())
	err := store.Load(bytes.NewReader(content), []byte(password))
	return store, errors.Wrap(err, "the password is wrong, or the file is damaged")
}

func parseAll(encoded []jks.Certificate) ([]*x509.Certificate, error) {
	certificates := make([]*x509.Certificate, len(encoded))
	for i, c := range encoded {
		var err error
		certificates[i], err = x509.ParseCertificate(c.Content)
		if err != nil {
			return nil, errors.Wrapf(err, "certificate %d is unreadable, and must be removed or issued again", i+1)
		}
	}
	return certificates, nil
}

func explainPKCS12(err error, contents string) error {
	if errors.Is(err, pkcs12.ErrIncorrectPassword) {
		return errors.New("the password is wrong")
	}
	return errors.Wrap(err, "it must be PEM, JKS, or PKCS#12 with "+contents)
}
