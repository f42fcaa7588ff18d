package revocation

import (
	"crypto/x509"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/crypto/ocsp"

	"github.com/paddock-zk/paddock/hosts/internal/testcert"
)

func serving(t *testing.T, answer func(request []byte) []byte) string {
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = w.Write(answer(testcert.Must(io.ReadAll(r.Body))))
	}))
	t.Cleanup(s.Close)
	return s.URL
}

func naming(crl, responder string) func(*x509.Certificate) {
	return func(c *x509.Certificate) {
		c.CRLDistributionPoints, c.OCSPServer = strings.Fields(crl), strings.Fields(responder)
	}
}

func want(t *testing.T, checker *Checker, text string, chain ...*testcert.Pair) {
	t.Helper()
	var certificates []*x509.Certificate
	for _, p := range chain {
		certificates = append(certificates, p.Cert)
	}
	if err := checker.Check([][]*x509.Certificate{certificates}); (err == nil) != (text == "") || err != nil && !strings.Contains(err.Error(), text) {
		t.Errorf("%v: got %v, want %q", chain[0].Cert.Subject, err, text)
	}
}

func TestCRL(t *testing.T) {
	root, file := testcert.Authority("root"), filepath.Join(t.TempDir(), "crl")
	inFile := naming("file://"+filepath.ToSlash(file), "")
	good, bad, middle := root.Issue("good", inFile), root.Issue("bad", inFile), root.Issue("middle", inFile, testcert.AsAuthority)
	testcert.Must(0, os.WriteFile(file, root.CRL(bad, middle), 0o600))
	from := func(list []byte) func(*x509.Certificate) {
		return naming(serving(t, func([]byte) []byte { return list }), "")
	}

	checker := New(true, false)
	want(t, checker, "", good, root)
	want(t, checker, "", root)
	want(t, checker, "", root.Issue("by HTTP", from(root.CRL(bad))), root)
	want(t, checker, `of "CN=bad" is revoked`, bad, root)
	want(t, checker, `of "CN=middle" is revoked`, middle.Issue("below", from(middle.CRL())), middle, root)
	want(t, checker, "names nowhere", root.Issue("silent"), root)
	want(t, checker, "has not signed", root.Issue("forged", from(testcert.Authority("root").CRL())), root)
	want(t, checker, "not a CRL", root.Issue("garbled", from([]byte("<html>"))), root)
	want(t, New(false, false), "", bad, root)
}

func TestOCSP(t *testing.T) {
	root := testcert.Authority("root")
	delegate := root.Issue("responder", func(c *x509.Certificate) { c.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageOCSPSigning} })
	responder := func(signer *testcert.Pair, status int, age time.Duration) string {
		return serving(t, func(request []byte) []byte {
			return testcert.Must(ocsp.CreateResponse(root.Cert, signer.Cert, ocsp.Response{
				Status: status, SerialNumber: testcert.Must(ocsp.ParseRequest(request)).SerialNumber, Certificate: signer.Cert,
				ThisUpdate: time.Now().Add(-age), NextUpdate: time.Now().Add(time.Hour - age),
			}, signer.Key))
		})
	}
	crl, checker := serving(t, func([]byte) []byte { return root.CRL() }), New(false, true)
	for _, test := range [][3]string{
		{responder(root, ocsp.Good, 0), "", ""},
		{responder(delegate, ocsp.Good, 0), "", ""},
		{responder(root, ocsp.Revoked, 0), crl, `the certificate of "CN=client" is revoked`},
		{responder(root, ocsp.Unknown, 0), "", "does not know"},
		{responder(root, ocsp.Unknown, 0), crl, ""},
		{responder(root, ocsp.Good, 2*time.Hour), "", "out of date"},
		{responder(root.Issue("another client"), ocsp.Good, 0), "", "not meant for OCSP"},
		{responder(testcert.Authority("root"), ocsp.Good, 0), "", "signed by neither"},
	} {
		want(t, checker, test[2], root.Issue("client", naming(test[1], test[0])), root)
	}
}

func TestOCSPSignedByAnIntermediateIssuer(t *testing.T) {
	middle := testcert.Authority("root").Issue("middle", testcert.AsAuthority)
	stranger := testcert.Authority("middle")
	for _, test := range []struct {
		signer   *testcert.Pair
		enclosed *x509.Certificate
		want     string
	}{
		{middle, middle.Cert, ""}, // as openssl ocsp answers
		{middle, nil, ""},
		{stranger, nil, "signed by neither"},
		{stranger, middle.Cert, "bad signature"},
	} {
		responder := serving(t, func(request []byte) []byte {
			return testcert.Must(ocsp.CreateResponse(middle.Cert, test.signer.Cert, ocsp.Response{
				Status: ocsp.Good, SerialNumber: testcert.Must(ocsp.ParseRequest(request)).SerialNumber, Certificate: test.enclosed, ThisUpdate: time.Now(),
			}, test.signer.Key))
		})
		want(t, New(false, true), test.want, middle.Issue("client", naming("", responder)), middle)
	}
}

func TestAnAnswerOutlivesItsIssuerOnlyUntilItsNextUpdate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c cache
		fetches := 0
		after := func(wait time.Duration, wantFetches int, wantAnswer bool) {
			t.Helper()
			time.Sleep(wait)
			_, err := c.get(source{}, func() (*answer, error) {
				fetches++
				if fetches > 1 {
					return nil, errors.New("down")
				}
				return &answer{thisUpdate: time.Now(), nextUpdate: time.Now().Add(time.Hour)}, nil
			})
			if fetches != wantFetches || (err == nil) != wantAnswer {
				t.Errorf("there were %d fetches, and %v", fetches, err)
			}
		}
		after(0, 1, true)
		after(refetchAfter-1, 1, true)
		after(1, 2, true)
		after(time.Hour+clockSkew, 3, false)
		after(0, 3, false)
		after(retryAfter, 4, false)
	})
}

func FuzzParseCRL(f *testing.F) {
	root := testcert.Authority("root")
	f.Add(root.CRL(root.Issue("bad")))
	f.Fuzz(func(t *testing.T, body []byte) {
		if a, err := parseCRL(body, "", root.Cert); err == nil && len(a.revoked) != 1 {
			t.Errorf("accepted a list that the issuer did not sign: %v", a)
		}
	})
}
