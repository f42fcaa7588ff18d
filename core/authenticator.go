package core

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/paddock-zk/paddock/core/acl"
	"github.com/paddock-zk/paddock/core/clock"
	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/sasl"
	"github.com/paddock-zk/paddock/core/sasl/digestmd5"
	"github.com/paddock-zk/paddock/core/wire"
)

// An authenticator gives connections their identities.
type authenticator struct {
	security *Security
	policy   *acl.Policy
	sasl     sasl.Mechanism // nil if SASL is off
	conns    *connections
	failures int64
}

func newAuthenticator(options *Options, policy *acl.Policy, conns *connections) *authenticator {
	a := &authenticator{security: &conns.settings.Security, policy: policy, sasl: options.SASL, conns: conns}
	if a.sasl == nil && len(a.security.SASLPasswords) > 0 {
		a.sasl = &digestmd5.Server{Passwords: a.security.SASLPasswords, Names: a.security.SASLNames, NewNonce: nonceSource(options.Entropy, conns.clock)}
	}
	return a
}

// nonceSource mixes in the time, because a host may open one engine after another
// with the same entropy, and a nonce that came again would let a login be replayed.
func nonceSource(entropy [32]byte, now *clock.Clock) func() [32]byte {
	var count int64
	return func() [32]byte {
		count++
		return sha256.Sum256(fmt.Appendf(nil, "sasl %x %d %d %d", entropy, count, now.WallMs(), now.ElapsedMs()))
	}
}

// refuseUnauthenticated ends a connection that makes a request without one of the required identities, and reports whether it did.
func (a *authenticator) refuseUnauthenticated(c *conn, r request) bool {
	required := a.security.RequiredSchemes
	c.mustAuthenticate = !slices.ContainsFunc(required, c.Identity.HasScheme)
	if !c.mustAuthenticate || r.op == wire.OpAuth || r.op == wire.OpSASL {
		return false
	}
	a.conns.endFrame(c, c.beginFrame(wire.ReplyHeader{Xid: r.xid, Err: wire.AuthRequired}))
	a.conns.refuse(c, "the client has not authenticated", "schemes", fmt.Sprint(required))
	return true
}

func (a *authenticator) answerAuth(c *conn, r request, body []byte) {
	d := wire.NewDecoder(body)
	switch auth := d.Auth(); {
	case d.Failed():
		a.conns.refuse(c, "the auth request is malformed")
	case a.policy.NamesOtherEnsemble(auth.Scheme, auth.Credentials):
		// With no reply the client tries another server. AuthFailed would stop it for good.
		a.conns.stats.events.WrongEnsembles++
		a.conns.refuse(c, "the client asked for another ensemble", "name", monitor.Abbreviate(string(auth.Credentials)))
	case !a.policy.Authenticate(&c.Identity, auth.Scheme, auth.Credentials):
		a.failures++
		a.conns.endFrame(c, c.beginFrame(wire.ReplyHeader{Xid: r.xid, Err: wire.AuthFailed}))
		a.conns.refuse(c, "authentication failed", "scheme", monitor.Abbreviate(auth.Scheme))
	case c.Identity.Size() > maxIdentityBytes:
		a.conns.refuse(c, "too many identities", "bytes", c.Identity.Size(), "limit", maxIdentityBytes)
	default:
		c.charge.identity = c.Identity.Size()
		a.conns.endFrame(c, c.beginFrame(wire.ReplyHeader{Xid: r.xid}))
	}
}

func (a *authenticator) answerSASL(c *conn, r request, body []byte) {
	var answer []byte // stays null if SASL is off
	code := wire.OK
	if a.sasl != nil {
		d := wire.NewDecoder(body)
		answer, code = a.stepSASL(c, d.Buffer())
	}
	mark := c.beginFrame(wire.ReplyHeader{Xid: r.xid, Err: code})
	c.output = wire.AppendBuffer(c.output, answer)
	a.conns.endFrame(c, mark)
}

func (a *authenticator) stepSASL(c *conn, token []byte) ([]byte, wire.Code) {
	if c.sasl == nil {
		c.sasl = a.sasl.NewExchange()
	}
	answer, user, err := c.sasl.Step(token)
	if err != nil {
		return nil, a.failSASL(c, err)
	}
	if user != "" {
		a.policy.AddSASLUser(&c.Identity, user)
	}
	return answer, wire.OK
}

func (a *authenticator) failSASL(c *conn, err error) wire.Code {
	a.failures++
	code := wire.AuthFailed
	if slices.Contains(a.security.RequiredSchemes, acl.SchemeSASL) {
		code = wire.AuthRequired
	} else if a.security.AllowSASLFailure {
		a.conns.logger.Warn("a client failed SASL, and stays without that identity", append(c.logFields(), "reason", err.Error())...)
		return wire.OK
	}
	a.conns.refuse(c, "SASL authentication failed", "reason", err.Error())
	return code
}
