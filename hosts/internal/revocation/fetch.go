package revocation

import (
	"bytes"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"time"

	"golang.org/x/crypto/ocsp"
)

const (
	// ocspTimeout leaves time in a handshake to fall back on a CRL.
	ocspTimeout, crlTimeout = 3 * time.Second, 15 * time.Second
	maxAnswerBytes          = 32 << 20

	oidIssuingDistributionPoint = "2.5.29.28"
)

func (c *Checker) askResponder(address string, certificate, issuer *x509.Certificate) error {
	serial := certificate.SerialNumber.String()
	return c.consult(source{address, string(issuer.Raw), serial}, certificate, func() (*answer, error) {
		request, err := ocsp.CreateRequest(certificate, issuer, nil)
		if err != nil {
			return nil, err
		}
		body, err := readResponse((&http.Client{Timeout: ocspTimeout}).Post(address, "application/ocsp-request", bytes.NewReader(request)))
		if err != nil {
			return nil, err
		}
		response, err := ocsp.ParseResponseForCert(body, certificate, nil)
		if err != nil {
			return nil, err
		}
		if err := checkSigner(response, issuer); err != nil {
			return nil, err
		}
		if response.Status == ocsp.Unknown {
			return nil, errors.New("it does not know the certificate")
		}
		return &answer{map[string]bool{serial: response.Status == ocsp.Revoked}, response.ThisUpdate, response.NextUpdate}, nil
	})
}

// checkSigner requires the signature of the issuer, or of a responder that it has named. The library's own check
// would let any client of the issuer vouch for itself, and refuse an intermediate issuer that encloses its own certificate.
func checkSigner(response *ocsp.Response, issuer *x509.Certificate) error {
	if response.CheckSignatureFrom(issuer) == nil {
		return nil
	}
	responder, now := response.Certificate, time.Now()
	if responder == nil || response.CheckSignatureFrom(responder) != nil ||
		issuer.CheckSignature(responder.SignatureAlgorithm, responder.RawTBSCertificate, responder.Signature) != nil {
		return errors.New("its answer is signed by neither the certificate's issuer nor a responder of that issuer")
	}
	if !slices.Contains(responder.ExtKeyUsage, x509.ExtKeyUsageOCSPSigning) || now.After(responder.NotAfter) {
		return errors.New("its answer is signed with a certificate that is expired, or not meant for OCSP")
	}
	return nil
}

func (c *Checker) searchCRL(address string, certificate, issuer *x509.Certificate) error {
	return c.consult(source{address: address, issuer: string(issuer.Raw)}, certificate, func() (*answer, error) {
		body, err := download(address)
		if err != nil {
			return nil, err
		}
		return parseCRL(body, address, issuer)
	})
}

//nolint:staticcheck // ParseRevocationList refuses version 1, which openssl ca writes by default
func parseCRL(body []byte, address string, issuer *x509.Certificate) (*answer, error) {
	crl, err := x509.ParseCRL(body)
	if err != nil {
		return nil, fmt.Errorf("it is not a CRL: %w", err)
	}
	if err := issuer.CheckCRLSignature(crl); err != nil {
		return nil, fmt.Errorf("the certificate's issuer has not signed this CRL: %w", err)
	}
	list := &crl.TBSCertList
	if slices.ContainsFunc(list.Extensions, func(e pkix.Extension) bool { return narrowsScope(e, address) }) {
		return nil, errors.New("it is a delta CRL, or is for other certificates: publish a full one there")
	}
	a := &answer{map[string]bool{}, list.ThisUpdate, list.NextUpdate}
	for _, entry := range list.RevokedCertificates {
		a.revoked[entry.SerialNumber.String()] = true
	}
	return a, nil
}

// narrowsScope reports whether an extension says that a CRL may lack certificates which name its address.
func narrowsScope(e pkix.Extension, address string) bool {
	if e.Id.String() != oidIssuingDistributionPoint {
		return e.Critical
	}
	var fields []asn1.RawValue
	_, err := asn1.Unmarshal(e.Value, &fields)
	const name, onlySomeReasons = 0, 3
	return err != nil || slices.ContainsFunc(fields, func(field asn1.RawValue) bool {
		return field.Tag == name && !bytes.Contains(field.Bytes, []byte(address)) || field.Tag >= onlySomeReasons
	})
}

func download(address string) ([]byte, error) {
	location, err := url.Parse(address)
	if err != nil || location.Scheme != "file" {
		return readResponse((&http.Client{Timeout: crlTimeout}).Get(address))
	}
	file, err := os.Open(location.Path)
	if err != nil {
		return nil, err
	}
	return readAndClose(file)
}

func readResponse(response *http.Response, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	body, err := readAndClose(response.Body)
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("it answers with HTTP status %d", response.StatusCode)
	}
	return body, err
}

func readAndClose(from io.ReadCloser) ([]byte, error) {
	defer from.Close() //nolint:errcheck // only read
	body, err := io.ReadAll(io.LimitReader(from, maxAnswerBytes+1))
	if len(body) > maxAnswerBytes {
		return nil, errors.New("it is over 32 MiB")
	}
	return body, err
}
