package transport

import (
	"context"
	"crypto/ed25519"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/pkg/errors"

	"github.com/paddock-zk/paddock/hosts/internal/keystore"
	"github.com/paddock-zk/paddock/hosts/internal/revocation"
)

// AuthRemedy ends every message about a peer that is off loopback and unauthenticated.
const AuthRemedy = "add the line paddock.peerSecretFile=/path/to/secret to every member's zoo.cfg, " +
	"with the same secret in each file (openssl rand -hex 32 makes one), or set up mutual TLS with sslQuorum=true"

const errOffLoopback = refusal("it is off loopback, where peers must authenticate: " + AuthRemedy)

// IsLoopback reports whether a host is loopback by its very text. Any other name may come to mean another machine.
func IsLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return err == nil && address.IsLoopback() || strings.EqualFold(host, "localhost")
}

// IsLocal reports whether an address is on loopback, or on no network at all.
func IsLocal(address net.Addr) bool {
	host, _, _ := net.SplitHostPort(address.String())
	return IsLoopback(host) || address.Network() == "pipe" || address.Network() == "unix"
}

// An Auth encrypts a link with TLS 1.3, and has each end prove itself to the other.
type Auth interface {
	kind() authKind
	secure(ctx context.Context, socket net.Conn, dialed bool) (net.Conn, error)
	// checkHost is given a stream from secure, and the hosts in the peer's server line if it has one.
	checkHost(ctx context.Context, stream net.Conn, dialed bool, listedHosts []string) error
}

type authKind byte

const (
	plain authKind = iota
	bySecret
	byCertificate
)

func (k authKind) String() string {
	switch k {
	case plain:
		return "no peer authentication"
	case bySecret:
		return "a paddock.peerSecret"
	case byCertificate:
		return "sslQuorum=true"
	}
	return "an unknown kind of authentication"
}

// startTLS leaves it to verify to judge the other end's certificates. TLS proves that it holds the first one's key.
func startTLS(ctx context.Context, socket net.Conn, dialed bool, identity *tls.Certificate, verify func([]*x509.Certificate) error) (net.Conn, error) {
	config := &tls.Config{
		MinVersion:                  tls.VersionTLS13,
		GetCertificate:              func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return identity, nil },
		GetClientCertificate:        func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return identity, nil },
		ClientAuth:                  tls.RequireAnyClientCert,
		InsecureSkipVerify:          true, // in favour of VerifyConnection
		VerifyConnection:            func(state tls.ConnectionState) error { return verify(state.PeerCertificates) },
		SessionTicketsDisabled:      true,
		DynamicRecordSizingDisabled: true,
	}
	stream := tls.Server(socket, config)
	if dialed {
		stream = tls.Client(socket, config)
	}
	return stream, stream.HandshakeContext(ctx)
}

// Anyone who can reach a peer port learns the public key, and can try secrets against it at leisure.
// These make each try slow. Changing either changes the protocol.
const (
	secretSalt   = "paddock peer secret 1"
	secretRounds = 600_000
)

type secretAuth struct {
	identity tls.Certificate
	public   ed25519.PublicKey
}

// SharedSecret returns an Auth for members that all hold one key, derived from a secret.
func SharedSecret(secret string) (Auth, error) {
	seed, err := pbkdf2.Key(sha256.New, secret, []byte(secretSalt), secretRounds, ed25519.SeedSize)
	if err != nil {
		return nil, errors.WithStack(err)
	}
	key := ed25519.NewKeyFromSeed(seed)
	public, blank := key.Public().(ed25519.PublicKey), new(x509.Certificate)
	certificate, err := x509.CreateCertificate(rand.Reader, blank, blank, public, key)
	return &secretAuth{tls.Certificate{Certificate: [][]byte{certificate}, PrivateKey: key}, public}, errors.WithStack(err)
}

func (*secretAuth) kind() authKind { return bySecret }

func (a *secretAuth) secure(ctx context.Context, socket net.Conn, dialed bool) (net.Conn, error) {
	return startTLS(ctx, socket, dialed, &a.identity, func(chain []*x509.Certificate) error {
		if len(chain) == 0 || !a.public.Equal(chain[0].PublicKey) {
			return refusal("it has a different paddock.peerSecret: give every member the same")
		}
		return nil
	})
}

func (*secretAuth) checkHost(context.Context, net.Conn, bool, []string) error { return nil }

// Certificates is an Auth for members that each have a certificate that the others trust.
type Certificates struct {
	Source *keystore.Source
	// OwnHosts choose among several keys.
	OwnHosts []string
	Revoked  *revocation.Checker
	// Reload looks for changed stores before each handshake.
	Reload bool
	// CheckCalled and CheckCaller have the certificate of that end name its host.
	CheckCalled, CheckCaller bool
	NoReverseLookup          bool
	Logger                   *slog.Logger
}

func (*Certificates) kind() authKind { return byCertificate }

// Expiry returns when the certificate that a new link would get expires.
func (a *Certificates) Expiry() time.Time { return a.credentials().Expiry() }

func (a *Certificates) credentials() *keystore.Credentials {
	if a.Reload {
		if err := a.Source.Refresh(); err != nil {
			a.Logger.Warn("keeping the previous peer certificates", "reason", err.Error())
		}
	}
	return a.Source.Current()
}

func (a *Certificates) secure(ctx context.Context, socket net.Conn, dialed bool) (net.Conn, error) {
	credentials, ours, theirs := a.credentials(), x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth
	if dialed {
		ours, theirs = theirs, ours
	}
	return startTLS(ctx, socket, dialed, &credentials.IdentitiesFor(ours, a.OwnHosts...)[0], func(chain []*x509.Certificate) error {
		if err := credentials.VerifyChain(chain, theirs, a.Revoked); err != nil {
			return fmt.Errorf("%w: %w", refusal("its certificate does not pass ssl.quorum.trustStore"), err)
		}
		return nil
	})
}

func (a *Certificates) checkHost(ctx context.Context, stream net.Conn, dialed bool, listedHosts []string) error {
	if dialed && !a.CheckCalled || !dialed && !a.CheckCaller {
		return nil
	}
	certificate := stream.(*tls.Conn).ConnectionState().PeerCertificates[0]
	remote, err := netip.ParseAddrPort(stream.RemoteAddr().String())
	isNamed := func(host string) bool { return keystore.MatchesHost(certificate, host) }
	if slices.ContainsFunc(listedHosts, isNamed) || err == nil && keystore.MatchesAddress(ctx, certificate, remote.Addr(), !a.NoReverseLookup) {
		return nil
	}
	return refusal(fmt.Sprintf("the certificate of %q names neither the host %q nor the address %v: "+
		"issue one that does, or set ssl.quorum.hostnameVerification=false", certificate.Subject.CommonName, strings.Join(listedHosts, "|"), remote.Addr()))
}
