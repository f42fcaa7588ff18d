package server

import (
	"cmp"
	"net"
	"time"

	"github.com/pkg/errors"

	"github.com/paddock-zk/paddock/core"
)

const anyLoopbackPort = "127.0.0.1:0"

// listen binds the ports, and records them in the settings.
func (s *Server) listen(options *Options) error {
	plain, settings := options.Listener, &options.Settings
	if plain == nil && (options.TLS == nil || !options.TLS.Only) {
		var err error
		plain, err = net.Listen("tcp", cmp.Or(options.Listen, anyLoopbackPort))
		if err != nil {
			return errors.Wrap(err, "cannot listen for clients: stop the program that uses the address, or choose another")
		}
	}
	settings.ClientPort = 0
	if plain != nil {
		s.listeners, settings.ClientPort = append(s.listeners, plain), int(addrPortOf(plain.Addr()).Port())
	}
	if options.TLS == nil {
		return nil
	}
	err := s.listenSecurely(options.TLS, settings)
	if err != nil {
		s.closeListeners()
	}
	return err
}

func (s *Server) listenSecurely(options *TLS, settings *core.Settings) error {
	config, expiry, err := options.Config(s.logger)
	if err != nil {
		return errors.WithMessage(err, "TLS for clients")
	}
	s.tls = clientTLS{config, time.Duration(settings.HandshakeTimeoutMs) * time.Millisecond, options.PortUnification}
	s.expiries = s.expiries.With("client", expiry)
	settings.Security.X509 = true
	if options.PortUnification && options.Listen == "" && len(s.listeners) > 0 {
		return nil
	}
	listener, err := net.Listen("tcp", cmp.Or(options.Listen, anyLoopbackPort))
	if err != nil {
		return errors.Wrap(err, "cannot listen on secureClientPort: stop the program that uses the address, or choose another")
	}
	s.listeners = append(s.listeners, &secureListener{listener, config})
	settings.Security.SecureClientPort = int(addrPortOf(listener.Addr()).Port())
	s.logger.Info("listening for TLS clients", "secureAddress", s.SecureAddr())
	return nil
}

func (s *Server) closeListeners() {
	for _, listener := range s.listeners {
		_ = listener.Close() // which ends accept
	}
}

// Addr returns the host:port on which the server listens: the plain one, unless there is only the secure one.
func (s *Server) Addr() string { return s.listeners[0].Addr().String() }

// SecureAddr returns the host:port on which the server speaks TLS, or "" if it does not.
func (s *Server) SecureAddr() string {
	if secure, ok := s.listeners[len(s.listeners)-1].(*secureListener); ok {
		return secure.Addr().String()
	}
	if s.tls.portUnification {
		return s.Addr()
	}
	return ""
}
