package digestmd5

import (
	"crypto/subtle"
	"errors"
	"strings"
)

// A Client is the client's half of one login. It requires the server to prove that it knows the password too.
type Client struct {
	User, Password string
	// Nonce must be unpredictable.
	Nonce string
	// ForQuorum logs in to a leader's quorum port, which has other names than the client port.
	ForQuorum bool

	begun bool
	sent  map[string]string
}

const quorumRealm = "zk-quorum-sasl-md5"

var quoting = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// Step takes the server's last answer, which is nil at first. Once done, there is no token to send.
func (c *Client) Step(answer []byte) (token []byte, done bool, err error) {
	if !c.begun {
		c.begun = true
		return []byte{}, false, nil
	}
	fields, _ := parseDirectives(string(answer))
	if c.sent != nil {
		if subtle.ConstantTimeCompare([]byte(fields["rspauth"]), []byte(proof(c.sent, c.Password, ""))) != 1 {
			return nil, false, errors.New("the server did not confirm the password")
		}
		return nil, true, nil
	}
	if fields["nonce"] == "" {
		return nil, false, errors.New("the server does not offer DIGEST-MD5")
	}
	c.sent = map[string]string{"username": c.User, "realm": realm, "nonce": fields["nonce"], "cnonce": c.Nonce, "digest-uri": uri, "nc": "00000001"}
	if c.ForQuorum {
		c.sent["realm"], c.sent["digest-uri"] = quorumRealm, "zookeeper-quorum/"+quorumRealm
	}
	response := "charset=utf-8,qop=auth,nc=00000001,response=" + proof(c.sent, c.Password, "AUTHENTICATE")
	for _, name := range []string{"username", "realm", "nonce", "cnonce", "digest-uri"} {
		response += "," + name + `="` + quoting.Replace(c.sent[name]) + `"`
	}
	return []byte(response), false, nil
}
