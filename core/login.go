package core

import (
	"cmp"
	"crypto/subtle"
	"net/netip"
	"slices"
	"strings"

	"github.com/paddock-zk/paddock/core/acl"
	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/wire"
)

// checkRootAccess asks for each permission apart, since several entries may add up to all of them.
func (a *authenticator) checkRootAccess(login *monitor.Login, root *acl.List) monitor.Result {
	who, proved := a.identify(login, login.Peer)
	required := a.security.RequiredSchemes
	if proved && len(required) > 0 && !slices.ContainsFunc(required, who.HasScheme) {
		// As in ZooKeeper, a digest login will do. Any password gives one, so only one that is asked for by name may count.
		who, _ = a.identify(login, netip.Addr{})
		proved = a.policy.AllowsByName(root, &who, wire.PermAdmin)
	}
	if !proved {
		a.failures++
		return monitor.NotAuthenticated
	}
	// A new root is open to all, and that must not open the nodes below it that are not.
	if !a.policy.SkipChecks && !a.policy.AllowsByName(root, &who, wire.PermAdmin) {
		return monitor.NotAuthorized
	}
	for perm := wire.PermRead; perm <= wire.PermAdmin; perm <<= 1 {
		if !a.policy.Allows(root, &who, perm) {
			return monitor.NotAuthorized
		}
	}
	return monitor.Done
}

func (a *authenticator) identify(login *monitor.Login, peer netip.Addr) (who acl.Identity, proved bool) {
	who = acl.NewIdentity(peer)
	user := login.SASLUser
	if user == "" && login.Scheme != acl.SchemeSASL {
		proved = a.policy.Authenticate(&who, login.Scheme, login.Credentials)
		return who, proved
	}
	if user == "" {
		name, password, _ := strings.Cut(string(login.Credentials), ":")
		want, known := a.security.SASLPasswords[name]
		if subtle.ConstantTimeCompare([]byte(password), []byte(want)) != 1 || !known {
			return who, false
		}
		user = cmp.Or(a.security.SASLNames[name], name)
	}
	a.policy.AddSASLUser(&who, user)
	return who, true
}
