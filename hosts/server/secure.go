package server

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"time"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/hosts/internal/keystore"
	"github.com/paddock-zk/paddock/hosts/internal/nonblock"
	"github.com/paddock-zk/paddock/hosts/internal/unified"
)

// clientTLS is how a Server's ports speak TLS.
type clientTLS struct {
	config          *tls.Config
	timeout         time.Duration // of a handshake
	portUnification bool
}

// A secureListener accepts connections whose handshake is still to come.
type secureListener struct {
	net.Listener
	config *tls.Config
}

func (l *secureListener) Accept() (net.Conn, error) {
	socket, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &secureSocket{tls.Server(socket, l.config)}, nil
}

type secureSocket struct{ *tls.Conn }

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
func (s *secureSocket) handshake(timeout time.Duration) (subject string, shown bool, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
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

// isSecure is called under c.mu, or by the connection's reader.
func (c *conn) isSecure() bool {
	_, isSecure := c.socket.(*secureSocket)
	return isSecure
}

// handshakeTLS does the TLS handshake, if the socket has one, and reports whether the connection may be read.
// The engine knows of the connection by now, so its limits count those that stall here.
func (c *conn) handshakeTLS() bool {
	if c.server.tls.portUnification && !c.isSecure() && !c.detectTLS() {
		return false
	}
	if !c.isSecure() {
		return true
	}
	c.server.handshakes.running.Add(1)
	subject, shown, err := c.socket.(*secureSocket).handshake(c.server.tls.timeout)
	c.server.handshakes.running.Add(-1)
	switch {
	case errors.Is(err, io.EOF) || errors.Is(err, net.ErrClosed): // a probe of the port, or the engine has given its reason
	case err != nil:
		c.server.handshakes.failed.Add(1)
		c.server.logger.Warn("closing a connection: the TLS handshake failed", "client", c.socket.RemoteAddr().String(), "error", err.Error())
	case shown:
		c.server.Drive(func(core.Time) { c.server.engine.Certify(c.id, subject) })
	}
	return err == nil
}

// detectTLS replaces the socket once the client's first byte has come. Nothing has been written
// by then, so holding both locks keeps out all that use it.
func (c *conn) detectTLS() (ok bool) {
	socket, isTLS, err := unified.Detect(c.socket)
	if err != nil {
		return false
	}
	c.server.Drive(func(core.Time) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.socket, ok = socket, true
		if isTLS {
			c.socket = &secureSocket{tls.Server(socket, c.server.tls.config)}
			c.tryWrite = nonblock.Writer(c.socket)
		}
	})
	return ok
}

// underlying returns the socket beneath TLS and port unification.
func underlying(socket net.Conn) net.Conn {
	if wrapper, ok := socket.(interface{ NetConn() net.Conn }); ok {
		return underlying(wrapper.NetConn())
	}
	return socket
}
