package admin

import (
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

// A guard keeps web pages from using a browser to reach the server.
type guard struct {
	name       string // as configured
	isLoopback bool
}

func (g guard) protect(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'")
		w.Header().Set("Cache-Control", "no-store")
		switch {
		case g.isLoopback && !g.isOwnName(r.Host):
			http.Error(w, "this port is on loopback, and answers only to localhost or an IP address: use one of those as the host", http.StatusForbidden)
		case isCrossSite(r):
			http.Error(w, "requests that come from another site's page are refused: enter the address by hand", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// isOwnName is false for any name that an attacker's DNS could point at loopback.
func (g guard) isOwnName(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	_, notAddress := netip.ParseAddr(host)
	return notAddress == nil || host == "" || strings.EqualFold(host, "localhost") || strings.EqualFold(host, g.name)
}

// isCrossSite covers GET too, unlike http.CrossOriginProtection, since ZooKeeper's GET commands change things.
func isCrossSite(r *http.Request) bool {
	if site := r.Header.Get("Sec-Fetch-Site"); site != "" {
		return site != "none" && site != "same-origin"
	}
	for _, source := range []string{r.Header.Get("Origin"), r.Referer()} {
		if from, err := url.Parse(source); source != "" && (err != nil || !strings.EqualFold(from.Host, r.Host)) {
			return true
		}
	}
	return false
}
