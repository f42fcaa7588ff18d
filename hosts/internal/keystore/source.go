package keystore

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"sync"

	"github.com/spf13/afero"
)

// Credentials are what one end of a TLS connection presents, and whom it trusts.
type Credentials struct {
	Identity tls.Certificate
	Roots    *x509.CertPool // nil if there is no trust store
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
	next.Identity, keysErr = load(s.fs, s.keys, "key store", decodeIdentity)
	if s.trust.Path != "" {
		next.Roots, trustErr = load(s.fs, s.trust, "trust store", decodeRoots)
	}
	err = errors.Join(keysErr, trustErr)
	if err == nil {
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
