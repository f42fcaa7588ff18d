package core

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/paddock-zk/paddock/core/acl"
	"github.com/paddock-zk/paddock/core/wire"
)

// Security is the authentication beyond digest and ip, and the audit log. The zero value has all of it off.
type Security struct {
	acl.Providers

	// SASLPasswords is by user. SASL is off while it is empty.
	SASLPasswords map[string]string `json:"saslPasswords"`
	// AllowSASLFailure lets a client that fails SASL stay, with no sasl identity.
	AllowSASLFailure bool `json:"allowSaslFailure"`
	// RequiredSchemes, unless empty, serves only connections that have an identity of one of these schemes.
	RequiredSchemes []string `json:"requiredSchemes"`

	// Audit logs each write, at level info. ServerUser is the name for what the server itself does.
	Audit      bool   `json:"audit"`
	ServerUser string `json:"serverUser"`

	// SecureClientPort is what the conf word reports. The host does the listening, and TLS.
	SecureClientPort int `json:"secureClientPort"`
}

func (s *Security) check(policy *acl.Policy) error {
	for _, scheme := range s.RequiredSchemes {
		if scheme == acl.SchemeSASL && len(s.SASLPasswords) == 0 {
			return errors.New("SASL is required of clients, but has no users: name a JAAS file in java.security.auth.login.config")
		}
		if !policy.Offers(scheme) {
			return fmt.Errorf("clients must authenticate with %q, which is not offered: turn that scheme on, or correct enforce.auth.schemes", scheme)
		}
	}
	return nil
}

// nonceSource mixes in the time, because a host may open one engine after another
// with the same entropy, and a nonce that came again would let a login be replayed.
func (e *Engine) nonceSource(entropy [32]byte) func() [32]byte {
	var count int64
	return func() [32]byte {
		count++
		return sha256.Sum256(fmt.Appendf(nil, "sasl %x %d %d %d", entropy, count, e.now.WallMs, e.now.ElapsedMs))
	}
}

// Certify tells the engine the subject, in RFC 2253 form, of a client certificate that the host has verified.
func (e *Engine) Certify(id ConnID, subject string) {
	if c := e.conns[id]; c != nil {
		e.policy.AddSubject(&c.identity, subject)
		c.identityForwarded = false
	}
}

// turnAway ends a connection that makes a request without one of the required identities, and reports whether it did.
func (e *Engine) turnAway(c *conn, r request) bool {
	required := e.settings.Security.RequiredSchemes
	c.mustAuthenticate = !slices.ContainsFunc(required, c.identity.HasScheme)
	if !c.mustAuthenticate || r.op == wire.OpAuth || r.op == wire.OpSASL {
		return false
	}
	e.endFrame(c, c.beginFrame(wire.ReplyHeader{Xid: r.xid, Err: wire.AuthRequired}))
	e.refuse(c, "the client has not authenticated", "schemes", fmt.Sprint(required))
	return true
}

func (e *Engine) answerSASL(c *conn, r request, body []byte) {
	var answer []byte // stays null if SASL is off
	code := wire.OK
	if len(e.sasl.Passwords) > 0 {
		d := wire.NewDecoder(body)
		var user string
		var err error
		if answer, user, err = e.sasl.Step(&c.sasl, d.Buffer()); err != nil {
			code = e.failSASL(c, err)
		} else if user != "" {
			e.policy.AddSASLUser(&c.identity, user)
			c.identityForwarded = false
		}
	}
	mark := c.beginFrame(wire.ReplyHeader{Xid: r.xid, Err: code})
	c.output = wire.AppendBuffer(c.output, answer)
	e.endFrame(c, mark)
}

func (e *Engine) failSASL(c *conn, err error) wire.Code {
	e.stats.authFailures++
	code := wire.AuthFailed
	if s := &e.settings.Security; slices.Contains(s.RequiredSchemes, acl.SchemeSASL) {
		code = wire.AuthRequired
	} else if s.AllowSASLFailure {
		e.logger.Warn("a client failed SASL, and stays without that identity", append(c.logFields(), "reason", err.Error())...)
		return wire.OK
	}
	e.refuse(c, "SASL authentication failed", "reason", err.Error())
	return code
}
