// Package sasl is how a host gives the engine a SASL mechanism, such as Kerberos.
package sasl

// A Mechanism is the server's half of one SASL mechanism.
type Mechanism interface {
	// NewExchange is called at a connection's first token.
	NewExchange() Exchange
}

// An Exchange is one connection's attempt to authenticate.
type Exchange interface {
	// Step answers a client's token. user is empty until the client has proved it. An error is logged, so it
	// must quote no secret. Step runs inside a call of the engine, and must not wait for the network.
	Step(token []byte) (answer []byte, user string, err error)
}
