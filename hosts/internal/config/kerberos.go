package config

import (
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/paddock-zk/paddock/hosts/internal/jaas"
	"github.com/paddock-zk/paddock/hosts/internal/kerberos"
)

const (
	krb5ConfKey    = "java.security.krb5.conf"
	krb5RealmKey   = "java.security.krb5.realm"
	rulesKey       = "security.auth_to_local"
	removeHostKey  = "kerberos.removeHostFromPrincipal"
	removeRealmKey = "kerberos.removeRealmFromPrincipal"
)

// kerberosKeys are read together, by chooseKerberos and nameSASLUsers.
func kerberosKeys() table {
	return table{
		{krb5ConfKey, honoured, jvmOnly, nil}, {krb5RealmKey, honoured, jvmOnly, nil},
		{rulesKey, honoured, 0, nil}, {removeHostKey, honoured, 0, nil}, {removeRealmKey, honoured, 0, nil},
	}
}

func isKerberos(module jaas.Module) bool { return strings.HasSuffix(module.Class, ".Krb5LoginModule") }

func (l *loader) chooseKerberos(file entry, module jaas.Module) {
	l.asksForKerberos = true
	refuse := func(format string, args ...any) {
		l.refuse(file, "names a file whose Krb5LoginModule on line %d "+format, append([]any{module.Line}, args...)...)
	}
	if !l.expandOptions(module) {
		refuse("has a ${...} that no -D defines: pass that property, or write the value itself")
		return
	}
	krb5 := l.readKrb5Conf()
	home, _ := l.systemProperty("user.home")
	service := kerberos.Service{
		Principal: module.Options["principal"], ClockSkew: krb5.ClockSkew(), Names: l.readNames(krb5),
		Keytab: cmp.Or(pathOfFileURL(module.Options["keyTab"]), krb5.Default("default_keytab_name"), filepath.Join(home, "krb5.keytab")),
	}
	if service.Principal == "" || !strings.EqualFold(module.Options["useKeyTab"], "true") {
		refuse(`needs useKeyTab=true, keyTab="FILE" and principal="zookeeper/HOST@REALM"`)
		return
	}
	if !strings.Contains(service.Principal, "@") {
		if service.Names.DefaultRealm == "" {
			refuse("has a principal with no realm: add @REALM, or set default_realm in krb5.conf")
			return
		}
		service.Principal += "@" + service.Names.DefaultRealm
	}
	var err error
	l.Kerberos, err = kerberos.NewAcceptor(l.fs, service)
	if err != nil {
		refuse("has no usable keytab: %v", err)
		return
	}
	if !l.Kerberos.HasAESKey() {
		l.warn(file, "names a keytab with only RC4 or DES keys for the server: unless the KDC gives AES session keys, no client can log in")
	}
	l.differ(true, "Kerberos logins with an RC4 or DES session key are refused. The server asks no KDC, so its start does not show that the keytab is current.")
}

// nameSASLUsers applies the rules for names to the users of DIGEST-MD5. Only a name with a realm can change.
func (l *loader) nameSASLUsers() {
	s := &l.Engine.Security
	var names *kerberos.Names
	for user := range s.SASLPasswords {
		if !strings.Contains(user, "@") {
			continue
		}
		if names == nil {
			names, s.SASLNames = new(l.readNames(l.readKrb5Conf())), map[string]string{}
		}
		s.SASLNames[user] = names.ID(user)
	}
}

func (l *loader) readKrb5Conf() *kerberos.Config {
	var krb5 kerberos.Config
	e, _ := l.effective(krb5ConfKey)
	err := krb5.Read(l.fs, cmp.Or(pathCandidates(e)[0], kerberos.SystemConfig))
	if err != nil && (e.value != "" || !errors.Is(err, fs.ErrNotExist)) { // Java too goes on without it
		l.Warnings = append(l.Warnings, "krb5.conf cannot be read in full, so the default realm may be unknown: "+printable(err.Error()))
	}
	return &krb5
}

func (l *loader) readNames(krb5 *kerberos.Config) kerberos.Names {
	realm, _ := l.effective(krb5RealmKey)
	names := kerberos.Names{DefaultRealm: cmp.Or(realm.value, krb5.Default("default_realm")), Rules: []kerberos.Rule{{}}}
	rules, hasRules := l.effective(rulesKey)
	if hasRules {
		var err error
		names.Rules, err = kerberos.ParseRules(rules.value)
		if err != nil {
			l.refuse(rules, "cannot be used: %v", err)
		}
	}
	removes := func(key string) bool {
		e, _ := l.effective(key)
		if e.value != "true" && !emptyOrAmong(e.value, off) {
			l.warn(e, "counts as false, as in ZooKeeper: only true, in lower case, turns it on")
		} else if e.value == "true" && names.DefaultRealm == "" && !hasRules {
			l.warn(e, "changes no name, as in ZooKeeper, since there is no default realm: set default_realm in krb5.conf")
		}
		return e.value == "true"
	}
	names.RemoveHost, names.RemoveRealm = removes(removeHostKey), removes(removeRealmKey)
	return names
}
