package core

import (
	"errors"
	"fmt"

	"github.com/paddock-zk/paddock/core/acl"
)

// Security is the authentication beyond digest and ip, and the audit log. The zero value has all of it off.
type Security struct {
	acl.Providers

	// SASLPasswords is by user. SASL is off while it is empty, unless Options.SASL is set.
	SASLPasswords map[string]string `json:"saslPasswords"`
	// SASLNames gives some of those users another id in ACLs.
	SASLNames map[string]string `json:"saslNames"`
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

func (s *Security) check(policy *acl.Policy, hostHasSASL bool) error {
	for _, scheme := range s.RequiredSchemes {
		if scheme == acl.SchemeSASL && len(s.SASLPasswords) == 0 && !hostHasSASL {
			return errors.New("SASL is required of clients, but has no users: name a JAAS file in java.security.auth.login.config")
		}
		if !policy.Offers(scheme) {
			return fmt.Errorf("clients must authenticate with %q, which is not offered: turn that scheme on, or correct enforce.auth.schemes", scheme)
		}
	}
	return nil
}
