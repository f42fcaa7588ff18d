// Package admin serves a server's HTTP side: ZooKeeper's admin commands, Prometheus
// metrics, and the liveness and readiness probes.
//
// No answer holds a secret or node data, except the snapshot command's. That one,
// restore and trace need every permission on the root.
package admin

import (
	"cmp"
	"crypto/tls"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/pkg/errors"

	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/snapshot"
	"github.com/paddock-zk/paddock/core/store"
	"github.com/paddock-zk/paddock/hosts/internal/config"
	"github.com/paddock-zk/paddock/hosts/internal/kerberos"
	"github.com/paddock-zk/paddock/hosts/internal/unified"
	"github.com/paddock-zk/paddock/hosts/server"
)

const maxHeaderBytes = 64 << 10 // which holds the 48,000 bytes that Windows allows a Kerberos token

// A Node is what is watched: a *server.Server or a *replica.Replica.
type Node interface {
	Report(monitor.Parts) *monitor.Report
	Control(monitor.Command) monitor.Result
	Dir() store.Dir
	Done() <-chan struct{}
}

// Options configures a Server.
type Options struct {
	config.Monitoring
	// Format is that of the snapshot which a restore writes.
	Format snapshot.Format
	// Kerberos, unless nil, lets callers log in with a ticket.
	Kerberos *kerberos.Acceptor
	// Logger may be nil, for silence.
	Logger *slog.Logger
}

// A Server is the admin port and the metrics port, either of which may be off.
type Server struct {
	options                Options
	node                   atomic.Pointer[Node]
	adminAddr, metricsAddr string
	secureMetricsAddr      string
	expiries               server.Expiries
	servers                []*http.Server
	serving                sync.WaitGroup
	snapshots, restores    rateLimiter
}

// Start listens and serves. Until Attach the server is live and not ready, so a long restore fails no probe of liveness.
func Start(options Options) (*Server, error) {
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	s := &Server{options: options}
	probes := map[string]http.Handler{"/metrics": s.metricsHandler(), "/live": http.HandlerFunc(s.live), "/ready": http.HandlerFunc(s.ready)}
	secureAdmin, err := s.securer("admin", options.AdminTLS)
	if err != nil {
		return nil, errors.WithMessage(err, "HTTPS for the admin server")
	}
	if err := s.serveMetrics(probes); err != nil {
		s.Close()
		return nil, err
	}
	s.adminAddr, err = s.serve(options.AdminListen, secureAdmin, probes, s.routeCommand)
	if err != nil && options.AdminPinned {
		s.Close()
		return nil, errors.Wrap(err, "cannot listen for the admin server: stop the program that uses the address, change admin.serverPort, or set admin.enableServer=false")
	} else if err != nil {
		options.Logger.Warn("running without the admin server; set admin.serverPort to a free port, or admin.enableServer=false", "error", err)
	}
	return s, nil
}

func (s *Server) serveMetrics(probes map[string]http.Handler) error {
	t := s.options.MetricsTLS
	secure, err := s.securer("metrics", t)
	if err != nil {
		return errors.WithMessage(err, "HTTPS for metrics")
	}
	if t != nil && !t.PortUnification {
		s.secureMetricsAddr, err = s.serve(t.Listen, secure, probes, http.NotFound)
		secure = nil
	}
	if err == nil {
		s.metricsAddr, err = s.serve(s.options.MetricsListen, secure, probes, http.NotFound)
	}
	return errors.Wrap(err, "cannot listen for metrics: stop the program that uses the address, or change metricsProvider.httpPort or httpsPort")
}

// A securer adds TLS to a listener. Nil leaves it plain.
type securer func(net.Listener) net.Listener

func (s *Server) securer(port string, t *server.TLS) (securer, error) {
	if t == nil {
		return nil, nil
	}
	tlsConfig, expiry, err := t.Config(s.options.Logger)
	s.expiries = s.expiries.With(port, expiry)
	if t.PortUnification {
		return func(l net.Listener) net.Listener { return unified.NewListener(l, tlsConfig) }, err
	}
	return func(l net.Listener) net.Listener { return tls.NewListener(l, tlsConfig) }, err
}

func (s *Server) serve(address string, secure securer, probes map[string]http.Handler, rest http.HandlerFunc) (bound string, err error) {
	if address == "" {
		return "", nil
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return "", err
	}
	if secure != nil {
		listener = secure(listener)
	}
	host, _, _ := net.SplitHostPort(address) // Listen has accepted it
	guard := guard{name: host, isLoopback: listener.Addr().(*net.TCPAddr).IP.IsLoopback()}
	idle := s.options.IdleTimeout
	web := &http.Server{
		Handler: guard.protect(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			cmp.Or[http.Handler](probes[strings.TrimSuffix(r.URL.Path, "/")], rest).ServeHTTP(w, r)
		})),
		ReadTimeout: idle, WriteTimeout: idle, IdleTimeout: idle, MaxHeaderBytes: maxHeaderBytes,
		ErrorLog: slog.NewLogLogger(s.options.Logger.Handler(), slog.LevelWarn),
	}
	s.servers = append(s.servers, web)
	s.serving.Go(func() {
		if err := web.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			s.options.Logger.Error("an HTTP port has stopped serving", "address", address, "error", err)
		}
	})
	return listener.Addr().String(), nil
}

// Attach gives the server its node, once that has started.
func (s *Server) Attach(node Node) { s.node.Store(&node) }

// AdminAddr returns the host:port of the admin server, or "" if there is none.
func (s *Server) AdminAddr() string { return s.adminAddr }

// MetricsAddr returns the host:port that is for metrics alone, or "" if there is none.
func (s *Server) MetricsAddr() string { return s.metricsAddr }

// SecureMetricsAddr returns the host:port that is for metrics over HTTPS alone, or "" if there is none.
func (s *Server) SecureMetricsAddr() string { return s.secureMetricsAddr }

// Expiries returns those of the ports that serve HTTPS.
func (s *Server) Expiries() server.Expiries { return s.expiries }

// Close ends all requests, and frees the ports.
func (s *Server) Close() {
	for _, web := range s.servers {
		_ = web.Close() // it has nothing to lose
	}
	s.serving.Wait()
}

// report returns nil before the node has started, and after it has stopped.
func (s *Server) report(parts monitor.Parts) *monitor.Report {
	if node := s.node.Load(); node != nil {
		return (*node).Report(parts)
	}
	return nil
}
