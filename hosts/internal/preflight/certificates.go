package preflight

import (
	"context"
	"time"

	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/hosts/internal/config"
	"github.com/paddock-zk/paddock/hosts/internal/keystore"
)

// An endpoint is a use of TLS.
type endpoint struct {
	key         string // which turns it on
	keys, trust keystore.Store
}

func endpointsOf(cfg *config.Config) (all []endpoint) {
	if t := cfg.TLS; t != nil {
		all = append(all, endpoint{"secureClientPort", t.KeyStore, t.TrustStore})
	}
	if e := cfg.Ensemble; e != nil && e.TLS != nil {
		all = append(all, endpoint{"sslQuorum", e.TLS.KeyStore, e.TLS.TrustStore})
	}
	return all
}

// open returns nothing if no key store is named, which config.Load has reported.
func (e endpoint) open(fs afero.Fs) (*keystore.Source, error) {
	if e.keys.Path == "" {
		return nil, nil
	}
	return keystore.Open(fs, e.keys, e.trust)
}

func (r *Report) checkCertificates(ctx context.Context, fs afero.Fs, cfg *config.Config) {
	for _, e := range endpointsOf(cfg) {
		if source, _ := e.open(fs); source != nil { // Load has reported any error
			r.checkExpiry(e.key, source.Current())
		}
	}
}

// expiryNotice is how long before a certificate expires there is a warning.
const expiryNotice = 14 * 24 * time.Hour

func (r *Report) checkExpiry(key string, credentials *keystore.Credentials) {
	leaf, now := credentials.Identity.Leaf, time.Now()
	switch {
	case now.After(leaf.NotAfter):
		r.refuse("%s: the certificate of %q expired at %s: renew it", key, leaf.Subject, leaf.NotAfter.Format(time.RFC3339))
	case now.Before(leaf.NotBefore):
		r.refuse("%s: the certificate of %q is not valid until %s: check this machine's clock", key, leaf.Subject, leaf.NotBefore.Format(time.RFC3339))
	case now.Add(expiryNotice).After(leaf.NotAfter):
		r.warn("%s: the certificate of %q expires at %s: renew it soon", key, leaf.Subject, leaf.NotAfter.Format(time.RFC3339))
	}
}
