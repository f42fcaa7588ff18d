package online

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/paddock-zk/paddock/hosts/internal/client"
)

const defaultServer = "127.0.0.1:2181"

// A remote is the flags that lead to a server, and the session that they gave.
type remote struct {
	server  string
	login   loginFlags
	tls     TLSFlags
	timeout time.Duration

	loaded *client.Options // so that the password is asked for once

	mu      sync.Mutex // guards session, which the shell resumes in the background
	session *client.Session
}

func (m *remote) register(command *cobra.Command) {
	set := command.Flags()
	set.StringVarP(&m.server, "server", "s", "", "`host:port`[,host:port...][/chroot] (default $PADDOCK_SERVER, or "+defaultServer+")")
	m.login.register(set)
	m.tls.Register(set)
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
	o.TLS, err = m.tls.Config()
	if err != nil {
		return o, err
	}
	err = m.login.apply(&o)
	if err == nil {
		m.loaded = &o
	}
	return o, err
}

// asUTF8 obeys a byte order mark, such as PowerShell's > writes.
func asUTF8(text io.Reader) io.Reader {
	return transform.NewReader(text, unicode.BOMOverride(transform.Nop))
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
