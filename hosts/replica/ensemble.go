package replica

import (
	"log/slog"
	"math"
	"net"
	"unicode/utf8"

	"github.com/pkg/errors"
	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/core/roster"
	"github.com/paddock-zk/paddock/hosts/internal/keystore"
	"github.com/paddock-zk/paddock/hosts/internal/revocation"
	"github.com/paddock-zk/paddock/hosts/replica/internal/transport"
)

const (
	// MinSecretLength is the fewest characters in a peer secret.
	MinSecretLength = 16
	// MaxClusterNameBytes is the length of the longest cluster name.
	MaxClusterNameBytes = 255
)

// Ensemble is what a member's zoo.cfg says beyond the settings of a standalone server.
type Ensemble struct {
	// ID is the member's myid.
	ID roster.ID
	// Roster must list ID. It gives the first membership and the peers' addresses. After that the membership is the one in the log.
	Roster roster.Roster
	// InitLimit is how many ticks the transfer of a snapshot may stand still.
	InitLimit int
	// SyncLimit is how many ticks of silence, at most, make members give up on one another.
	SyncLimit int
	// ReadOnlyMode serves reads, to clients that allow it, while there is no quorum.
	ReadOnlyMode bool
	// AllowLoneVoter lets a reconfig leave one participant. It is standaloneEnabled=false.
	AllowLoneVoter bool
	// ListenOnAllIPs listens for peers on every interface, rather than on the host in the member's server line.
	ListenOnAllIPs bool
	// DynamicConfigFile, if set, is where Roster came from. It is rewritten after a reconfig.
	DynamicConfigFile string

	// ClusterName must be the same on every member.
	ClusterName string
	// Secret, if set, authenticates members to one another and encrypts their links.
	Secret string
	// TLS, if set, does so in place of Secret.
	TLS *TLS
}

// A Store is the path and password of a PEM, PKCS#12 or JKS file.
type Store = keystore.Store

// TLS is mutual TLS between members, as ZooKeeper's ssl.quorum.* keys describe it.
type TLS struct {
	KeyStore, TrustStore Store
	// SkipHostCheck accepts any trusted certificate, whatever host it names.
	SkipHostCheck bool
	// SkipCallerHostCheck does so only on the links that others open.
	SkipCallerHostCheck bool
	// NoReverseLookup does not accept a certificate for a name that only a look-up of the member's address gives.
	NoReverseLookup bool
	// CheckCRL and CheckOCSP refuse a member whose certificate is revoked, or whose issuer cannot be asked.
	CheckCRL, CheckOCSP bool
	// Reload gives each new link the stores as they then are.
	Reload bool
}

func (e *Ensemble) check(tickMs int) error {
	_, listed := e.Roster.Find(e.ID)
	switch {
	case !listed:
		return errors.Errorf("this member's id is %d, and there is no server.%d: add that line, or correct the id", e.ID, e.ID)
	case min(e.InitLimit, e.SyncLimit, tickMs) < 1 || max(e.InitLimit, e.SyncLimit) > math.MaxInt32/tickMs:
		return errors.New("initLimit, syncLimit and tickTime must be at least 1, and each limit under 24 days: 10, 5 and 2000 are usual")
	case len(e.ClusterName) > MaxClusterNameBytes || !utf8.ValidString(e.ClusterName):
		return errors.Errorf("paddock.clusterName must be text of at most %d bytes", MaxClusterNameBytes)
	case e.Secret != "" && utf8.RuneCountInString(e.Secret) < MinSecretLength:
		return errors.Errorf("the peer secret must have at least %d characters: openssl rand -hex 32 makes a good one", MinSecretLength)
	case e.TLS != nil && (e.TLS.KeyStore.Path == "" || e.TLS.TrustStore.Path == ""):
		return errors.New("sslQuorum=true needs both ssl.quorum.keyStore.location and ssl.quorum.trustStore.location")
	}
	return e.Roster.CheckSessionIDs()
}

// auth returns nil if members do not authenticate.
func (e *Ensemble) auth(fs afero.Fs, logger *slog.Logger) (transport.Auth, error) {
	if e.Secret != "" {
		return transport.SharedSecret(e.Secret)
	}
	if e.TLS == nil {
		return nil, nil
	}
	source, err := keystore.Open(fs, e.TLS.KeyStore, e.TLS.TrustStore)
	if err != nil {
		return nil, errors.Wrap(err, "sslQuorum")
	}
	own, _ := e.Roster.Find(e.ID)
	return &transport.Certificates{
		OwnHosts: own.Hosts(), Revoked: revocation.New(e.TLS.CheckCRL, e.TLS.CheckOCSP),
		Source: source, Reload: e.TLS.Reload, NoReverseLookup: e.TLS.NoReverseLookup, Logger: logger,
		CheckCalled: !e.TLS.SkipHostCheck, CheckCaller: !e.TLS.SkipHostCheck && !e.TLS.SkipCallerHostCheck,
	}, nil
}

// CheckAuth reports why Start would refuse the way in which members authenticate. The listener is Options.PeerListener.
func (e *Ensemble) CheckAuth(given net.Listener) error {
	switch {
	case e.Secret != "" && e.TLS != nil:
		return errors.New("there is both a peer secret and sslQuorum=true: keep one")
	case e.Secret != "" || e.TLS != nil:
		return nil
	}
	const why = ", and anyone who can reach a peer port could read and change all the data: " + transport.AuthRemedy
	for _, s := range e.Roster.Servers {
		for _, a := range s.Addresses() {
			if !transport.IsLoopback(a.Host) {
				return errors.Errorf("server.%d is at %s, which is not localhost or a loopback address"+why, s.ID, a.Host)
			}
		}
	}
	switch {
	case given == nil && e.ListenOnAllIPs:
		return errors.New("quorumListenOnAllIPs opens the peer port beyond loopback" + why)
	case given != nil && !transport.IsLocal(given.Addr()):
		return errors.Errorf("the peer port is at %s, which is not loopback"+why, given.Addr())
	}
	return nil
}
