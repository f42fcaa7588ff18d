// Package digestmd5 is both halves of SASL DIGEST-MD5 (RFC 2831), as ZooKeeper
// uses it: authentication alone, with no integrity or privacy layer.
//
// No error quotes what a client sent.
package digestmd5

import (
	"cmp"
	"crypto/md5"
	"crypto/subtle"
	"encoding/hex"
	"errors"
	"strings"
	"unicode"

	"github.com/paddock-zk/paddock/core/sasl"
)

const (
	realm = "zk-sasl-md5"
	uri   = "zookeeper/" + realm

	maxResponseBytes = 4096 // RFC 2831's
)

var (
	errMalformed = errors.New("the response is not DIGEST-MD5")
	errMismatch  = errors.New("the response is for another nonce, realm, service or quality of protection")
	errPassword  = errors.New("the user is unknown, or the password is wrong")
	errMechanism = errors.New("the client chose another mechanism, such as Kerberos: only DIGEST-MD5 is offered")
	errOver      = errors.New("this connection has already tried to authenticate once")
)

type exchange struct {
	server *Server
	nonce  string
	over   bool
}

// A Server is a sasl.Mechanism.
type Server struct {
	// Passwords is by user.
	Passwords map[string]string
	// Names gives some of those users another name once they are proved.
	Names map[string]string
	// NewNonce must be unpredictable, and never repeat.
	NewNonce func() [32]byte
}

// NewExchange implements sasl.Mechanism.
func (s *Server) NewExchange() sasl.Exchange { return &exchange{server: s} }

func (x *exchange) Step(token []byte) (answer []byte, user string, err error) {
	if x.over {
		return nil, "", errOver
	}
	x.over = x.nonce != "" || len(token) > 0
	if x.nonce != "" {
		return x.server.verify(x.nonce, token)
	} else if x.over {
		return nil, "", errMechanism
	}
	random := x.server.NewNonce()
	x.nonce = hex.EncodeToString(random[:])
	return []byte(`realm="` + realm + `",nonce="` + x.nonce + `",qop="auth",charset=utf-8,algorithm=md5-sess`), "", nil
}

// verify proves only the user's own name, whatever authzid asks for.
func (s *Server) verify(nonce string, token []byte) (answer []byte, user string, err error) {
	if len(token) > maxResponseBytes {
		return nil, "", errMalformed
	}
	fields, ok := parseDirectives(string(token))
	if !ok || fields["username"] == "" || fields["cnonce"] == "" {
		return nil, "", errMalformed
	}
	if qop, given := fields["qop"]; fields["nonce"] != nonce || fields["nc"] != "00000001" || fields["realm"] != realm ||
		!strings.EqualFold(fields["digest-uri"], uri) || given && qop != "auth" {
		return nil, "", errMismatch
	}
	user = fields["username"]
	password, known := s.Passwords[user]
	if subtle.ConstantTimeCompare([]byte(proof(fields, password, "AUTHENTICATE")), []byte(fields["response"])) != 1 || !known {
		return nil, "", errPassword
	}
	return []byte("rspauth=" + proof(fields, password, "")), cmp.Or(s.Names[user], user), nil
}

func proof(fields map[string]string, password, method string) string {
	secret := md5.Sum([]byte(narrow(fields["username"]) + ":" + fields["realm"] + ":" + narrow(password)))
	session := []string{string(secret[:]), fields["nonce"], fields["cnonce"]}
	if authzid, given := fields["authzid"]; given {
		session = append(session, authzid)
	}
	return hash(hash(session...), fields["nonce"], fields["nc"], fields["cnonce"], "auth", hash(method, fields["digest-uri"]))
}

func hash(parts ...string) string {
	sum := md5.Sum([]byte(strings.Join(parts, ":")))
	return hex.EncodeToString(sum[:])
}

// narrow gives text in ISO 8859-1 if all of it fits, which is how the RFC hashes names and passwords.
func narrow(text string) string {
	var latin1 []byte
	for _, r := range text {
		if r > unicode.MaxLatin1 {
			return text
		}
		latin1 = append(latin1, byte(r))
	}
	return string(latin1)
}
