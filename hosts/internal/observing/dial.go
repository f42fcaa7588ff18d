package observing

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/pkg/errors"

	"github.com/paddock-zk/paddock/core/observer"
	"github.com/paddock-zk/paddock/hosts/internal/keystore"
	"github.com/paddock-zk/paddock/hosts/internal/revocation"
)

const (
	// A member is called again after firstRedial, and then less often. One that fails a login is not kept busy.
	firstRedial, longestRedial = 100 * time.Millisecond, time.Second
	// searchTime is how long to look for a leader before saying why there is none.
	searchTime = 10 * time.Second
)

// A dialer finds the leader. Only a leader listens on its quorum port, so no election traffic is needed.
type dialer struct {
	Ensemble
	timeout time.Duration
	stores  *keystore.Source // nil without TLS
	revoked *revocation.Checker
}

func newDialer(options *Options) (d *dialer, err error) {
	e := options.Ensemble
	d = &dialer{Ensemble: e, timeout: time.Duration(e.InitLimit) * time.Duration(options.Server.Settings.TickMs) * time.Millisecond}
	if e.TLS != nil {
		d.revoked = revocation.New(e.TLS.CheckCRL, e.TLS.CheckOCSP)
		d.stores, err = keystore.Open(options.ConfigFs, e.TLS.KeyStore, e.TLS.TrustStore)
	}
	return d, errors.Wrap(err, "sslQuorum")
}

type attempt struct {
	address string
	link    *link
	err     error
}

// findLeader calls each address apart from the others, since a frozen leader accepts and never answers. The link ends with ctx.
func (d *dialer) findLeader(ctx context.Context, addresses []string) (*link, error) {
	search, stop := context.WithTimeout(ctx, max(d.timeout, searchTime))
	defer stop()
	attempts, failures := make(chan attempt), map[string]string{}
	for _, address := range addresses {
		go d.keepCalling(ctx, search, address, attempts)
	}
	for search.Err() == nil {
		select {
		case a := <-attempts:
			if a.err == nil {
				return a.link, nil
			}
			failures[a.address] = a.address + ": " + a.err.Error()
		case <-search.Done():
		}
	}
	return nil, fmt.Errorf("no leader answers at %s, which must be quorum ports, such as 2888 (%s)",
		strings.Join(addresses, ", "), strings.Join(slices.Sorted(maps.Values(failures)), "; "))
}

func (d *dialer) keepCalling(ctx, search context.Context, address string, attempts chan<- attempt) {
	for pause := firstRedial; ; pause = min(pause*3/2, longestRedial) {
		l := newLink(ctx, address)
		keep := context.AfterFunc(search, func() { l.Drop(search.Err()) })
		err := d.greet(l)
		if !keep() {
			return
		}
		select {
		case attempts <- attempt{address, l, err}:
			if err == nil {
				return
			}
		case <-search.Done():
		}
		l.drop(nil)
		if !sleep(search, pause) {
			return
		}
	}
}

// callLeader calls one address, once. The link ends with ctx.
func (d *dialer) callLeader(ctx context.Context, address string) (*link, error) {
	l := newLink(ctx, address)
	if err := d.greet(l); err != nil {
		l.Drop(err)
		return nil, l.explain(err)
	}
	return l, nil
}

func (d *dialer) greet(l *link) error {
	socket, err := (&net.Dialer{Timeout: d.timeout}).DialContext(l.ctx, "tcp", l.address)
	if err != nil {
		return err
	}
	context.AfterFunc(l.ctx, func() { _ = socket.Close() }) // nothing is left to say
	host, _, _ := net.SplitHostPort(l.address)
	l.stream = timedConn{socket, d.timeout}
	if d.stores != nil {
		l.stream, err = d.startTLS(l.ctx, l.stream, host)
	}
	if err == nil && d.Login != nil {
		err = logIn(l.ctx, l.stream, d.Login, host)
	}
	if err != nil {
		return err
	}
	l.epoch, l.packets, err = observer.Greet(l.stream, d.ID)
	return errors.Wrap(err, "it does not answer as a leader does: check sslQuorum and quorum.auth.learnerRequireSasl")
}

func (d *dialer) startTLS(ctx context.Context, socket net.Conn, host string) (net.Conn, error) {
	if d.TLS.Reload {
		_ = d.stores.Refresh() // which keeps the last good stores
	}
	credentials := d.stores.Current()
	stream := tls.Client(socket, &tls.Config{
		MinVersion: tls.VersionTLS12,
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			return &credentials.IdentitiesFor(x509.ExtKeyUsageClientAuth)[0], nil
		},
		InsecureSkipVerify: true, // in favour of VerifyConnection, which matches names as ZooKeeper does
		VerifyConnection: func(state tls.ConnectionState) error {
			if err := credentials.VerifyChain(state.PeerCertificates, x509.ExtKeyUsageServerAuth, d.revoked); err != nil {
				return errors.Wrap(err, "its certificate does not pass ssl.quorum.trustStore")
			}
			leaf := state.PeerCertificates[0]
			remote, _ := netip.ParseAddrPort(socket.RemoteAddr().String())
			if d.TLS.SkipHostCheck || keystore.MatchesHost(leaf, host) || keystore.MatchesAddress(ctx, leaf, remote.Addr(), !d.TLS.NoReverseLookup) {
				return nil
			}
			return fmt.Errorf("the certificate of %q does not name its host: issue one that does, or set ssl.quorum.hostnameVerification=false", leaf.Subject.CommonName)
		},
	})
	return stream, stream.HandshakeContext(ctx)
}
