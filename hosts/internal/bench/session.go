package bench

import (
	"context"
	"time"

	"github.com/pkg/errors"

	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/hosts/internal/client"
)

const (
	// frameOverhead bounds all in a request or a reply that is not the node's value.
	frameOverhead = 256
	// maxBatchBytes bounds a read or a write, unless one frame is larger.
	maxBatchBytes = 256 << 10
)

var programStart = time.Now()

// clock reads only the monotonic clock, which is cheaper than time.Now.
func clock() time.Duration { return time.Since(programStart) }

// A session is one connection to the server. It runs one workload at a time.
type session struct {
	conn     *client.Conn
	options  Options
	maxFrame int
	broken   bool   // the connection is closed; otherwise no reply is due between runs
	sent     uint64 // requests so far, which number the xids
}

func dial(ctx context.Context, o Options, server string) (*session, error) {
	maxFrame := o.ValueSize + frameOverhead
	if o.Workload == "multi" {
		maxFrame *= multiSteps
	}
	bufferBytes := max(min(o.Depth, maxBatchBytes/maxFrame), 1) * maxFrame
	conn, err := client.Options{TLS: o.TLS, Timeout: o.Timeout, MaxFrame: maxFrame, BufferBytes: bufferBytes}.Open(ctx, server)
	if err != nil {
		return nil, errors.Wrapf(err, "%q gave no session (check --server, that it is a ZooKeeper server, whether it needs --tls, "+
			"and that its maxClientCnxns allows %d connections)", server, o.Connections)
	}
	return &session{conn: conn, options: o, maxFrame: maxFrame}, nil
}

// explain names the server in an error of the connection.
func (s *session) explain(err error) error {
	if err == nil {
		return nil
	}
	return errors.Wrapf(err, "lost the connection to %s", s.conn.Server())
}

func (s *session) abandon() {
	s.broken = true
	s.conn.Close()
}

func (s *session) close() {
	if !s.broken {
		_ = s.do(context.Background(), nil, step{op: wire.OpCloseSession}) // failing that, the session expires
		s.abandon()
	}
}
