package kerberos

import (
	"errors"

	"github.com/jcmturner/gokrb5/v8/gssapi"
	"github.com/jcmturner/gokrb5/v8/iana/chksumtype"
	"github.com/jcmturner/gokrb5/v8/iana/flags"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"
)

// An Initiator is the client's half of one login. It requires the server to prove that it has the service's key.
type Initiator struct {
	ticket        messages.Ticket
	key           types.EncryptionKey
	authenticator types.Authenticator
	wrapFlags     byte
	steps         int
}

func newInitiator(name types.PrincipalName, realm string, ticket messages.Ticket, key types.EncryptionKey) (*Initiator, error) {
	authenticator, err := types.NewAuthenticator(realm, name)
	checksum := make([]byte, checksumBytes)
	checksum[0] = 16 // the length of the channel bindings, which are zero
	checksum[flagsOffset] = gssapi.ContextFlagMutual | gssapi.ContextFlagInteg
	authenticator.Cksum = types.Checksum{CksumType: chksumtype.GSSAPI, Checksum: checksum}
	return &Initiator{ticket: ticket, key: key, authenticator: authenticator}, err
}

// Step takes the server's last answer, which is nil at first. Once done, there is no token to send.
func (x *Initiator) Step(answer []byte) (token []byte, done bool, err error) {
	x.steps++
	switch x.steps {
	case 1:
		token, err = x.request()
	case 2:
		token, err = []byte{}, x.checkReply(answer)
	case 3:
		token, err = x.chooseLayer(answer)
	}
	return token, x.steps > 3, err
}

func (x *Initiator) request() ([]byte, error) {
	request, err := messages.NewAPReq(x.ticket, x.key, x.authenticator)
	if err != nil {
		return nil, err
	}
	types.SetFlag(&request.APOptions, flags.APOptionMutualRequired)
	message, err := request.Marshal()
	return frame(requestPrefix, message), err
}

func (x *Initiator) checkReply(answer []byte) error {
	message, _ := unframe(replyPrefix, answer)
	var reply messages.APRep
	var part messages.EncAPRepPart
	err := catchPanic(func() error {
		if err := reply.Unmarshal(message); err != nil {
			return err
		}
		plain, err := decrypt(reply.EncPart, x.key, keyusage.AP_REP_ENCPART)
		if err != nil {
			return err
		}
		return part.Unmarshal(plain)
	})
	if err != nil || part.CTime.Unix() != x.authenticator.CTime.Unix() || part.Cusec != x.authenticator.Cusec {
		return errors.New("the server did not prove that it has the service's key: it has no Kerberos, or another principal")
	}
	if part.Subkey.KeyValue != nil {
		x.key, x.wrapFlags = part.Subkey, hasAcceptorSubkey
	}
	return nil
}

func (x *Initiator) chooseLayer(answer []byte) ([]byte, error) {
	if _, err := unwrapLayers(x.key, fromAcceptor, answer); err != nil {
		return nil, err
	}
	return wrap(x.key, x.wrapFlags, x.authenticator.SeqNumber, []byte{noSecurityLayer, 0, 0, 0})
}
