package keystore

import (
	"crypto/x509/pkix"
	"encoding/asn1"
	"slices"

	"github.com/pkg/errors"
	"software.sslmate.com/src/go-pkcs12"
)

// go-pkcs12 returns either one key or only trusted certificates, and Java's stores hold any mix. So this
// file lists the entries (RFC 7292), and leaves the MAC and the ciphers to the library.

const (
	oidEncryptedData  = "1.2.840.113549.1.7.6"
	oidKeyBag         = "1.2.840.113549.1.12.10.1.1"
	oidShroudedKeyBag = "1.2.840.113549.1.12.10.1.2"
	oidCertBag        = "1.2.840.113549.1.12.10.1.3"
	oidTrustedByJava  = "2.16.840.1.113894.746875.1.1"
)

type contentInfo struct {
	Type    asn1.ObjectIdentifier
	Content asn1.RawValue `asn1:"tag:0,explicit"`
}

type safeBag struct {
	Type       asn1.ObjectIdentifier
	Value      asn1.RawValue  `asn1:"tag:0,explicit"`
	Attributes []bagAttribute `asn1:"set,optional"`
}

type bagAttribute struct{ Type asn1.ObjectIdentifier }

func unmarshal(der []byte, into any) error {
	_, err := asn1.Unmarshal(der, into)
	return errors.Wrap(err, "it must be PEM, JKS, or PKCS#12, and undamaged")
}

func decodePKCS12(content []byte, password string) (*contents, error) {
	var file struct {
		Version int
		Safes   contentInfo
	}
	if err := unmarshal(content, &file); err != nil {
		return nil, err
	}
	// The library checks the MAC, if there is one, before it objects to the entries.
	if _, err := pkcs12.DecodeTrustStore(content, password); errors.Is(err, pkcs12.ErrIncorrectPassword) {
		return nil, errWrongPassword
	}
	var safes []contentInfo
	if err := file.Safes.open(password, &safes); err != nil {
		return nil, err
	}
	c := new(contents)
	for _, safe := range safes {
		var bags []safeBag
		if err := safe.open(password, &bags); err != nil {
			return nil, err
		}
		for _, bag := range bags {
			if err := c.addBag(bag, password); err != nil {
				return nil, err
			}
		}
	}
	return c, nil
}

func (info contentInfo) open(password string, into any) (err error) {
	var plain []byte
	if info.Type.String() == oidEncryptedData {
		plain, err = info.decrypt(password)
	} else {
		err = unmarshal(info.Content.Bytes, &plain)
	}
	if err != nil {
		return err
	}
	return unmarshal(plain, into)
}

func (info contentInfo) decrypt(password string) ([]byte, error) {
	var data struct {
		Version int
		Content struct {
			Type       asn1.ObjectIdentifier
			Algorithm  pkix.AlgorithmIdentifier
			Ciphertext []byte `asn1:"tag:0"`
		}
	}
	if err := unmarshal(info.Content.Bytes, &data); err != nil {
		return nil, err
	}
	return decrypt(data.Content.Algorithm, data.Content.Ciphertext, password)
}

func (c *contents) addBag(bag safeBag, password string) error {
	switch bag.Type.String() {
	case oidKeyBag:
		c.addKey(parseKey(bag.Value.Bytes))
	case oidShroudedKeyBag:
		c.addKey(decryptKey(bag.Value.Bytes, password))
	case oidCertBag:
		var certificate struct {
			Type asn1.ObjectIdentifier
			DER  []byte `asn1:"tag:0,explicit"`
		}
		if err := unmarshal(bag.Value.Bytes, &certificate); err != nil {
			return err
		}
		return c.addCertificate(certificate.DER, slices.ContainsFunc(bag.Attributes, func(a bagAttribute) bool { return a.Type.String() == oidTrustedByJava }))
	}
	return nil
}
