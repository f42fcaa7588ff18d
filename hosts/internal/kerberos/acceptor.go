// Package kerberos is both halves of SASL GSSAPI (RFC 4752) on gokrb5, and ZooKeeper's rules for names.
//
// The server's half never asks a KDC: a keytab is all that it needs. No error quotes a key.
package kerberos

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/jcmturner/gokrb5/v8/iana/flags"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"
	"github.com/spf13/afero"
)

// A Service is the principal that clients get tickets for.
type Service struct {
	Principal string // with its realm
	Keytab    string
	ClockSkew time.Duration
	Names     Names
}

// An Acceptor checks clients' tickets. It is safe for concurrent use.
type Acceptor struct {
	// Logger may be set before the first login.
	Logger *slog.Logger

	service Service
	now     func() time.Time

	mu      sync.Mutex
	keys    keySource
	replays replayCache
}

// NewAcceptor fails unless the keytab has a key for the principal. Each login reads the file again.
func NewAcceptor(fs afero.Fs, service Service) (*Acceptor, error) {
	a := &Acceptor{
		Logger: slog.New(slog.DiscardHandler), service: service, now: time.Now,
		keys:    keySource{fs: fs, path: filePath(service.Keytab), principal: service.Principal},
		replays: replayCache{byMinute: map[int64]map[[16]byte]struct{}{}},
	}
	if err := a.keys.load(); err != nil {
		return nil, err
	}
	return a, nil
}

// HasAESKey reports whether the keytab, as last read, has one for the principal.
func (a *Acceptor) HasAESKey() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.ContainsFunc(a.keys.keys, func(key serviceKey) bool { return slices.Contains(aesTypes, key.KeyType) })
}

// Negotiate returns the id that the token of an HTTP Negotiate header proves (RFC 4559).
func (a *Acceptor) Negotiate(token []byte) (user string, err error) {
	proved, err := a.accept(withoutSPNEGO(token))
	if err != nil {
		return "", err
	}
	return proved.user, nil
}

// A login is a request whose ticket and authenticator have passed every check.
type login struct {
	user          string
	sessionKey    types.EncryptionKey
	authenticator types.Authenticator
}

// signingKey is the key of the wrap tokens.
func (l *login) signingKey() types.EncryptionKey {
	if l.authenticator.SubKey.KeyValue != nil {
		return l.authenticator.SubKey
	}
	return l.sessionKey
}

// accept does not use gokrb5's VerifyAPREQ, which takes the client's realm from the authenticator, where the client can write any.
func (a *Acceptor) accept(token []byte) (*login, error) {
	message, isKerberos := unframe(requestPrefix, token)
	if !isKerberos {
		return nil, errors.New("the client chose another mechanism, such as DIGEST-MD5: only Kerberos is offered")
	}
	var request messages.APReq
	if len(message) > maxTokenBytes || catchPanic(func() error { return request.Unmarshal(message) }) != nil {
		return nil, errMalformed
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	ticket, err := a.openTicket(&request.Ticket)
	if err != nil {
		return nil, err
	}
	name := ticket.CName.PrincipalNameString() + "@" + ticket.CRealm
	proved := &login{user: a.service.Names.ID(name), sessionKey: ticket.Key}
	if err := cmp.Or(checkName(ticket), a.checkLifetime(ticket)); err != nil {
		return nil, fmt.Errorf("%.200q: %w", name, err)
	}
	if err := a.checkAuthenticator(request.EncryptedAuthenticator, ticket, proved); err != nil {
		return nil, fmt.Errorf("%.200q: %w", name, err)
	}
	return proved, nil
}

// openTicket goes by the key alone. The service's name in a ticket is not protected, and may be an alias.
func (a *Acceptor) openTicket(ticket *messages.Ticket) (*messages.EncTicketPart, error) {
	key, found := keyFor(a.keys.current(a.Logger), ticket.EncPart)
	if !found || catchPanic(func() error { return ticket.Decrypt(key.EncryptionKey) }) != nil {
		return nil, fmt.Errorf("no key of %q in the keytab opens the ticket, which is for %.200q with key version %d and encryption type %d",
			a.service.Principal, ticket.SName.PrincipalNameString()+"@"+ticket.Realm, ticket.EncPart.KVNO, ticket.EncPart.EType)
	}
	return &ticket.DecryptedEncPart, nil
}

// checkName refuses what ZooKeeper cannot parse, and what would read as another principal's name.
func checkName(ticket *messages.EncTicketPart) error {
	parts := ticket.CName.NameString
	if len(parts) < 1 || len(parts) > 2 || strings.ContainsAny(strings.Join(parts, "")+ticket.CRealm, "/@") {
		return errors.New("the principal is not of the form name@REALM or name/host@REALM")
	}
	return nil
}

func (a *Acceptor) checkLifetime(ticket *messages.EncTicketPart) error {
	now, skew := a.now(), a.service.ClockSkew
	if ticket.StartTime.Sub(now) > skew || ticket.Flags.At(flags.Invalid) == 1 {
		return errors.New("the ticket is not valid yet")
	}
	if now.Sub(ticket.EndTime) > skew {
		return errors.New("the ticket has expired")
	}
	return nil
}

func (a *Acceptor) checkAuthenticator(encrypted types.EncryptedData, ticket *messages.EncTicketPart, proved *login) error {
	plain, err := decrypt(encrypted, ticket.Key, keyusage.AP_REQ_AUTHENTICATOR)
	claimed := &proved.authenticator
	if err != nil || catchPanic(func() error { return claimed.Unmarshal(plain) }) != nil ||
		claimed.CRealm != ticket.CRealm || !claimed.CName.Equal(ticket.CName) {
		return errors.New("the authenticator does not belong to the ticket")
	}
	if !slices.Contains(aesTypes, ticket.Key.KeyType) || !slices.Contains(aesTypes, proved.signingKey().KeyType) {
		return errors.New("the session's key is RC4 or DES: enable AES for the client and the service at the KDC")
	}
	now, skew := a.now(), a.service.ClockSkew
	if apart := now.Sub(claimed.CTime).Abs(); apart > skew {
		return fmt.Errorf("the client's clock is %v from the server's, and %v is allowed", apart.Round(time.Second), skew)
	}
	return a.replays.admit(plain, claimed.CTime, now.Add(-skew))
}
