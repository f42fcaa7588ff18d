// Package client is the ZooKeeper client behind the command line and the load generator.
//
// A Conn is the connection, its handshake and its frames. The load generator drives one
// directly. A Session adds pings, watches, a chroot and decoded replies. Nothing is ever sent
// twice: once the connection is lost every request fails, and the caller decides whether to Resume.
package client

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/pkg/errors"

	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/core/zpath"
)

const (
	defaultPort   = "2181"
	maxWordAnswer = 256 << 20 // dump lists every ephemeral node
)

// Options say how to reach the servers.
type Options struct {
	Servers []string // each a host:port, tried in order
	Chroot  string   // empty, or the path that stands for the root
	// Digest is user:password, or empty.
	Digest string
	// SASL, unless nil, begins a login to a host. Each connection calls it.
	SASL func(ctx context.Context, host string) (Login, error)
	TLS  *tls.Config // nil for none
	// Timeout is how long a server may stay silent.
	Timeout time.Duration
	// MaxFrame bounds a reply, and BufferBytes is the size of a read. Zero gives a default.
	MaxFrame, BufferBytes int
}

// ParseServers reads a connect string: HOST[:PORT][,HOST[:PORT]...][/CHROOT].
func ParseServers(text string) (servers []string, chroot string, err error) {
	hosts, rest, _ := strings.Cut(text, "/")
	if rest != "" {
		chroot = strings.TrimSuffix("/"+rest, "/")
		if len(chroot) < 2 || !zpath.Valid([]byte(chroot)) {
			return nil, "", errors.Errorf("%q is not a connect string: write HOST:PORT, or HOST:PORT/CHROOT", text)
		}
	}
	for server := range strings.SplitSeq(hosts, ",") {
		server = strings.TrimSpace(server)
		if !strings.Contains(server, ":") || strings.HasSuffix(server, "]") {
			server += ":" + defaultPort
		}
		host, port, _ := net.SplitHostPort(server)
		if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 || host == "" {
			return nil, "", errors.Errorf("%q is not a connect string: write HOST:PORT, with commas between several and brackets around an IPv6 address", text)
		}
		servers = append(servers, server)
	}
	return servers, chroot, nil
}

// Dial opens a session on the first server that gives one.
func Dial(ctx context.Context, o Options) (*Session, error) {
	return dialAny(ctx, o, newSessionRequest())
}

// Resume continues a lost session on a new connection. If it has expired, the result has another ID.
func (s *Session) Resume(ctx context.Context) (*Session, error) {
	resumed, err := dialAny(ctx, s.conn.options, s.conn.session)
	if errors.Is(err, errExpired) {
		return Dial(ctx, s.conn.options)
	}
	return resumed, err
}

func dialAny(ctx context.Context, o Options, earlier wire.ConnectResponse) (*Session, error) {
	var failures []string
	for _, server := range o.Servers {
		s, err := dialOne(ctx, o, server, earlier)
		if err == nil || (earlier.SessionID != 0 && errors.Is(err, errExpired)) {
			return s, err
		}
		failures = append(failures, server+": "+err.Error())
	}
	return nil, errors.New(strings.Join(failures, "; "))
}

func (o Options) connect(ctx context.Context, server string) (net.Conn, error) {
	dialer := &net.Dialer{Timeout: o.Timeout}
	if o.TLS == nil {
		return dialer.DialContext(ctx, "tcp", server)
	}
	conn, err := (&tls.Dialer{NetDialer: dialer, Config: o.TLS}).DialContext(ctx, "tcp", server)
	if errors.Is(err, io.EOF) {
		return nil, errors.New("the server closed the connection during the TLS handshake: name its secure port, or leave out the --tls flags")
	}
	return conn, errors.Wrap(err, "with TLS")
}

func dialOne(ctx context.Context, o Options, server string, earlier wire.ConnectResponse) (*Session, error) {
	conn, err := o.resume(ctx, server, earlier)
	if err != nil {
		return nil, err
	}
	s := newSession(conn)
	defer context.AfterFunc(ctx, func() { s.fail(ctx.Err()) })()
	go s.receive()
	if err := s.logIn(ctx); err != nil {
		s.fail(err)
		return nil, errors.Wrap(err, "SASL")
	}
	go s.ping()
	if err := s.authenticateAndSync(ctx); err != nil {
		s.fail(err)
		return nil, err
	}
	return s, nil
}

// authenticateAndSync has a follower catch up so that one command sees what the last one wrote.
func (s *Session) authenticateAndSync(ctx context.Context) error {
	if s.conn.options.Digest != "" {
		auth := wire.Auth{Scheme: "digest", Credentials: []byte(s.conn.options.Digest)}
		if reply := s.send(wire.OpAuth, "", auth.Append(nil)).wait(ctx); reply.Err != nil {
			return errors.Wrap(reply.Err, "digest authentication failed")
		}
	}
	return s.Do(ctx, wire.Request{Op: wire.OpSync}, zpath.Root).Err
}

// Ask sends a four-letter word. It also returns the IP address and port that answered.
func (o Options) Ask(ctx context.Context, server, word string) (answer, reached string, err error) {
	conn, err := o.connect(ctx, server)
	if err != nil {
		return "", "", err
	}
	defer conn.Close()                              //nolint:errcheck // the answer is read by then
	_ = conn.SetDeadline(time.Now().Add(o.Timeout)) // fails only once closed
	var text []byte
	_, err = io.WriteString(conn, word)
	if err == nil {
		text, err = io.ReadAll(io.LimitReader(conn, maxWordAnswer))
	}
	return string(text), conn.RemoteAddr().String(), o.explain(err)
}

func (o Options) explain(err error) error {
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return errors.Errorf("silent for %v; if it is only slow, raise --timeout", o.Timeout)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("closed by the server")
	}
	return err
}
