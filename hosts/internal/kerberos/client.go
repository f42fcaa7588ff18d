package kerberos

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/credentials"
	"github.com/pkg/errors"
	"github.com/spf13/afero"
)

// HostMark stands for the server's host in a service's principal.
const HostMark = "_HOST"

// Credentials say who a client is. With no keytab and no password, it is whoever the ticket cache names.
type Credentials struct {
	Principal        string // a keytab's first, if empty
	Keytab, Password string
}

// A Client gets tickets from a KDC. It is safe for concurrent use.
type Client struct {
	fs          afero.Fs
	config      Config
	credentials Credentials
}

// NewClient reads the files that $KRB5_CONFIG lists, or the system's. It asks no KDC yet.
func NewClient(fs afero.Fs, who Credentials) (*Client, error) {
	c := &Client{fs: fs, credentials: who}
	for _, path := range filepath.SplitList(cmp.Or(os.Getenv("KRB5_CONFIG"), SystemConfig)) {
		if exists, _ := afero.Exists(fs, path); !exists { // DNS may do without it
			continue
		}
		if err := c.config.Read(fs, path); err != nil {
			return nil, errors.Wrap(err, "cannot read krb5.conf")
		}
	}
	_, err := c.open()
	return c, err
}

// NewClientWith is NewClient for a krb5.conf that has been read.
func NewClientWith(fs afero.Fs, config Config, who Credentials) (*Client, error) {
	c := &Client{fs: fs, config: config, credentials: who}
	_, err := c.open()
	return c, err
}

// open reads the keytab or the ticket cache anew, so that a long session finds what kinit has renewed.
func (c *Client) open() (*client.Client, error) {
	who, settings := c.credentials, c.config.forClient()
	if who.Keytab == "" && who.Password == "" {
		return c.openCache()
	}
	noFAST := client.DisablePAFXFAST(true) // which Active Directory does not answer
	if who.Keytab == "" {
		name, realm, err := c.splitPrincipal(who.Principal)
		return client.NewWithPassword(name, realm, who.Password, settings, noFAST), err
	}
	content, err := readFile(c.fs, filePath(who.Keytab))
	if err != nil {
		return nil, errors.Wrap(err, "cannot read the keytab")
	}
	table, err := parseKeytab(who.Keytab, content)
	if err != nil {
		return nil, err
	}
	if who.Principal == "" && len(table.Entries) > 0 {
		who.Principal = table.Entries[0].Principal.String()
	}
	name, realm, err := c.splitPrincipal(who.Principal)
	if err != nil {
		return nil, err
	}
	keys, err := keysOf(table, who.Keytab, name+"@"+realm)
	// The KDC answers in the first type that is asked for, whether or not the keytab has it.
	settings.LibDefaults.DefaultTktEnctypeIDs = slices.DeleteFunc(slices.Clone(aesTypes), func(kind int32) bool {
		return !slices.ContainsFunc(keys, func(key serviceKey) bool { return key.KeyType == kind })
	})
	return client.NewWithKeytab(name, realm, table, settings, noFAST), err
}

func (c *Client) splitPrincipal(principal string) (name, realm string, err error) {
	name, realm, _ = strings.Cut(principal, "@")
	realm = cmp.Or(realm, c.config.Default("default_realm"))
	if realm == "" {
		err = errors.Errorf("%q has no realm: write NAME@REALM, or set default_realm in krb5.conf", principal)
	}
	return name, realm, err
}

func (c *Client) openCache() (opened *client.Client, err error) {
	name := cmp.Or(os.Getenv("KRB5CCNAME"), c.config.Default("default_ccache_name"), "/tmp/krb5cc_%{uid}")
	name = strings.NewReplacer("%{uid}", strconv.Itoa(os.Getuid()), "%{euid}", strconv.Itoa(os.Geteuid()), "%{TEMP}", os.TempDir()).Replace(name)
	path := filePath(name)
	if kind, _, hasKind := strings.Cut(path, ":"); hasKind && len(kind) > 1 && !strings.Contains(kind, "/") {
		return nil, errors.Errorf("the ticket cache %q is not a file: set KRB5CCNAME=FILE:/some/path and run kinit, or use a keytab or a password", name)
	}
	content, err := readFile(c.fs, path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the ticket cache (%w): run kinit, or use a keytab or a password", err)
	}
	if catchPanic(func() (err error) {
		var cache credentials.CCache
		if err := cache.Unmarshal(slices.Clip(content)); err != nil { // or it would read the spare capacity
			return err
		}
		opened, err = client.NewFromCCache(&cache, c.config.forClient())
		return err
	}) != nil {
		return nil, errors.Errorf("the ticket cache %q is damaged, or has no ticket-granting ticket: run kinit", path)
	}
	return opened, nil
}

// Begin gets a ticket for a service, such as zookeeper/_HOST or zk/zk1.example.com@EXAMPLE.COM.
func (c *Client) Begin(ctx context.Context, service, host string) (*Initiator, error) {
	kdc, err := c.open()
	if err != nil {
		return nil, err
	}
	defer kdc.Destroy()
	if err := catchPanic(kdc.Login); err != nil {
		return nil, errors.Wrapf(err, "cannot log in to Kerberos as %q (run kinit again, or check the keytab or password)", kdc.Credentials.CName().PrincipalNameString())
	}
	if !strings.Contains(service, HostMark) {
		return initiate(kdc, service)
	}
	// An address is no principal's host, and a name may be an alias. Java asks DNS in both cases.
	if _, notAddress := netip.ParseAddr(host); notAddress != nil {
		if x, err := initiate(kdc, withHost(service, host)); err == nil {
			return x, nil
		}
	}
	return initiate(kdc, withHost(service, canonicalName(ctx, host)))
}

func withHost(service, host string) string {
	return strings.ReplaceAll(service, HostMark, strings.ToLower(strings.TrimSuffix(host, ".")))
}

func canonicalName(ctx context.Context, host string) string {
	if addresses, _ := net.DefaultResolver.LookupHost(ctx, host); len(addresses) > 0 {
		if names, _ := net.DefaultResolver.LookupAddr(ctx, addresses[0]); len(names) > 0 {
			return names[0]
		}
	}
	return host
}

func initiate(kdc *client.Client, service string) (x *Initiator, err error) {
	name, realm, hasRealm := strings.Cut(service, "@")
	if hasRealm { // gokrb5 takes the realm only from here
		kdc.Config.DomainRealm[name[strings.LastIndex(name, "/")+1:]] = realm
	}
	err = catchPanic(func() error {
		ticket, key, err := kdc.GetServiceTicket(name)
		if err == nil {
			x, err = newInitiator(kdc.Credentials.CName(), kdc.Credentials.Realm(), ticket, key)
		}
		return err
	})
	return x, errors.Wrapf(err, "cannot get a ticket for %q (check --server-principal)", service)
}
