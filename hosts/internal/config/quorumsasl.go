package config

import (
	"cmp"
	"context"
	"crypto/rand"
	"strings"

	"github.com/paddock-zk/paddock/core/sasl/digestmd5"
	"github.com/paddock-zk/paddock/hosts/internal/jaas"
	"github.com/paddock-zk/paddock/hosts/internal/kerberos"
	"github.com/paddock-zk/paddock/hosts/internal/observing"
)

const (
	learnerSectionKey  = "quorum.auth.learner.saslLoginContext"
	quorumPrincipalKey = "quorum.auth.kerberos.servicePrincipal"
)

// readQuorumLogin returns how to log in to ZooKeeper's leader, or nil if learners do not.
func (l *loader) readQuorumLogin() observing.Login {
	var enabled, required bool
	l.read("quorum.auth.enableSasl", strictBoolean(&enabled))
	l.read("quorum.auth.learnerRequireSasl", strictBoolean(&required))
	if !enabled || !required {
		return nil
	}
	chosen, _ := l.effective(learnerSectionKey)
	section := cmp.Or(chosen.value, "QuorumLearner")
	file, _ := l.effective("java.security.auth.login.config")
	if file.value == "" {
		l.fail("quorum.auth.learnerRequireSasl needs a JAAS file with a section %q: pass -D java.security.auth.login.config=FILE", section)
		return nil
	}
	sections, ok := l.readJAAS(file)
	if !ok {
		return nil
	}
	for _, module := range sections[section] {
		switch {
		case !l.expandOptions(module):
			l.refuse(file, "names a file whose login module on line %d has a ${...} that no -D defines: pass that property, or write the value itself", module.Line)
			return nil
		case isKerberos(module):
			return l.kerberosLogin(file, module)
		case module.Options["username"] != "" && module.Options["password"] != "":
			return func(context.Context, string) (observing.Initiator, error) {
				return &digestmd5.Client{User: module.Options["username"], Password: module.Options["password"], Nonce: rand.Text(), ForQuorum: true}, nil
			}
		}
	}
	l.refuse(file, "names a file with no login for quorum SASL: give its section %q a username and a password, or a Krb5LoginModule", section)
	return nil
}

func (l *loader) kerberosLogin(file entry, module jaas.Module) observing.Login {
	var who kerberos.Credentials
	if strings.EqualFold(module.Options["useKeyTab"], "true") {
		who.Principal, who.Keytab = module.Options["principal"], pathOfFileURL(module.Options["keyTab"])
	}
	client, err := kerberos.NewClientWith(l.fs, *l.readKrb5Conf(), who)
	if err != nil {
		l.refuse(file, "names a file whose Krb5LoginModule on line %d cannot log in for quorum SASL: %v", module.Line, err)
		return nil
	}
	service, _ := l.effective(quorumPrincipalKey)
	return func(ctx context.Context, host string) (observing.Initiator, error) {
		return client.Begin(ctx, cmp.Or(service.value, "zkquorum/localhost"), host)
	}
}
