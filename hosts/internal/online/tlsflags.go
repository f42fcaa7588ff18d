package online

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"

	"github.com/pkg/errors"
	"github.com/spf13/pflag"
)

// TLSFlags are the --tls flags of a command that connects to a server.
type TLSFlags struct {
	on                                    bool
	caFile, certFile, keyFile, serverName string
}

// Register adds the flags to a command's.
func (f *TLSFlags) Register(set *pflag.FlagSet) {
	set.BoolVar(&f.on, "tls", false, "connect with TLS; each --tls-* flag implies it")
	set.StringVar(&f.caFile, "tls-ca", "", "trust the certificates in this PEM `file`, rather than the system's")
	set.StringVar(&f.certFile, "tls-cert", "", "present the client certificate in this PEM `file`")
	set.StringVar(&f.keyFile, "tls-key", "", "its key's PEM `file`, if that is another")
	set.StringVar(&f.serverName, "tls-server-name", "", "expect this `name` in the server's certificate, rather than its host")
}

// Config returns nil if none of the flags was given.
func (f *TLSFlags) Config() (*tls.Config, error) {
	if !f.on && cmp.Or(f.caFile, f.certFile, f.keyFile, f.serverName) == "" {
		return nil, nil
	}
	config := &tls.Config{ServerName: f.serverName}
	if f.caFile != "" {
		authorities, err := os.ReadFile(f.caFile)
		if err != nil {
			return nil, errors.Wrap(err, "cannot read --tls-ca")
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, fmt.Errorf("--tls-ca %q holds no certificate in PEM", f.caFile)
		}
	}
	if f.certFile == "" && f.keyFile != "" {
		return nil, errors.New("--tls-key needs --tls-cert")
	}
	if f.certFile != "" {
		identity, err := tls.LoadX509KeyPair(f.certFile, cmp.Or(f.keyFile, f.certFile))
		if err != nil {
			return nil, errors.Wrapf(err, "--tls-cert %q needs a certificate and, there or in --tls-key, its unencrypted key, both in PEM", f.certFile)
		}
		config.Certificates = []tls.Certificate{identity}
	}
	return config, nil
}
