package config

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/acl"
	"github.com/paddock-zk/paddock/hosts/internal/jaas"
)

const (
	jaasKey         = "java.security.auth.login.config"
	providerPackage = "org.apache.zookeeper.server.auth."
	digestModule    = providerPackage + "DigestLoginModule"
	// ZooKeeper takes users from any module, and Kafka's documents name this one.
	kafkaModule = "org.apache.kafka.common.security.plain.PlainLoginModule"
)

// securityKeys with no setter are read together, by chooseAuthentication and chooseTLS.
func securityKeys(s *core.Settings) table {
	const traits = guarded | optIn
	security := &s.Security
	keys := table{
		{"authProvider.*", honoured, traits, provider(s)},
		{"X509AuthenticationProvider.superUser", honoured, traits | loosens, text(&security.X509SuperUser)},
		{"superUser", honoured, traits | loosens, listItem(&security.SASLSuperUsers)},
		{"superUser.*", honoured, traits | loosens, listItem(&security.SASLSuperUsers)},
		{"letAnySaslUserDoX", honoured, traits | loosens, text(&security.AnySASLUser)},
		{"allowSaslFailedClients", honoured, traits | loosens, onOrOff(&security.AllowSASLFailure)},
		{"ensembleAuthName", honoured, traits, list(&security.EnsembleNames)},
		{"audit.enable", honoured, traits, onOrOff(&security.Audit)},
		{jaasKey, honoured, traits | jvmOnly, nil},
		{jvmRevocationKey, honoured, traits | jvmOnly, nil},
	}
	for _, name := range strings.Fields(`
		sasl.serverconfig SASLAuthenticationProvider.superPassword sessionRequireClientSASLAuth enforce.auth.enabled enforce.auth.schemes
		secureClientPort secureClientPortAddress client.certReload ssl.clientAuth ssl.protocol ssl.enabledProtocols ssl.ciphersuites
		ssl.keyStore.location ssl.keyStore.password ssl.keyStore.passwordPath ssl.keyStore.type
		ssl.trustStore.location ssl.trustStore.password ssl.trustStore.passwordPath ssl.trustStore.type
		ssl.hostnameVerification ssl.clientHostnameVerification ssl.allowReverseDnsLookup
		client.portUnification ssl.crl ssl.ocsp`) {
		keys = append(keys, key{name, honoured, traits, nil})
	}
	return keys
}

// chooseAuthentication comes after chooseTLS, which may offer the x509 scheme.
func (l *loader) chooseAuthentication() {
	s := &l.Engine.Security
	// A name is compared with UTF-8 from the network, so the file's bytes must not be taken for Latin-1.
	if e, _ := l.effective("X509AuthenticationProvider.superUser"); e.value != "" {
		s.X509SuperUser = pathCandidates(e)[0]
	}
	if file, _ := l.effective(jaasKey); file.value != "" {
		s.SASLPasswords = l.readSASLUsers(file)
		l.nameSASLUsers()
		if !s.SASL && l.hasSASLUsers() {
			l.warn(file, "gives users whom no ACL can name: add authProvider.1=%sSASLAuthenticationProvider", providerPackage)
		}
	} else if section, _ := l.effective("sasl.serverconfig"); section.value != "" {
		l.warn(section, "names a section of no file, so SASL is off, as in ZooKeeper: to offer it, set %s", jaasKey)
	}
	if e, _ := l.effective("SASLAuthenticationProvider.superPassword"); e.value != "" {
		if _, listed := s.SASLPasswords["super"]; listed {
			s.SASLPasswords["super"] = pathCandidates(e)[0]
		} else {
			l.warn(e, "has no effect, as in ZooKeeper, unless the JAAS file has a user_super")
		}
	}
	l.chooseRequiredSchemes()
}

func (l *loader) chooseRequiredSchemes() {
	var requireSASL, enforce bool
	s := &l.Engine.Security
	l.read("sessionRequireClientSASLAuth", onOrOff(&requireSASL))
	l.read("enforce.auth.enabled", onOrOff(&enforce))
	requiredBy, _ := l.effective("enforce.auth.enabled")
	if requireSASL {
		requiredBy, _ = l.effective("sessionRequireClientSASLAuth")
		s.RequiredSchemes = []string{acl.SchemeSASL}
	} else if enforce {
		l.read("enforce.auth.schemes", list(&s.RequiredSchemes))
		if len(s.RequiredSchemes) == 0 {
			l.refuse(requiredBy, "needs enforce.auth.schemes: list there the schemes that clients may use, such as sasl,x509")
		}
	}
	offered := map[string]bool{"ip": true, "digest": l.Engine.DigestAuth, "x509": s.X509, acl.SchemeSASL: s.SASL && l.hasSASLUsers()}
	if slices.ContainsFunc(s.RequiredSchemes, func(scheme string) bool { return !offered[scheme] }) {
		l.refuse(requiredBy, "requires a scheme that is not offered: there are digest, ip, x509 with secureClientPort, "+
			"and sasl with both a Server section in %s and authProvider.1=%sSASLAuthenticationProvider", jaasKey, providerPackage)
	}
}

func (l *loader) hasSASLUsers() bool {
	return l.Engine.Security.SASLPasswords != nil || l.asksForKerberos
}

// readSASLUsers returns passwords by user, or nil if there are none, as with Kerberos.
func (l *loader) readSASLUsers(file entry) map[string]string {
	sections, ok := l.readJAAS(file)
	if !ok {
		return nil
	}
	chosen, _ := l.effective("sasl.serverconfig")
	section, passwords := cmp.Or(chosen.value, "Server"), map[string]string{}
	if i := slices.IndexFunc(sections[section], isKerberos); i >= 0 {
		if len(sections[section]) > 1 {
			l.warn(file, "names a file with several login modules in the section %q: as in ZooKeeper, only Kerberos is offered", section)
		}
		l.chooseKerberos(file, sections[section][i])
		return nil
	}
	for _, module := range sections[section] {
		if !l.expandOptions(module) {
			l.refuse(file, "names a file whose login module on line %d has a ${...} that no -D defines: pass that property, or write the value itself", module.Line)
			return nil
		}
		if err := addUsers(passwords, module); err != nil {
			l.refuse(file, "names a file whose login module on line %d %v", module.Line, err)
			return nil
		}
	}
	if len(passwords) == 0 {
		l.warn(file, `names a file with no user in a section %q, so SASL is off: to offer it, add %s required user_NAME="password"; there, `+
			"or name the section in sasl.serverconfig", section, digestModule)
		return nil
	}
	return passwords
}

func addUsers(passwords map[string]string, module jaas.Module) error {
	if module.Class != digestModule && module.Class != kafkaModule {
		return errors.New("is a Java class that Paddock cannot run: use Krb5LoginModule or " + digestModule)
	}
	for _, option := range slices.Sorted(maps.Keys(module.Options)) {
		user, isUser := strings.CutPrefix(option, "user_")
		if !isUser {
			continue
		}
		passwords[user] = module.Options[option]
		if passwords[user] == "" {
			return errors.New("has an empty password: give that user one")
		}
	}
	return nil
}

func provider(s *core.Settings) setter {
	return func(value string) (string, error) {
		switch value {
		case "", providerPackage + "IPAuthenticationProvider":
		case providerPackage + "DigestAuthenticationProvider":
			s.DigestAuth = true
		case providerPackage + "SASLAuthenticationProvider":
			s.Security.SASL = true
		case providerPackage + "X509AuthenticationProvider":
			s.Security.X509 = true
		case providerPackage + "EnsembleAuthenticationProvider":
			s.Security.Ensemble = true
		default:
			if strings.ContainsAny(value, "\"'# ") {
				return "", errors.New("must be the name of a class, with no quotes or comment")
			}
			return "", errors.New("asks for an authentication scheme in a Java class, which Paddock cannot run: it has the SASL, X509, " +
				"Digest, IP and Ensemble AuthenticationProvider of " + strings.TrimSuffix(providerPackage, "."))
		}
		return "", nil
	}
}

// onOrOff is boolean, for a switch that templates leave empty to mean off.
func onOrOff(field *bool) setter {
	return func(value string) (string, error) { return boolean(field)(cmp.Or(value, "false")) }
}

func text(field *string) setter {
	return func(value string) (string, error) {
		*field = value
		return "", nil
	}
}

func listItem(field *[]string) setter {
	return func(value string) (string, error) {
		if value != "" {
			*field = append(*field, value)
		}
		return "", nil
	}
}

func list(field *[]string) setter {
	return func(value string) (string, error) {
		*field = splitList(value)
		return "", nil
	}
}

func splitList(value string) (items []string) {
	for item := range strings.SplitSeq(value, ",") {
		item = trim(item)
		if item != "" {
			items = append(items, item)
		}
	}
	return items
}
