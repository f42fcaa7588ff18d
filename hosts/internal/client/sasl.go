package client

import (
	"context"
	"net"

	"github.com/pkg/errors"

	"github.com/paddock-zk/paddock/core/wire"
)

// A Login is the client's half of one SASL exchange.
type Login interface {
	// Step takes the server's last answer, which is nil at first. Once done, there is no token to send.
	Step(answer []byte) (token []byte, done bool, err error)
}

// logIn must come before any other request, even a ping: a server that requires SASL would close the connection.
func (s *Session) logIn(ctx context.Context) error {
	if s.conn.options.SASL == nil {
		return nil
	}
	host, _, _ := net.SplitHostPort(s.conn.server) // it has been dialled
	login, err := s.conn.options.SASL(ctx, host)
	if err != nil {
		return err
	}
	var answer []byte
	for {
		token, done, err := login.Step(answer)
		if done || err != nil {
			return err
		}
		reply := s.send(wire.OpSASL, "", wire.AppendBuffer(nil, token)).wait(ctx)
		if reply.Code != wire.OK {
			return errors.Errorf("the server refused the login (%s): check the mechanism and the credentials; its log has the reason", reply.Code)
		}
		if reply.Err != nil {
			return reply.Err
		}
		answer = reply.Data
	}
}
