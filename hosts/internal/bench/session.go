package bench

import (
	"context"
	"encoding/binary"
	"net"
	"os"
	"time"

	"github.com/pkg/errors"

	"github.com/paddock-zk/paddock/core/wire"
)

const (
	sessionTimeoutMs = 30_000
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
	conn     net.Conn
	options  Options
	maxFrame int
	broken   bool // the connection is closed; otherwise no reply is due between runs

	sent    uint64        // requests so far, which number the xids
	renewAt time.Duration // when to move the connection's deadline

	buffer []byte
	unread []byte // the part of buffer that is received and not yet parsed
}

func dial(ctx context.Context, o Options) (*session, error) {
	dialer := net.Dialer{Timeout: o.Timeout}
	conn, err := dialer.DialContext(ctx, "tcp", o.Server)
	if err != nil {
		return nil, errors.Wrapf(err, "no server at %q (start one, or set --server)", o.Server)
	}
	s := &session{conn: conn, options: o, maxFrame: o.ValueSize + frameOverhead}
	if o.Workload == "multi" {
		s.maxFrame *= multiSteps
	}
	s.buffer = make([]byte, max(min(o.Depth, maxBatchBytes/s.maxFrame), 1)*s.maxFrame)
	if err := s.handshake(); err != nil {
		s.abandon()
		return nil, errors.Wrapf(err, "%q gave no session (check that it is a ZooKeeper server without TLS, "+
			"and that its maxClientCnxns allows %d connections)", o.Server, o.Connections)
	}
	return s, nil
}

func (s *session) handshake() error {
	if err := s.extendDeadline(clock()); err != nil {
		return err
	}
	request := wire.ConnectRequest{TimeoutMs: sessionTimeoutMs, Password: make([]byte, wire.PasswordSize), HasReadOnly: true}
	out, mark := wire.BeginFrame(nil)
	if _, err := s.conn.Write(wire.EndFrame(request.Append(out), mark)); err != nil {
		return s.explain(err)
	}
	var frame []byte
	for frame == nil {
		err := s.receive()
		if err == nil {
			frame, err = s.nextFrame()
		}
		if err != nil {
			return err
		}
	}
	d := wire.NewDecoder(frame)
	if response := d.ConnectResponse(); d.Failed() || response.TimeoutMs <= 0 {
		return errors.New("the server refused the handshake")
	}
	return nil
}

// extendDeadline gives the server at least Timeout from now. It seldom has to touch the timer.
func (s *session) extendDeadline(now time.Duration) error {
	if now < s.renewAt {
		return nil
	}
	s.renewAt = now + s.options.Timeout/8
	return s.conn.SetDeadline(programStart.Add(s.renewAt + s.options.Timeout))
}

// receive makes one read call.
func (s *session) receive() error {
	kept := len(s.unread)
	if kept > 0 && &s.unread[0] != &s.buffer[0] {
		copy(s.buffer, s.unread)
	}
	n, err := s.conn.Read(s.buffer[kept:])
	s.unread = s.buffer[:kept+n]
	return s.explain(err)
}

// nextFrame returns nil until a whole frame has been received.
func (s *session) nextFrame() ([]byte, error) {
	if len(s.unread) < 4 {
		return nil, nil
	}
	length := binary.BigEndian.Uint32(s.unread)
	if length > uint32(s.maxFrame-4) {
		return nil, errors.Errorf("the server announced %d bytes, more than any reply should have", length)
	}
	end := 4 + int(length)
	if len(s.unread) < end {
		return nil, nil
	}
	frame := s.unread[4:end]
	s.unread = s.unread[end:]
	return frame, nil
}

func (s *session) explain(err error) error {
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return errors.Errorf("the server has been silent for %v (if it is only slow, raise --timeout)", s.options.Timeout)
	}
	return errors.Wrap(err, "the server dropped the connection")
}

func (s *session) abandon() {
	s.broken = true
	_ = s.conn.Close() // nothing that was sent matters any more
}

func (s *session) close() {
	if !s.broken {
		_ = s.do(context.Background(), nil, step{op: wire.OpCloseSession}) // failing that, the session expires
		s.abandon()
	}
}
