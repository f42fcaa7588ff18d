package keystore

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"testing"
)

func TestSubjectIsWrittenAsJavaDoes(t *testing.T) {
	name, unit, email := asn1.ObjectIdentifier{2, 5, 4, 3}, asn1.ObjectIdentifier{2, 5, 4, 11}, asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 9, 1}
	for want, subject := range map[string]pkix.RDNSequence{
		"":                             {},
		"OU=b,CN=a,OU=c":               {{{Type: unit, Value: "c"}}, {{Type: name, Value: "a"}}, {{Type: unit, Value: "b"}}},
		"CN=a+OU=b":                    {{{Type: name, Value: "a"}, {Type: unit, Value: "b"}}},
		`CN=a\,OU\=b`:                  {{{Type: name, Value: "a,OU=b"}}},
		`CN=\ é \#\+\"\\\00\ \ `:       {{{Type: name, Value: " é #+\"\\\x00  "}}},
		"1.2.840.113549.1.9.1=#160161": {{{Type: email, Value: asn1.RawValue{Tag: asn1.TagIA5String, Bytes: []byte("a")}}}},
	} {
		raw, err := asn1.Marshal(subject)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := Subject(&x509.Certificate{RawSubject: raw}); got != want || err != nil {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}
