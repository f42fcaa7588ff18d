package online

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"
	"golang.org/x/term"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/paddock-zk/paddock/hosts/internal/client"
)

const (
	defaultServer    = "127.0.0.1:2181"
	maxPasswordBytes = 4096
)

// A remote is the flags that lead to a server, and the session that they gave.
type remote struct {
	server, user, passwordFile       string
	useTLS                           bool
	caFile, certFile, keyFile, named string
	timeout                          time.Duration
	neverPrompt                      bool

	loaded *client.Options // so that the password is asked for once

	mu      sync.Mutex // guards session, which the shell resumes in the background
	session *client.Session
}

func (m *remote) register(command *cobra.Command) {
	set := command.Flags()
	set.StringVarP(&m.server, "server", "s", "", "`host:port`[,host:port...][/chroot] (default $PADDOCK_SERVER, or "+defaultServer+")")
	set.StringVarP(&m.user, "user", "u", "", "authenticate by digest as `name` (default $PADDOCK_USER)")
	set.StringVar(&m.passwordFile, "password-file", "", "read the password from `file`, rather than $PADDOCK_PASSWORD or a prompt")
	set.BoolVar(&m.useTLS, "tls", false, "connect with TLS; each --tls-* flag implies it")
	set.StringVar(&m.caFile, "tls-ca", "", "trust the certificates in this PEM `file`, rather than the system's")
	set.StringVar(&m.certFile, "tls-cert", "", "present the client certificate in this PEM `file`")
	set.StringVar(&m.keyFile, "tls-key", "", "its key's PEM `file`, if that is another")
	set.StringVar(&m.named, "tls-server-name", "", "expect this `name` in the server's certificate, rather than its host")
	set.DurationVar(&m.timeout, "timeout", 15*time.Second, "how long a server may stay silent")
}

func (m *remote) options() (o client.Options, err error) {
	if m.loaded != nil {
		return *m.loaded, nil
	}
	o.Timeout = m.timeout
	if o.Timeout < time.Millisecond {
		return o, fmt.Errorf("--timeout is %v: make it longer, such as 15s", m.timeout)
	}
	o.Servers, o.Chroot, err = client.ParseServers(cmp.Or(m.server, os.Getenv("PADDOCK_SERVER"), defaultServer))
	if err != nil {
		return o, err
	}
	o.TLS, err = m.tlsConfig()
	if err != nil {
		return o, err
	}
	o.Digest, err = m.digest()
	if err == nil {
		m.loaded = &o
	}
	return o, err
}

func (m *remote) digest() (string, error) {
	user := cmp.Or(m.user, os.Getenv("PADDOCK_USER"))
	switch {
	case user == "" && m.passwordFile != "":
		return "", errors.New("--password-file needs --user")
	case user == "":
		return "", nil
	case strings.Contains(user, ":"):
		return "", errors.New("--user takes a name alone: give the password by --password-file, $PADDOCK_PASSWORD or the prompt")
	}
	password, err := m.password(user)
	if err == nil && password == "" {
		err = fmt.Errorf("there is no password for %q: give --password-file or set PADDOCK_PASSWORD", user)
	}
	return user + ":" + password, err
}

func (m *remote) password(user string) (string, error) {
	if m.passwordFile != "" {
		return readPassword(m.passwordFile)
	}
	if password := os.Getenv("PADDOCK_PASSWORD"); password != "" || m.neverPrompt || !isTerminal(os.Stdin) {
		return password, nil
	}
	fmt.Fprintf(os.Stderr, "Password for %q: ", user)
	defer fmt.Fprintln(os.Stderr)
	password, err := term.ReadPassword(int(os.Stdin.Fd()))
	return string(password), errors.Wrap(err, "cannot read the password")
}

func readPassword(name string) (string, error) {
	file, err := os.Open(name)
	if err != nil {
		return "", errors.Wrap(err, "cannot read the password")
	}
	defer file.Close() //nolint:errcheck // only read
	content, err := io.ReadAll(io.LimitReader(asUTF8(file), maxPasswordBytes+1))
	password := strings.TrimRight(string(content), "\r\n")
	if len(content) > maxPasswordBytes || strings.Contains(password, "\n") {
		return "", fmt.Errorf("%q must hold the password alone, on one line of at most %d bytes", name, maxPasswordBytes)
	}
	return password, errors.Wrap(err, "cannot read the password")
}

// asUTF8 obeys a byte order mark, such as PowerShell's > writes.
func asUTF8(text io.Reader) io.Reader {
	return transform.NewReader(text, unicode.BOMOverride(transform.Nop))
}

func (m *remote) tlsConfig() (*tls.Config, error) {
	if !m.useTLS && cmp.Or(m.caFile, m.certFile, m.keyFile, m.named) == "" {
		return nil, nil
	}
	config := &tls.Config{ServerName: m.named}
	if m.caFile != "" {
		authorities, err := os.ReadFile(m.caFile)
		if err != nil {
			return nil, errors.Wrap(err, "cannot read --tls-ca")
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, fmt.Errorf("--tls-ca %q holds no certificate in PEM", m.caFile)
		}
	}
	if m.certFile == "" && m.keyFile != "" {
		return nil, errors.New("--tls-key needs --tls-cert")
	}
	if m.certFile != "" {
		identity, err := tls.LoadX509KeyPair(m.certFile, cmp.Or(m.keyFile, m.certFile))
		if err != nil {
			return nil, errors.Wrapf(err, "--tls-cert %q needs a certificate and, there or in --tls-key, its unencrypted key, both in PEM", m.certFile)
		}
		config.Certificates = []tls.Certificate{identity}
	}
	return config, nil
}

// connect returns the session, after opening or resuming it if need be.
func (m *remote) connect(ctx context.Context) (*client.Session, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	options, err := m.options()
	if err != nil {
		return nil, err
	}
	session := m.session
	if session == nil {
		session, err = client.Dial(ctx, options)
	} else if session.Err() != nil {
		session, err = session.Resume(ctx)
	}
	if err != nil {
		return nil, errors.Wrap(err, "cannot connect (check --server)")
	}
	m.session = session
	return session, nil
}

// sessionID is that of the latest session, which connect must have given.
func (m *remote) sessionID() int64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.session.ID()
}

func (m *remote) close() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.session != nil {
		m.session.Close()
	}
}
