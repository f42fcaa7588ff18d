package keystore

import (
	"crypto/x509"
	"encoding/asn1"
	"encoding/pem"
	"strings"

	"github.com/pkg/errors"
)

// decodePEM takes the blocks in any order. PEM has no mark for trust, so every certificate has it.
func decodePEM(content []byte, password string) (*contents, error) {
	c := new(contents)
	for block, rest := pem.Decode(content); block != nil; block, rest = pem.Decode(rest) {
		switch {
		case strings.HasSuffix(block.Type, "PRIVATE KEY"):
			c.addKey(decodePEMKey(block, password))
		case strings.HasSuffix(block.Type, "CERTIFICATE"):
			var first asn1.RawValue                    // OpenSSL's own settings follow it in a TRUSTED CERTIFICATE
			_, _ = asn1.Unmarshal(block.Bytes, &first) // if that fails, so does the next step
			if err := c.addCertificate(first.FullBytes, true); err != nil {
				return nil, err
			}
		}
	}
	return c, nil
}

//nolint:staticcheck // the old encryption is weak, but openssl rsa -aes256 has written it, and this only reads
func decodePEMKey(block *pem.Block, password string) (key any, err error) {
	der := block.Bytes
	if x509.IsEncryptedPEMBlock(block) {
		der, err = x509.DecryptPEMBlock(block, []byte(password))
		if err != nil {
			return nil, errWrongPassword
		}
	}
	switch block.Type {
	case "ENCRYPTED PRIVATE KEY":
		return decryptKey(der, password)
	case "RSA PRIVATE KEY":
		key, err = x509.ParsePKCS1PrivateKey(der)
	case "EC PRIVATE KEY":
		key, err = x509.ParseECPrivateKey(der)
	default:
		return parseKey(der)
	}
	return key, errors.Wrap(err, "its key is damaged, or the password is wrong")
}
