// Package unified serves TLS and plain text on one port, which ZooKeeper calls port unification.
package unified

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"sync"
)

// handshakeRecord starts TLS. It starts no HTTP request or four-letter word, nor any ZooKeeper frame under 352 MiB.
const handshakeRecord = 0x16

// Detect waits for the client's first byte. The socket that it returns gives that byte again.
func Detect(socket net.Conn) (replay net.Conn, isTLS bool, err error) {
	first := make([]byte, 1)
	if _, err := io.ReadFull(socket, first); err != nil {
		return nil, false, err
	}
	return &replayConn{socket, first}, first[0] == handshakeRecord, nil
}

type replayConn struct {
	net.Conn
	unread []byte
}

func (c *replayConn) Read(into []byte) (int, error) {
	if len(c.unread) == 0 {
		return c.Conn.Read(into)
	}
	n := copy(into, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}

// NetConn returns the socket underneath, as tls.Conn's does.
func (c *replayConn) NetConn() net.Conn { return c.Conn }

func (c *replayConn) CloseWrite() error {
	if half, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return errors.ErrUnsupported
}

// NewListener is for a protocol in which the client speaks first. A silent client holds up only its own connection.
func NewListener(inner net.Listener, config *tls.Config) net.Listener {
	return &listener{inner, config}
}

type listener struct {
	net.Listener
	config *tls.Config
}

func (l *listener) Accept() (net.Conn, error) {
	socket, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &lazyConn{socket, sync.OnceValues(func() (net.Conn, error) {
		stream, isTLS, err := Detect(socket)
		if isTLS {
			stream = tls.Server(stream, l.config)
		}
		return stream, err
	})}, nil
}

type lazyConn struct {
	net.Conn
	stream func() (net.Conn, error)
}

func (c *lazyConn) Read(into []byte) (int, error) {
	stream, err := c.stream()
	if err != nil {
		return 0, err
	}
	return stream.Read(into)
}

func (c *lazyConn) Write(data []byte) (int, error) {
	stream, err := c.stream()
	if err != nil {
		return 0, err
	}
	return stream.Write(data)
}
