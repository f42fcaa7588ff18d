package script

import (
	"errors"
	"fmt"
	"slices"

	"github.com/paddock-zk/paddock/conformance/internal/client"
	"github.com/paddock-zk/paddock/conformance/internal/proto"
	"github.com/paddock-zk/paddock/core/wire"
)

// A conn is a connection: a *client.Conn, or one to an engine.
type conn interface {
	Write(raw []byte) error
	// ReadFrame fails with client.ErrClosed, or with errNoOutput where a socket would wait for ever.
	ReadFrame() ([]byte, error)
	Close()
}

var errNoOutput = errors.New("the server has sent nothing")

// A player plays one script.
type player struct {
	dial      func() (conn, error)
	machine   *machine // nil over TCP
	root      root
	clients   map[string]*scriptClient
	variables variables
	logins    []proto.Request // each digest identity that the script has used
}

func newPlayer(dial func() (conn, error)) *player {
	return &player{dial: dial, clients: map[string]*scriptClient{}, variables: variables{}}
}

func (p *player) play(s *Script) error {
	for _, step := range s.steps {
		if err := p.perform(step.do, step.want); err != nil {
			return fmt.Errorf("%s:%d: %s\n%w", s.file, step.line, step.text, err)
		}
	}
	return nil
}

func (p *player) perform(do action, want []outcome) error {
	got, err := do(p)
	if err != nil {
		return err
	}
	return p.variables.check(want, got)
}

// A scriptClient is a named client. It never pings or reconnects unless the script says so.
type scriptClient struct {
	session  wire.ConnectResponse
	lastZxid int64

	conn   conn // nil while it is disconnected
	stream proto.Stream
	events []proto.Reply // not yet shown to the script
}

func (c *scriptClient) disconnect() {
	if c.conn != nil {
		c.conn.Close()
	}
	c.conn, c.stream, c.events = nil, proto.Stream{}, nil
}

func (p *player) connect(name string, timeoutMs int32) ([]outcome, error) {
	if p.clients[name] != nil {
		return nil, fmt.Errorf("there is a client %q already: choose another name", name)
	}
	p.clients[name] = &scriptClient{}
	hello := client.NewSession()
	hello.TimeoutMs = timeoutMs
	return p.handshake(p.clients[name], hello)
}

func (p *player) reconnect(c *scriptClient, wrongPassword bool) ([]outcome, error) {
	hello := client.Resume(c.session)
	hello.LastZxidSeen = c.lastZxid
	if wrongPassword {
		hello.Password = make([]byte, wire.PasswordSize)
	}
	return p.handshake(c, hello)
}

func (p *player) handshake(c *scriptClient, hello wire.ConnectRequest) ([]outcome, error) {
	c.disconnect()
	opened, err := p.dial()
	if err != nil {
		return nil, err
	}
	c.conn = opened
	if err := opened.Write(proto.AppendHandshake(nil, hello)); err != nil {
		return nil, err
	}
	frame, err := opened.ReadFrame()
	if errors.Is(err, client.ErrClosed) {
		return only("closed"), nil
	} else if err != nil {
		return nil, err
	}
	session, err := proto.DecodeHandshake(frame)
	if err != nil || session.TimeoutMs == 0 {
		return only("expired"), err
	}
	if hello.SessionID != 0 && session.SessionID != hello.SessionID {
		return nil, fmt.Errorf("asked for session %#x, and was given %#x", hello.SessionID, session.SessionID)
	}
	c.session = session
	return []outcome{{words: []string{ok}, facts: map[string]string{"timeout": milliseconds(int64(session.TimeoutMs)).String()}}}, nil
}

// send leaves a closed connection for receive to find.
func (p *player) send(c *scriptClient, request proto.Request) error {
	if c.conn == nil {
		return errors.New("the client has no connection: reconnect it first")
	}
	if request.Op == wire.OpAuth && request.Scheme == "digest" {
		p.logins = append(p.logins, request)
	}
	request = p.root.place(request)
	if request.Watches != nil {
		request.Watches.RelativeZxid = c.lastZxid
	}
	if err := c.conn.Write(c.stream.Append(nil, request)); !errors.Is(err, client.ErrClosed) {
		return err
	}
	return nil
}

// receive returns the replies to all that was sent. With an error it returns those before it.
func (c *scriptClient) receive() (replies []proto.Reply, err error) {
	for c.stream.Pending() > 0 {
		frame, err := c.conn.ReadFrame()
		if err != nil {
			return replies, err
		}
		reply, err := c.stream.Decode(frame)
		switch {
		case err != nil:
			return replies, err
		case reply.IsEvent():
			c.events = append(c.events, reply)
		default:
			replies, c.lastZxid = append(replies, reply), max(c.lastZxid, reply.Zxid)
		}
	}
	return replies, nil
}

func (p *player) replies(c *scriptClient) ([]outcome, error) {
	replies, err := c.receive()
	if p.machine == nil && slices.ContainsFunc(replies, refusesTTL) {
		return nil, ErrNoTTL
	}
	switch outcomes := p.describe(replies); {
	case errors.Is(err, client.ErrClosed):
		return append(outcomes, only("closed")...), nil
	case errors.Is(err, errNoOutput):
		return outcomes, nil
	default:
		return outcomes, err
	}
}

func (p *player) ask(c *scriptClient, request proto.Request) ([]outcome, error) {
	if err := p.send(c, request); err != nil {
		return nil, err
	}
	return p.replies(c)
}

// events takes the events so far. A server sends them ahead of the reply to any later request.
func (p *player) events(c *scriptClient) ([]outcome, error) {
	got, err := p.ask(c, proto.Request{Op: wire.OpPing})
	if err == nil {
		err = p.variables.check(succeeded, got)
	}
	events := c.events
	c.events = nil
	return p.describe(events), err
}

// exchange is for the suite's own requests, each of which must be answered.
func (p *player) exchange(c *scriptClient, requests ...proto.Request) ([]proto.Reply, error) {
	for _, request := range requests {
		if err := p.send(c, request); err != nil {
			return nil, err
		}
	}
	return c.receive()
}
