// Package admin serves a server's HTTP side: ZooKeeper's admin commands, Prometheus
// metrics, and the liveness and readiness probes.
//
// No answer holds a secret or node data, except the snapshot command's. That one,
// restore and trace need every permission on the root.
package admin

import (
	"cmp"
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
	servers                []*http.Server
	serving                sync.WaitGroup
	snapshots, restores    rateLimiter
}

// Start listens and serves. Until Attach the server is live and not ready, so a long restore fails no probe of liveness.
func Start(options Options) (*Server, error) {
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	s := &Server{options: options}
	probes := map[string]http.Handler{"/metrics": s.metricsHandler(), "/live": http.HandlerFunc(s.live), "/ready": http.HandlerFunc(s.ready)}
	var err error
	s.metricsAddr, err = s.serve(options.MetricsListen, probes, http.NotFound)
	if err != nil {
		return nil, errors.Wrap(err, "cannot listen for metrics: stop the program that uses the address, or change metricsProvider.httpPort")
	}
	s.adminAddr, err = s.serve(options.AdminListen, probes, s.routeCommand)
	if err != nil && options.AdminPinned {
		s.Close()
		return nil, errors.Wrap(err, "cannot listen for the admin server: stop the program that uses the address, change admin.serverPort, or set admin.enableServer=false")
	} else if err != nil {
		options.Logger.Warn("running without the admin server; set admin.serverPort to a free port, or admin.enableServer=false", "error", err)
	}
	return s, nil
}

func (s *Server) serve(address string, probes map[string]http.Handler, rest http.HandlerFunc) (bound string, err error) {
	if address == "" {
		return "", nil
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return "", err
	}
	host, _, _ := net.SplitHostPort(address) // Listen has accepted it
	guard := guard{name: host, isLoopback: listener.Addr().(*net.TCPAddr).IP.IsLoopback()}
	idle := s.options.IdleTimeout
	server := &http.Server{
		Handler: guard.protect(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			cmp.Or[http.Handler](probes[strings.TrimSuffix(r.URL.Path, "/")], rest).ServeHTTP(w, r)
		})),
		ReadTimeout: idle, WriteTimeout: idle, IdleTimeout: idle, MaxHeaderBytes: maxHeaderBytes,
		ErrorLog: slog.NewLogLogger(s.options.Logger.Handler(), slog.LevelWarn),
	}
	s.servers = append(s.servers, server)
	s.serving.Go(func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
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

// Close ends all requests, and frees the ports.
func (s *Server) Close() {
	for _, server := range s.servers {
		_ = server.Close() // it has nothing to lose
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
