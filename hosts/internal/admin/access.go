package admin

import (
	"encoding/base64"
	"math"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/paddock-zk/paddock/core/monitor"
)

// These follow ZooKeeper's own words, which scripts may look for.
const (
	loginRemedy      = "send the header Authorization: digest USER:PASSWORD, or sasl USER:PASSWORD, or use Kerberos"
	permissionRemedy = "log in as the super user, or as one to whom the ACL of / gives every permission, and admin by name"
)

// negotiate is the HTTP scheme for Kerberos (RFC 4559).
const negotiate = "Negotiate"

// authorize returns nil if the caller has every permission on the root, and else the answer.
func (c *call) authorize() (refusal object) {
	defer func() {
		if c.status == http.StatusUnauthorized && c.options.Kerberos != nil {
			c.writer.Header().Set("WWW-Authenticate", negotiate)
		}
	}()
	header := c.request.Header.Get("Authorization")
	if header == "" {
		return c.fail(http.StatusUnauthorized, "Auth info is missing for the command: "+loginRemedy)
	}
	// The socket's address counts, and never a header's, which anyone can write.
	peer, _ := netip.ParseAddrPort(c.request.RemoteAddr)
	login, result := &monitor.Login{Peer: peer.Addr()}, monitor.NotAuthenticated
	scheme, credentials, hasCredentials := strings.Cut(header, " ")
	login.Scheme = scheme
	if hasCredentials {
		login.Credentials = []byte(credentials)
	}
	if strings.EqualFold(scheme, negotiate) {
		login = &monitor.Login{Peer: peer.Addr(), SASLUser: c.kerberosUser(credentials)}
	}
	if scheme == "digest" || scheme == "ip" || scheme == "sasl" || login.SASLUser != "" { // the others need TLS or a session
		result = c.node.Control(monitor.Command{Login: login})
	}
	switch result {
	case monitor.Done:
		return nil
	case monitor.NotAuthenticated:
		return c.fail(http.StatusUnauthorized, "Not authenticated: "+loginRemedy)
	case monitor.NotAuthorized:
		return c.fail(http.StatusForbidden, "Not authorized: "+permissionRemedy)
	}
	return c.fail(http.StatusServiceUnavailable, notServing)
}

// kerberosUser returns whom a Negotiate header proves, or "".
func (c *call) kerberosUser(encoded string) string {
	token, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || c.options.Kerberos == nil {
		return ""
	}
	user, err := c.options.Kerberos.Negotiate(token)
	if err != nil {
		c.options.Logger.Warn("a Kerberos login to the admin server failed", "client", c.request.RemoteAddr, "reason", err.Error())
	}
	return user
}

// A rateLimiter lets one call through at a time, and then none for an interval.
type rateLimiter struct {
	mu     sync.Mutex // held by the running call
	passed time.Time
}

// runLimited runs a guarded command. Only one that succeeds starts the interval, so a mistake can be corrected at once.
func (c *call) runLimited(g *rateLimiter, allowed bool, key string, run func() object) object {
	if refusal := c.authorize(); refusal != nil {
		return refusal
	}
	if !allowed {
		return c.fail(http.StatusServiceUnavailable, "this command is off: set %s=true", key)
	}
	if !g.mu.TryLock() {
		return c.fail(http.StatusTooManyRequests, "this command is already running: try again when it has ended")
	}
	defer g.mu.Unlock()
	began := time.Now()
	if wait := g.passed.Add(c.options.TransferInterval).Sub(began); wait > 0 {
		seconds := int(math.Ceil(wait.Seconds()))
		c.writer.Header().Set("Retry-After", strconv.Itoa(seconds))
		return c.fail(http.StatusTooManyRequests, "this command ran a short while ago: try again in %d s, or lower admin.rateLimiterIntervalInMS", seconds)
	}
	answer := run()
	if c.status == http.StatusOK {
		g.passed = began
	}
	return answer
}
