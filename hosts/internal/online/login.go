package online

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/pkg/errors"
	"github.com/spf13/afero"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/paddock-zk/paddock/core/sasl/digestmd5"
	"github.com/paddock-zk/paddock/hosts/internal/client"
	"github.com/paddock-zk/paddock/hosts/internal/kerberos"
)

const (
	maxPasswordBytes       = 4096
	defaultServerPrincipal = "zookeeper/" + kerberos.HostMark
)

// loginFlags say who the client is.
type loginFlags struct {
	user, passwordFile                 string
	mechanism, keytab, serverPrincipal string
	neverPrompt                        bool
}

func (f *loginFlags) register(set *pflag.FlagSet) {
	set.StringVarP(&f.user, "user", "u", "", "authenticate as `name`, by digest unless there is --sasl (default $PADDOCK_USER)")
	set.StringVar(&f.passwordFile, "password-file", "", "read the password from `file`, rather than $PADDOCK_PASSWORD or a prompt")
	set.StringVar(&f.mechanism, "sasl", "", "log in by SASL, with the `mechanism` digest-md5 or kerberos (default $PADDOCK_SASL)")
	set.StringVar(&f.keytab, "keytab", "", "take the Kerberos key from `file`, rather than a password or kinit's tickets")
	set.StringVar(&f.serverPrincipal, "server-principal", "", "the server's Kerberos `principal` (default "+defaultServerPrincipal+")")
}

func (f *loginFlags) apply(o *client.Options) error {
	user, mechanism := cmp.Or(f.user, os.Getenv("PADDOCK_USER")), cmp.Or(f.mechanism, os.Getenv("PADDOCK_SASL"))
	forKerberos := f.keytab != "" || f.serverPrincipal != ""
	if user == "" && f.passwordFile != "" {
		return errors.New("--password-file needs --user")
	}
	switch name := strings.ToLower(mechanism); {
	case name == "kerberos" || name == "gssapi" || forKerberos && f.mechanism == "":
		return f.useKerberos(o, user)
	case name != "" && name != "digest-md5":
		return fmt.Errorf("the SASL mechanism is %q: make it digest-md5 or kerberos", mechanism)
	case forKerberos:
		return errors.New("--keytab and --server-principal are for --sasl kerberos")
	case name != "":
		return f.useDigestMD5(o, user)
	}
	return f.useDigest(o, user)
}

func (f *loginFlags) useDigest(o *client.Options, user string) error {
	if user == "" {
		return nil
	}
	if strings.Contains(user, ":") {
		return errors.New("--user takes a name alone: give the password by --password-file, $PADDOCK_PASSWORD or the prompt")
	}
	password, err := f.password(user)
	o.Digest = user + ":" + password
	return err
}

func (f *loginFlags) useDigestMD5(o *client.Options, user string) error {
	if user == "" {
		return errors.New("--sasl digest-md5 needs --user")
	}
	password, err := f.password(user)
	o.SASL = func(context.Context, string) (client.Login, error) {
		return &digestmd5.Client{User: user, Password: password, Nonce: rand.Text()}, nil
	}
	return err
}

func (f *loginFlags) useKerberos(o *client.Options, user string) (err error) {
	who := kerberos.Credentials{Principal: user, Keytab: f.keytab}
	if f.keytab != "" && f.passwordFile != "" {
		return errors.New("--keytab needs no --password-file: remove one of the two")
	}
	if f.keytab == "" && user != "" {
		who.Password, err = f.password(user)
		if err != nil {
			return err
		}
	}
	tickets, err := kerberos.NewClient(afero.NewOsFs(), who)
	o.SASL = func(ctx context.Context, host string) (client.Login, error) {
		return tickets.Begin(ctx, cmp.Or(f.serverPrincipal, defaultServerPrincipal), host)
	}
	return err
}

func (f *loginFlags) password(user string) (password string, err error) {
	password = os.Getenv("PADDOCK_PASSWORD")
	if f.passwordFile != "" {
		password, err = readPassword(f.passwordFile)
	} else if password == "" && !f.neverPrompt && isTerminal(os.Stdin) {
		password, err = askPassword(user)
	}
	if err == nil && password == "" {
		err = fmt.Errorf("there is no password for %q: give --password-file or set PADDOCK_PASSWORD", user)
	}
	return password, err
}

func askPassword(user string) (string, error) {
	fmt.Fprintf(os.Stderr, "Password for %q: ", user)
	defer fmt.Fprintln(os.Stderr)
	password, err := term.ReadPassword(int(os.Stdin.Fd()))
	return string(password), errors.Wrap(err, "cannot read the password")
}

func readPassword(name string) (string, error) {
	file, err := os.Open(name)
	if err != nil {
		return "", errors.Wrap(err, "cannot read the password")
	}
	defer file.Close() //nolint:errcheck // only read
	content, err := io.ReadAll(io.LimitReader(asUTF8(file), maxPasswordBytes+1))
	password := strings.TrimRight(string(content), "\r\n")
	if len(content) > maxPasswordBytes || strings.Contains(password, "\n") {
		return "", fmt.Errorf("%q must hold the password alone, on one line of at most %d bytes", name, maxPasswordBytes)
	}
	return password, errors.Wrap(err, "cannot read the password")
}
