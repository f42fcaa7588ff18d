package keystore

import (
	"crypto/x509"
	"encoding/asn1"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/pkg/errors"
)

// keywords has the types that RFC 2253 names. Others are written as their OID and the hex of their DER.
var keywords = map[string]string{
	"2.5.4.3": "CN", "2.5.4.6": "C", "2.5.4.7": "L", "2.5.4.8": "ST", "2.5.4.9": "STREET", "2.5.4.10": "O", "2.5.4.11": "OU",
	"0.9.2342.19200300.100.1.25": "DC", "0.9.2342.19200300.100.1.1": "UID",
}

// attributeSET's name tells encoding/asn1 its tag.
type attributeSET []struct {
	Type  asn1.ObjectIdentifier
	Value asn1.RawValue
}

// Subject returns a certificate's subject as Java's X500Principal.getName does, which is what
// x509 ACLs hold. Go's own form reorders the attributes, and names and escapes them otherwise.
func Subject(certificate *x509.Certificate) (string, error) {
	var sets []attributeSET
	if _, err := asn1.Unmarshal(certificate.RawSubject, &sets); err != nil {
		return "", errors.Wrap(err, "the certificate's subject is unreadable")
	}
	var names []string
	for _, set := range slices.Backward(sets) {
		var pairs []string
		for _, attribute := range set {
			pairs = append(pairs, formatAttribute(attribute.Type.String(), attribute.Value))
		}
		names = append(names, strings.Join(pairs, "+"))
	}
	return strings.Join(names, ","), nil
}

func formatAttribute(oid string, value asn1.RawValue) string {
	keyword, named := keywords[oid]
	if !named {
		keyword = oid
	}
	var text string
	if _, err := asn1.Unmarshal(value.FullBytes, &text); !named || err != nil || value.Tag == asn1.TagNumericString {
		return keyword + "=#" + hex.EncodeToString(value.FullBytes)
	}
	const blanks = " \r"
	first, end := len(text)-len(strings.TrimLeft(text, blanks)), len(strings.TrimRight(text, blanks))
	escaped := []byte(keyword + "=")
	for i, c := range []byte(text) {
		switch {
		case c == 0:
			escaped = append(escaped, `\00`...)
		case i < first || i >= end || strings.IndexByte(`,=+<>#;"\`, c) >= 0:
			escaped = append(escaped, '\\', c)
		default:
			escaped = append(escaped, c)
		}
	}
	return string(escaped)
}
