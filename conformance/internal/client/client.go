// Package client carries proto's frames over TCP. It does only what it is
// told: it never pings, retries or reconnects.
package client

import (
	"bufio"
	"encoding/binary"
	"io"
	"net"
	"syscall"
	"time"

	"github.com/pkg/errors"

	"github.com/paddock-zk/paddock/conformance/internal/proto"
	"github.com/paddock-zk/paddock/core/wire"
)

const (
	// Patience bounds each wait. It only turns a hang into a failure, so it suits the slowest machine.
	Patience = time.Minute

	maxFrameBytes = 64 << 20
)

// ErrClosed means that the server closed the connection between two frames.
var ErrClosed = errors.New("the server closed the connection")

// Conn is one connection. It is not safe for concurrent use.
type Conn struct {
	// Session is the server's answer to the handshake.
	Session wire.ConnectResponse
	// Events collects the notifications that Do and Must pass over.
	Events []proto.Reply
	// OthersWrite lets AwaitClose pass over notifications: another client's write can fire a watch up to the last moment.
	OthersWrite bool

	socket *net.TCPConn
	reader *bufio.Reader
	stream proto.Stream
}

// Dial connects and sends nothing.
func Dial(addr string) (*Conn, error) {
	socket, err := net.DialTimeout("tcp", addr, Patience)
	if err != nil {
		return nil, errors.WithStack(err)
	}
	return &Conn{socket: socket.(*net.TCPConn), reader: bufio.NewReader(socket)}, nil
}

// NewSession returns the handshake for a session that outlasts a test, if the server allows one.
func NewSession() wire.ConnectRequest {
	return wire.ConnectRequest{TimeoutMs: 3_600_000, Password: make([]byte, wire.PasswordSize), HasReadOnly: true}
}

// Resume returns the handshake that takes up an earlier session.
func Resume(session wire.ConnectResponse) wire.ConnectRequest {
	return wire.ConnectRequest{
		TimeoutMs: session.TimeoutMs, SessionID: session.SessionID, Password: session.Password, HasReadOnly: true,
	}
}

// Connect dials and shakes hands. A refused session is not an error: its Session.TimeoutMs is zero.
func Connect(addr string, request wire.ConnectRequest) (*Conn, error) {
	c, err := Dial(addr)
	if err != nil {
		return nil, err
	}
	if err := c.Handshake(request); err != nil {
		c.Close()
		return nil, errors.Wrap(err, "handshake")
	}
	return c, nil
}

// Handshake is the second half of Connect.
func (c *Conn) Handshake(request wire.ConnectRequest) error {
	if err := c.Write(proto.AppendHandshake(nil, request)); err != nil {
		return err
	}
	body, err := c.ReadFrame()
	if err != nil {
		return err
	}
	c.Session, err = proto.DecodeHandshake(body)
	return err
}

// Close drops the connection and leaves the session open.
func (c *Conn) Close() {
	_ = c.socket.Close() // nothing is buffered, and closing twice is allowed
}

// Write sends bytes as they are.
func (c *Conn) Write(raw []byte) error {
	if err := c.socket.SetWriteDeadline(time.Now().Add(Patience)); err != nil {
		return errors.WithStack(err)
	}
	_, err := c.socket.Write(raw)
	return asClosed(err)
}

// ReadFrame returns the body of the next frame.
func (c *Conn) ReadFrame() ([]byte, error) {
	if err := c.socket.SetReadDeadline(time.Now().Add(Patience)); err != nil {
		return nil, errors.WithStack(err)
	}
	var length uint32
	if err := binary.Read(c.reader, binary.BigEndian, &length); err != nil {
		return nil, asClosed(err)
	}
	if length > maxFrameBytes {
		return nil, errors.Errorf("a frame claims to hold %d bytes", length)
	}
	body := make([]byte, length)
	_, err := io.ReadFull(c.reader, body)
	return body, errors.Wrap(err, "in the middle of a frame")
}

// asClosed also counts a reset, which is how a close looks when the server left input unread.
func asClosed(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE) {
		return ErrClosed
	}
	return errors.WithStack(err)
}

// Send sends the requests in one write and does not wait.
func (c *Conn) Send(requests ...proto.Request) error {
	var frames []byte
	for _, request := range requests {
		frames = c.stream.Append(frames, request)
	}
	return c.Write(frames)
}

// Receive returns the next reply or event.
func (c *Conn) Receive() (proto.Reply, error) {
	body, err := c.ReadFrame()
	if err != nil {
		return proto.Reply{}, err
	}
	return c.stream.Decode(body)
}

// Exchange sends the requests together, and returns all replies and events, as
// they arrived, up to the last reply. With an error it returns those before it.
func (c *Conn) Exchange(requests ...proto.Request) ([]proto.Reply, error) {
	if err := c.Send(requests...); err != nil {
		return nil, err
	}
	var frames []proto.Reply
	for c.stream.Pending() > 0 {
		frame, err := c.Receive()
		if err != nil {
			return frames, err
		}
		frames = append(frames, frame)
	}
	return frames, nil
}

// Do is Exchange with the events moved to c.Events.
func (c *Conn) Do(requests ...proto.Request) ([]proto.Reply, error) {
	frames, err := c.Exchange(requests...)
	var replies []proto.Reply
	for _, frame := range frames {
		if frame.IsEvent() {
			c.Events = append(c.Events, frame)
		} else {
			replies = append(replies, frame)
		}
	}
	return replies, err
}

// AwaitClose waits for the server to close the connection, and fails if a frame comes first.
func (c *Conn) AwaitClose() error {
	defer c.Close()
	for {
		body, err := c.ReadFrame()
		if errors.Is(err, ErrClosed) {
			return nil
		}
		if err != nil {
			return errors.Wrap(err, "waiting for a close")
		}
		if frame, err := c.stream.Decode(body); err != nil || !frame.IsEvent() || !c.OthersWrite {
			return errors.Errorf("got the frame %.200x instead of a close", body)
		}
	}
}

// HangUp ends the connection and returns once the server has noticed. The session stays open.
func (c *Conn) HangUp() error {
	if err := c.socket.CloseWrite(); err != nil {
		return errors.WithStack(err)
	}
	return c.AwaitClose()
}

// FourLetterWord sends a word, and whatever follows it in the string, and returns the whole answer.
func FourLetterWord(addr, word string) (string, error) {
	return FourLetterWordWithin(Patience, addr, word)
}

// FourLetterWordWithin is FourLetterWord with another limit on the wait for the answer.
func FourLetterWordWithin(limit time.Duration, addr, word string) (string, error) {
	c, err := Dial(addr)
	if err != nil {
		return "", err
	}
	defer c.Close()
	if err := c.Write([]byte(word)); err != nil {
		return "", err
	}
	if err := c.socket.SetReadDeadline(time.Now().Add(limit)); err != nil {
		return "", errors.WithStack(err)
	}
	answer, err := io.ReadAll(c.reader)
	return string(answer), asClosed(err)
}
