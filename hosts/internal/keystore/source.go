package keystore

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/spf13/afero"
)

// Credentials are what one end of a TLS connection presents, and whom it trusts.
type Credentials struct {
	// Identity is the best of the key store's for a server, whatever its host.
	Identity   tls.Certificate
	identities []tls.Certificate
	Trusted    []*x509.Certificate
	Roots      *x509.CertPool // of Trusted; nil if there is no trust store
}

// IdentitiesFor returns all of the key store's, the best first: valid now, then meant for the usage, then naming one of the hosts.
func (c *Credentials) IdentitiesFor(usage x509.ExtKeyUsage, hosts ...string) []tls.Certificate {
	now := time.Now()
	rank := func(leaf *x509.Certificate) (rank int) {
		for _, met := range []bool{
			now.After(leaf.NotBefore) && now.Before(leaf.NotAfter),
			len(leaf.ExtKeyUsage) == 0 || slices.Contains(leaf.ExtKeyUsage, usage),
			slices.ContainsFunc(hosts, func(host string) bool { return MatchesHost(leaf, host) }),
		} {
			rank *= 2
			if met {
				rank++
			}
		}
		return rank
	}
	return slices.SortedStableFunc(slices.Values(c.identities), func(a, b tls.Certificate) int { return rank(b.Leaf) - rank(a.Leaf) })
}

// A Source holds the credentials in a key store and a trust store. It is safe for concurrent use.
type Source struct {
	fs          afero.Fs
	keys, trust Store

	mu      sync.Mutex
	current *Credentials
	stamps  [2]stamp // of the files, just before they were last read
}

type stamp struct{ modified, size int64 }

// Open reads the stores. The trust store may have an empty Path.
func Open(fs afero.Fs, keys, trust Store) (*Source, error) {
	s := &Source{fs: fs, keys: keys, trust: trust}
	if err := s.Refresh(); err != nil {
		return nil, err
	}
	return s, nil
}

// Current returns the credentials that were last read without error.
func (s *Source) Current() *Credentials {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.current
}

// Refresh reads the stores again if either has changed. It reports each failed change once.
func (s *Source) Refresh() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	stamps := [2]stamp{s.stampOf(s.keys), s.stampOf(s.trust)}
	if s.current != nil && stamps == s.stamps {
		return nil
	}
	s.stamps = stamps
	var next Credentials
	var keysErr, trustErr error
	next.identities, keysErr = load(s.fs, s.keys, "key store", decodeIdentities)
	if s.trust.Path != "" {
		next.Trusted, trustErr = load(s.fs, s.trust, "trust store", decodeTrusted)
		next.Roots = x509.NewCertPool()
		for _, root := range next.Trusted {
			next.Roots.AddCert(root)
		}
	}
	err = errors.Join(keysErr, trustErr)
	if err == nil {
		next.Identity = next.IdentitiesFor(x509.ExtKeyUsageServerAuth)[0]
		s.current = &next
	}
	return err
}

func (s *Source) stampOf(store Store) stamp {
	info, err := s.fs.Stat(store.Path)
	if err != nil || store.Path == "" {
		return stamp{}
	}
	return stamp{info.ModTime().UnixNano(), info.Size()}
}
