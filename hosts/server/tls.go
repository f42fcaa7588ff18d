package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"io"
	"log/slog"
	"net"
	"time"

	"github.com/pkg/errors"
	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/fsbackend/disk"
	"github.com/paddock-zk/paddock/hosts/internal/keystore"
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
	// Listen is a host:port. Empty is a free port on 127.0.0.1.
	Listen string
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

	// These are as in tls.Config.
	MinVersion, MaxVersion uint16
	CipherSuites           []uint16
}

// A secureListener accepts connections whose handshake is still to come.
type secureListener struct {
	net.Listener
	options TLS
	source  *keystore.Source
	logger  *slog.Logger
	timeout time.Duration
}

func listenSecurely(options TLS, timeout time.Duration, logger *slog.Logger) (_ *secureListener, err error) {
	if options.Fs == nil {
		options.Fs = disk.New()
	}
	if options.TrustStore.Path == "" && options.ClientAuth != NoCertificate {
		return nil, errors.New("there is nothing to check clients' certificates against: set ssl.trustStore.location, or ssl.clientAuth=none")
	}
	l := &secureListener{options: options, logger: logger, timeout: timeout}
	l.source, err = keystore.Open(options.Fs, options.KeyStore, options.TrustStore)
	if err != nil {
		return nil, errors.WithMessage(err, "secureClientPort")
	}
	l.Listener, err = net.Listen("tcp", cmp.Or(options.Listen, anyLoopbackPort))
	if err != nil {
		return nil, errors.Wrap(err, "cannot listen on secureClientPort: stop the program that uses the address, or choose another")
	}
	return l, nil
}

func (l *secureListener) Accept() (net.Conn, error) {
	socket, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &secureSocket{tls.Server(socket, &tls.Config{GetConfigForClient: l.configure}), l}, nil
}

func (l *secureListener) configure(hello *tls.ClientHelloInfo) (*tls.Config, error) {
	o := &l.options
	if !o.NoReload {
		if err := l.source.Refresh(); err != nil {
			l.logger.Warn("cannot reload the certificates of secureClientPort, so the old ones stay in use", "error", err.Error())
		}
	}
	credentials := l.source.Current()
	config := &tls.Config{
		Certificates: []tls.Certificate{credentials.Identity}, ClientCAs: credentials.Roots, ClientAuth: tls.RequireAndVerifyClientCert,
		MinVersion: max(o.MinVersion, tls.VersionTLS12), MaxVersion: o.MaxVersion, CipherSuites: o.CipherSuites,
		SessionTicketsDisabled: true, // a ticket would still be accepted after the trust store has changed
	}
	switch o.ClientAuth {
	case WantCertificate:
		config.ClientAuth = tls.VerifyClientCertIfGiven
	case NoCertificate:
		config.ClientAuth = tls.NoClientCert
	}
	config.VerifyConnection = func(state tls.ConnectionState) error {
		if o.CheckClientHost && len(state.PeerCertificates) > 0 &&
			!keystore.MatchesAddress(hello.Context(), state.PeerCertificates[0], addrPortOf(hello.Conn.RemoteAddr()).Addr(), !o.NoReverseLookup) {
			return errors.New("the certificate does not name the client's host, as ssl.clientHostnameVerification requires")
		}
		return nil
	}
	return config, nil
}

type secureSocket struct {
	*tls.Conn
	listener *secureListener
}

// CloseWrite does not wait, because TLS has an alert to send, and the caller holds a lock that the engine takes.
func (s *secureSocket) CloseWrite() error {
	go func() {
		if s.Conn.CloseWrite() != nil {
			_ = s.NetConn().Close() // the handshake is unfinished, or the client does not read
		}
	}()
	return nil
}

// handshake returns the subject of the client's certificate, if it has shown one.
func (s *secureSocket) handshake() (subject string, shown bool, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), s.listener.timeout)
	defer cancel()
	if err := s.HandshakeContext(ctx); err != nil {
		return "", false, err
	}
	if chain := s.ConnectionState().PeerCertificates; len(chain) > 0 {
		subject, err = keystore.Subject(chain[0])
		return subject, true, err
	}
	return "", false, nil
}

// handshakeTLS does the TLS handshake, if the socket has one, and reports whether the connection may be read.
// The engine knows of the connection by now, so its limits count those that stall here.
func (c *conn) handshakeTLS() bool {
	socket, isSecure := c.socket.(*secureSocket)
	if !isSecure {
		return true
	}
	subject, shown, err := socket.handshake()
	switch {
	case errors.Is(err, io.EOF) || errors.Is(err, net.ErrClosed): // a probe of the port, or the engine has given its reason
	case err != nil:
		c.server.logger.Warn("closing a connection: the TLS handshake failed", "client", socket.RemoteAddr().String(), "error", err.Error())
	case shown:
		c.server.Drive(func(core.Time) { c.server.engine.Certify(c.id, subject) })
	}
	return err == nil
}
