package server

import (
	"cmp"
	"net"
	"time"

	"github.com/pkg/errors"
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
	secure, err := listenSecurely(*options.TLS, time.Duration(settings.HandshakeTimeoutMs)*time.Millisecond, s.logger)
	if err != nil {
		s.closeListeners()
		return err
	}
	s.listeners = append(s.listeners, secure)
	settings.Security.X509, settings.Security.SecureClientPort = true, int(addrPortOf(secure.Addr()).Port())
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
	return ""
}
