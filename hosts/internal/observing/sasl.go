package observing

import (
	"context"
	"io"

	"github.com/pkg/errors"

	"github.com/paddock-zk/paddock/core/wire"
)

// Quorum SASL comes before the first packet. Each of its messages is:
//
//	int64 saslMagic, int32 status, buffer token
const (
	saslMagic      = 0x5f24_3501_3501_edcc
	saslHeaderSize = 16
	maxTokenBytes  = 1 << 20

	saslInProgress, saslSuccess = 0, 1
)

// A Login begins to prove who the observer is to the ZooKeeper on that host.
type Login func(ctx context.Context, host string) (Initiator, error)

// An Initiator is the client's half of a SASL mechanism.
type Initiator interface {
	// Step takes the server's last answer, which is nil at first. Once done, there is no token to send.
	Step(answer []byte) (token []byte, done bool, err error)
}

func logIn(ctx context.Context, stream io.ReadWriter, login Login, host string) error {
	initiator, err := login(ctx, host)
	if err != nil {
		return err
	}
	var answer []byte
	for status := int32(saslInProgress); ; {
		token, done, err := initiator.Step(answer)
		switch {
		case err != nil:
			return errors.Wrap(err, "quorum SASL")
		case done && status == saslSuccess:
			return nil
		case done || status == saslSuccess:
			return errors.New("quorum SASL ended out of turn: check that both sides use the same mechanism")
		}
		if _, err := stream.Write(wire.AppendBuffer(wire.AppendInt32(wire.AppendInt64(nil, saslMagic), saslInProgress), token)); err != nil {
			return errors.Wrap(err, "quorum SASL")
		}
		status, answer, err = readSASL(stream)
		if err != nil {
			return errors.Wrap(err, "quorum SASL failed: check the QuorumLearner section of the JAAS file, and that ZooKeeper has quorum.auth.enableSasl=true")
		}
	}
}

func readSASL(stream io.Reader) (status int32, token []byte, err error) {
	header := make([]byte, saslHeaderSize)
	if _, err := io.ReadFull(stream, header); err != nil {
		return 0, nil, err
	}
	d := wire.NewDecoder(header)
	magic, status, size := d.Int64(), d.Int32(), d.Int32()
	if magic != saslMagic || size > maxTokenBytes || (status != saslInProgress && status != saslSuccess) {
		return 0, nil, errors.New("the server refused the login")
	}
	token = make([]byte, max(size, 0))
	_, err = io.ReadFull(stream, token)
	return status, token, err
}
