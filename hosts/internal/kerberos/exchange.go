package kerberos

import (
	"errors"

	"github.com/jcmturner/gofork/encoding/asn1"
	"github.com/jcmturner/gokrb5/v8/asn1tools"
	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/gssapi"
	"github.com/jcmturner/gokrb5/v8/iana"
	"github.com/jcmturner/gokrb5/v8/iana/asnAppTag"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/iana/msgtype"
	"github.com/jcmturner/gokrb5/v8/messages"

	"github.com/paddock-zk/paddock/core/sasl"
)

// An exchange is the server's half of one login:
//
//	client                      server
//	ticket and authenticator →
//	                          ← proof of the server's key    (these two only
//	nothing                  →                                if the client asks)
//	                          ← signed offer of layers
//	signed choice            →
//	                          ← null
type exchange struct {
	acceptor *Acceptor
	login    *login
	offered  bool
	over     bool
}

// NewExchange implements sasl.Mechanism.
func (a *Acceptor) NewExchange() sasl.Exchange { return &exchange{acceptor: a} }

func (x *exchange) Step(token []byte) (answer []byte, user string, err error) {
	switch {
	case x.over:
		err = errors.New("this connection has already tried to authenticate once")
	case x.login == nil:
		answer, err = x.begin(token)
	case !x.offered:
		answer, err = x.offerLayers()
	default:
		user, err = x.finish(token)
	}
	x.over = err != nil || user != ""
	if x.over {
		x.login = nil // so that an open connection holds no key
	}
	return answer, user, err
}

func (x *exchange) begin(token []byte) (answer []byte, err error) {
	x.login, err = x.acceptor.accept(token)
	if err != nil {
		return nil, err
	}
	if checksum := x.login.authenticator.Cksum.Checksum; len(checksum) >= checksumBytes && checksum[flagsOffset]&gssapi.ContextFlagMutual != 0 {
		return x.login.reply()
	}
	return x.offerLayers()
}

// reply has the server count from the client's sequence number, as it must when there is no reply.
func (l *login) reply() ([]byte, error) {
	part, err := asn1.Marshal(messages.EncAPRepPart{CTime: l.authenticator.CTime, Cusec: l.authenticator.Cusec, SequenceNumber: l.authenticator.SeqNumber})
	if err != nil {
		return nil, err
	}
	encrypted, err := crypto.GetEncryptedData(asn1tools.AddASNAppTag(part, asnAppTag.EncAPRepPart), l.sessionKey, keyusage.AP_REP_ENCPART, 0)
	if err != nil {
		return nil, err
	}
	message, err := asn1.Marshal(messages.APRep{PVNO: iana.PVNO, MsgType: msgtype.KRB_AP_REP, EncPart: encrypted})
	return frame(replyPrefix, asn1tools.AddASNAppTag(message, asnAppTag.APREP)), err
}

// offerLayers gives the buffer size that ZooKeeper does, 64 KiB, though no layer needs one.
func (x *exchange) offerLayers() ([]byte, error) {
	x.offered = true
	return wrap(x.login.signingKey(), fromAcceptor, x.login.authenticator.SeqNumber, []byte{noSecurityLayer, 1, 0, 0})
}

// finish proves only the ticket's own name, whatever authorization id the client asks for.
func (x *exchange) finish(token []byte) (user string, err error) {
	if len(token) > maxTokenBytes {
		return "", errMalformed
	}
	chosen, err := unwrapLayers(x.login.signingKey(), 0, token)
	if err != nil {
		return "", err
	}
	if chosen&noSecurityLayer == 0 {
		return "", errors.New("the client wants SASL to sign or encrypt the traffic, which ZooKeeper's protocol does not do: use TLS")
	}
	return x.login.user, nil
}
