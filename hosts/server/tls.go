package server

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"log/slog"
	"slices"
	"time"

	"github.com/pkg/errors"
	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/fsbackend/disk"
	"github.com/paddock-zk/paddock/hosts/internal/keystore"
	"github.com/paddock-zk/paddock/hosts/internal/revocation"
)

// A Store is the path and password of a PEM, PKCS#12 or JKS file.
type Store = keystore.Store

// ClientAuth says whether a client must show a certificate. One that is shown must be trusted.
type ClientAuth int

// The values of ssl.clientAuth.
const (
	NeedCertificate ClientAuth = iota
	WantCertificate
	NoCertificate
)

// TLS configures the secure client port.
type TLS struct {
	// Listen is a host:port. Empty is a free port on 127.0.0.1 or, with PortUnification, none.
	Listen string
	// PortUnification serves TLS on the plain port too.
	PortUnification bool
	// Only leaves out the plain port, so Options.Listen is not used.
	Only bool

	// Fs holds the stores. Nil is the real disk.
	Fs                   afero.Fs
	KeyStore, TrustStore Store
	// NoReload keeps the stores as they were at the start. Otherwise each handshake uses their current contents.
	NoReload bool

	ClientAuth ClientAuth
	// CheckClientHost requires a client's certificate to name its address, or a name that this resolves to and from.
	CheckClientHost bool
	// NoReverseLookup leaves only the address for that check.
	NoReverseLookup bool

	// CheckCRL and CheckOCSP refuse a client whose certificate is revoked, or whose issuer cannot be asked.
	CheckCRL, CheckOCSP bool

	// These are as in tls.Config, except that naming any suite of TLS 1.3 turns its others off.
	MinVersion, MaxVersion uint16
	CipherSuites           []uint16
}

// Config opens the stores, and returns what a listener needs in order to serve TLS in this way, and its entry for Expiries.
// It is for a port of the caller's own, such as one for HTTPS. The logger is told of a reload that fails.
func (t TLS) Config(logger *slog.Logger) (config *tls.Config, expiry func() time.Time, err error) {
	if t.Fs == nil {
		t.Fs = disk.New()
	}
	if t.TrustStore.Path == "" && t.ClientAuth != NoCertificate {
		return nil, nil, errors.New("there is nothing to check clients' certificates against: set ssl.trustStore.location, or ssl.clientAuth=none")
	}
	source, err := keystore.Open(t.Fs, t.KeyStore, t.TrustStore)
	if err != nil {
		return nil, nil, err
	}
	h := &handshaker{t, source, revocation.New(t.CheckCRL, t.CheckOCSP), logger}
	return &tls.Config{GetConfigForClient: h.configure}, func() time.Time { return h.credentials().Expiry() }, nil
}

type handshaker struct {
	TLS
	source  *keystore.Source
	revoked *revocation.Checker
	logger  *slog.Logger
}

func (h *handshaker) credentials() *keystore.Credentials {
	if !h.NoReload {
		if err := h.source.Refresh(); err != nil {
			h.logger.Warn("cannot reload the certificates, so the old ones stay in use", "error", err.Error())
		}
	}
	return h.source.Current()
}

func (h *handshaker) configure(hello *tls.ClientHelloInfo) (*tls.Config, error) {
	credentials := h.credentials()
	host := cmp.Or(hello.ServerName, addrPortOf(hello.Conn.LocalAddr()).Addr().Unmap().String())
	config := &tls.Config{
		Certificates: credentials.IdentitiesFor(x509.ExtKeyUsageServerAuth, host),
		ClientCAs:    credentials.Roots, ClientAuth: tls.RequireAndVerifyClientCert,
		MinVersion: max(h.MinVersion, tls.VersionTLS12), MaxVersion: h.MaxVersion, CipherSuites: h.CipherSuites,
		VerifyConnection:       func(state tls.ConnectionState) error { return h.verify(hello, &state) },
		SessionTicketsDisabled: true, // a ticket would still be accepted after the trust store has changed
	}
	switch h.ClientAuth {
	case WantCertificate:
		config.ClientAuth = tls.VerifyClientCertIfGiven
	case NoCertificate:
		config.ClientAuth = tls.NoClientCert
	}
	h.hideForbiddenSuites(hello)
	return config, nil
}

// hideForbiddenSuites steers Go, which has no setting for the suites of TLS 1.3 but chooses from this very slice.
// Where that fails, verify refuses the connection.
func (h *handshaker) hideForbiddenSuites(hello *tls.ClientHelloInfo) {
	// A client that leads with a group which Go lacks must send its hello again, and the two must be equal.
	const x448, firstFiniteField, lastFiniteField = 30, 256, 511
	if groups := hello.SupportedCurves; len(groups) > 0 && (groups[0] == x448 || firstFiniteField <= groups[0] && groups[0] <= lastFiniteField) {
		return
	}
	for i, suite := range hello.CipherSuites {
		if h.forbids(suite) {
			hello.CipherSuites[i] = 0
		}
	}
}

func isTLS13Suite(suite uint16) bool { return suite>>8 == 0x13 }

func (h *handshaker) forbids(suite uint16) bool {
	return isTLS13Suite(suite) && slices.ContainsFunc(h.CipherSuites, isTLS13Suite) && !slices.Contains(h.CipherSuites, suite)
}

func (h *handshaker) verify(hello *tls.ClientHelloInfo, state *tls.ConnectionState) error {
	if h.forbids(state.CipherSuite) {
		return errors.Errorf("%s is not among the configured cipher suites", tls.CipherSuiteName(state.CipherSuite))
	}
	if h.CheckClientHost && len(state.PeerCertificates) > 0 &&
		!keystore.MatchesAddress(hello.Context(), state.PeerCertificates[0], addrPortOf(hello.Conn.RemoteAddr()).Addr(), !h.NoReverseLookup) {
		return errors.New("the certificate does not name the client's host, as ssl.clientHostnameVerification requires")
	}
	return h.revoked.Check(state.VerifiedChains)
}
