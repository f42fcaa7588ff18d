package kerberos

import (
	"bytes"
	"encoding/asn1"
	"errors"
	"slices"

	"github.com/jcmturner/gokrb5/v8/asn1tools"
	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/gssapi"
	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/types"
)

// What starts a token of each kind, in DER: the mechanism's OID, and for Kerberos the token's id (RFC 4121, 4.1).
const (
	kerberosOID   = "\x06\x09\x2a\x86\x48\x86\xf7\x12\x01\x02\x02"
	requestPrefix = kerberosOID + "\x01\x00"
	replyPrefix   = kerberosOID + "\x02\x00"
	spnegoPrefix  = "\x06\x06\x2b\x06\x01\x05\x05\x02"
)

const (
	// maxTokenBytes is above the largest that Active Directory issues.
	maxTokenBytes = 96 << 10
	// The authenticator's checksum holds GSS flags at this offset.
	flagsOffset, checksumBytes = 20, 24
	// noSecurityLayer is the only protection that ZooKeeper's protocol has after a login (RFC 4752, 3.3).
	noSecurityLayer = 1
)

// aesTypes are the encryption types that a session may have. RC4 and 3DES are broken (RFC 8429), and have other tokens.
var aesTypes = []int32{
	etypeID.AES256_CTS_HMAC_SHA1_96, etypeID.AES128_CTS_HMAC_SHA1_96, etypeID.AES256_CTS_HMAC_SHA384_192, etypeID.AES128_CTS_HMAC_SHA256_128,
}

var errMalformed = errors.New("the Kerberos token is malformed")

// catchPanic is for calls into gokrb5, which indexes past the end of short input.
func catchPanic(call func() error) (err error) {
	defer func() {
		if recover() != nil {
			err = errMalformed
		}
	}()
	return call()
}

func frame(prefix string, message []byte) []byte {
	return asn1tools.AddASNAppTag(append([]byte(prefix), message...), 0)
}

func unframe(prefix string, token []byte) (message []byte, ok bool) {
	var outer asn1.RawValue
	if _, err := asn1.Unmarshal(token, &outer); err != nil || outer.Class != asn1.ClassApplication || outer.Tag != 0 {
		return nil, false
	}
	return bytes.CutPrefix(outer.Bytes, []byte(prefix))
}

// A negTokenInit starts SPNEGO (RFC 4178, 4.2.1).
type negTokenInit struct {
	Mechanisms []asn1.ObjectIdentifier `asn1:"explicit,tag:0"`
	Flags      asn1.BitString          `asn1:"explicit,optional,tag:1"`
	Token      []byte                  `asn1:"explicit,optional,tag:2"`
}

// withoutSPNEGO returns the token inside a SPNEGO token, and any other as it is.
func withoutSPNEGO(token []byte) []byte {
	if message, ok := unframe(spnegoPrefix, token); ok {
		var offer negTokenInit
		if _, err := asn1.UnmarshalWithParams(message, &offer, "explicit,tag:0"); err == nil {
			return offer.Token
		}
	}
	return token
}

// The flags of a wrap token (RFC 4121, 4.2.2).
const (
	fromAcceptor      = 1
	hasAcceptorSubkey = 4
)

func usageOf(flags byte) uint32 {
	if flags&fromAcceptor != 0 {
		return keyusage.GSSAPI_ACCEPTOR_SEAL
	}
	return keyusage.GSSAPI_INITIATOR_SEAL
}

// wrap signs a payload, and does not encrypt it.
func wrap(key types.EncryptionKey, flags byte, sequence int64, payload []byte) ([]byte, error) {
	token := gssapi.WrapToken{Flags: flags, SndSeqNum: uint64(uint32(sequence)), Payload: payload}
	if err := token.SetCheckSum(key, usageOf(flags)); err != nil {
		return nil, err
	}
	token.EC = uint16(len(token.CheckSum))
	return token.Marshal()
}

// unwrapLayers returns the security layers that the other side's signed token offers or chooses.
func unwrapLayers(key types.EncryptionKey, sender byte, encoded []byte) (layers byte, err error) {
	var token gssapi.WrapToken
	if token.Unmarshal(encoded, sender == fromAcceptor) != nil || len(token.Payload) < 4 {
		return 0, errMalformed
	}
	// Windows rotates what follows the header, and gokrb5 does not turn it back.
	body := encoded[gssapi.HdrLen:]
	turn := int(token.RRC) % len(body)
	body = slices.Concat(body[turn:], body[:turn])
	token.Payload, token.CheckSum = body[:len(token.Payload)], body[len(token.Payload):]
	if valid, _ := token.Verify(key, usageOf(sender)); !valid { // the error holds the right signature
		return 0, errors.New("the Kerberos token is not signed with the session's key")
	}
	return token.Payload[0], nil
}

func decrypt(data types.EncryptedData, key types.EncryptionKey, usage uint32) (plain []byte, err error) {
	err = catchPanic(func() (err error) {
		plain, err = crypto.DecryptEncPart(data, key, usage)
		return err
	})
	return plain, err
}
