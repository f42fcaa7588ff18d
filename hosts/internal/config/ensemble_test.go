package config

import (
	"maps"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/core/roster"
	"github.com/paddock-zk/paddock/hosts/replica"
)

const (
	limits  = "dataDir=/d\ninitLimit=10\nsyncLimit=5\n"
	servers = "server.1=zk1:2888:3888;2181\nserver.2=zk2:2888:3888;10.0.0.2:2182\nserver.3=zk3:2888:3888:observer\n"
	member  = limits + servers
	secret  = "hunter2 hunter2 hunter2"
)

type files map[string]string

// loadMember reads a zoo.cfg beside other files. The myid is 1 unless they have one.
func loadMember(t *testing.T, file string, others files, properties ...string) (Config, error) {
	t.Helper()
	fs, all := afero.NewMemMapFs(), files{"zoo.cfg": file, "/d/myid": "1\n"}
	maps.Copy(all, others)
	for name, content := range all {
		if err := afero.WriteFile(fs, name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return Load(fs, Options{File: "zoo.cfg", Properties: properties})
}

func mustLoadMember(t *testing.T, file string, others files, properties ...string) Config {
	t.Helper()
	c, err := loadMember(t, file, others, properties...)
	if err != nil {
		t.Fatalf("%q with %q: %v", file, others, err)
	}
	return c
}

func TestEveryEnsembleKeyTakesEffect(t *testing.T) {
	members, err := roster.Parse(servers)
	if err != nil {
		t.Fatal(err)
	}
	for lines, change := range map[string]func(*replica.Ensemble){
		"peerType=Participant":         func(*replica.Ensemble) {},
		"standaloneEnabled=false":      func(e *replica.Ensemble) { e.AllowLoneVoter = true },
		"readonlymode.enabled=true":    func(e *replica.Ensemble) { e.ReadOnlyMode = true },
		"quorumListenOnAllIPs=true":    func(e *replica.Ensemble) { e.ListenOnAllIPs = true },
		"paddock.clusterName=blue":     func(e *replica.Ensemble) { e.ClusterName = "blue" },
		"paddock.peerSecret=" + secret: func(e *replica.Ensemble) { e.Secret = secret },
		"paddock.peerSecretFile=/s":    func(e *replica.Ensemble) { e.Secret = secret },
		`sslQuorum=true
		ssl.quorum.keyStore.location=/k
		ssl.quorum.keyStore.type=pkcs12
		ssl.quorum.keyStore.password=overridden
		ssl.quorum.keyStore.passwordPath=/s
		ssl.quorum.trustStore.location=/t
		ssl.quorum.trustStore.password=p
		ssl.quorum.hostnameVerification=false
		ssl.quorum.clientHostnameVerification=false
		ssl.quorum.allowReverseDnsLookup=false
		ssl.quorum.ocsp=true
		com.sun.net.ssl.checkRevocation=true
		sslQuorumReloadCertFiles=true`: func(e *replica.Ensemble) {
			e.TLS = &replica.TLS{
				KeyStore: replica.Store{Path: "/k", Password: secret}, TrustStore: replica.Store{Path: "/t", Password: "p"},
				SkipHostCheck: true, SkipCallerHostCheck: true, NoReverseLookup: true, Reload: true, CheckCRL: true, CheckOCSP: true,
			}
		},
	} {
		want := &replica.Ensemble{ID: 1, Roster: members, InitLimit: 10, SyncLimit: 5}
		change(want)
		c := mustLoadMember(t, member+lines, files{"/s": "\uFEFF" + secret + "\r\n"})
		if diff := cmp.Diff(want, c.Ensemble); diff != "" {
			t.Errorf("%s:\n%s", lines, diff)
		}
		wantWarning(t, c, "")
	}
	wantWarning(t, mustLoadMember(t, member+"quorum.auth.serverRequireSasl=true\npaddock.peerSecret="+secret, nil), "")
	wantWarning(t, mustLoadMember(t, member+"server.4=a:1:2|b:1:2\nmultiAddress.enabled=true", nil), "")
	wantWarning(t, mustLoadMember(t, member+"server.4=a:1:2|b:1:2", nil), "would stop ZooKeeper")
	wantWarning(t, mustLoadMember(t, member, files{"/d/myid": "1\n2\n"}), "the first counts")
	wantWarning(t, mustLoadMember(t, member+"peerType=observer", nil), "disagrees with server.1")
	wantWarning(t, mustLoadMember(t, member+"ssl.quorum.keyStore.location=/k", nil), "no effect without sslQuorum=true")
}

func TestMyidFitsInASessionID(t *testing.T) {
	const withTTL = "extendedTypesEnabled=true\n"
	as := func(id, more string) (Config, error) {
		return loadMember(t, member+"server."+id+"=zk4:2888:3888;2181\n"+more, files{"/d/myid": id})
	}
	for id, more := range map[string]string{"254": withTTL, "255": "", "1001": ""} {
		if _, err := as(id, more); err != nil {
			t.Errorf("myid %s with %q: %v", id, more, err)
		}
	}
	_, err := as("255", withTTL)
	wantError(t, err, "myid", "extendedTypesEnabled=false")
	_, err = as("1001", withTTL)
	wantError(t, err, "myid", "up to 254")
	_, err = as("258", "")
	wantError(t, err, "server.2 and server.258 could issue the same session id")
}

func TestMyidAsPeopleSaveIt(t *testing.T) {
	for _, content := range []string{"2", "2\r\n", "2\n2\n", "2\r1", " 02 \n\n", "\uFEFF2", "\xff\xfe2\x00\r\x00\n\x00"} {
		if id := mustLoadMember(t, member, files{"/d/myid": content}).Ensemble.ID; id != 2 {
			t.Errorf("%q gives %d", content, id)
		}
	}
	for content, want := range map[string]string{"": "one number", "1 2": "one number", "server.1": "one number", "4": "no server.4"} {
		_, err := loadMember(t, member, files{"/d/myid": content})
		wantError(t, err, "myid", want)
	}
	_, err := load(t, member, Options{})
	wantError(t, err, "echo 1 > myid")
}

func TestClientAddressOfAMember(t *testing.T) {
	for _, test := range [][3]string{
		{"1", "", "0.0.0.0:2181"},
		{"2", "", "10.0.0.2:2182"},
		{"2", "clientPort=2182", "10.0.0.2:2182"},
		{"2", "clientPort=2182\nclientPortAddress=10.0.0.2", "10.0.0.2:2182"},
		{"3", "clientPort=7", ":7"},
	} {
		if got := mustLoadMember(t, member+test[1], files{"/d/myid": test[0]}).Listen; got != test[2] {
			t.Errorf("%q gives %q", test, got)
		}
	}
	_, err := loadMember(t, member, files{"/d/myid": "3"})
	wantError(t, err, "no clientPort")
}

func TestALoneParticipantRunsStandaloneUnlessToldNotTo(t *testing.T) {
	const lone = "server.1=localhost:2888:3888;7\n"
	if c := mustLoad(t, "dataDir=/d\n"+lone, Options{}); c.Ensemble != nil || c.Listen != "0.0.0.0:7" {
		t.Errorf("got %+v on %s", c.Ensemble, c.Listen)
	}
	if mustLoadMember(t, limits+lone+"standaloneEnabled=false", nil).Ensemble == nil {
		t.Error("standaloneEnabled=false had no effect")
	}
}

func TestVersionOfADynamicFile(t *testing.T) {
	for _, test := range []struct {
		name, extra string
		version     int64
		warning     string
	}{
		{"/zoo.cfg.dynamic", "", 0, ""},
		{"/zoo.cfg.dynamic.10000000a", "", 0x10000000a, ""},
		{"/zoo.cfg.dynamic.1", replica.VersionComment + "2f\r\n", 0x2f, ""},
		{"/zoo.cfg.dynamic", "version=2f\n", 0x2f, "would stop ZooKeeper"},
	} {
		c := mustLoadMember(t, limits+"dynamicConfigFile="+test.name, files{test.name: test.extra + servers})
		if e := c.Ensemble; e.Roster.Version != test.version || len(e.Roster.Servers) != 3 || e.DynamicConfigFile != test.name {
			t.Errorf("%+v gives %+v", test, e)
		}
		wantWarning(t, c, test.warning)
	}
}

func TestEnsemblesThatDoNotStart(t *testing.T) {
	const tls = member + "sslQuorum=true\n"
	for file, want := range map[string]string{
		"dataDir=/d\n" + servers:                                     "add syncLimit=5",
		member + "initLimit=0":                                       "at least 1",
		member + "server.4=zk4:2888":                                 "zoo.cfg:7: server.4 must be of the form",
		member + "server.4=zk4:2888:3888 # new":                      "no quotes or comment",
		member + "server.4=a:1:2|zk1:2888:2":                         "both have the address",
		member + "quorum.auth.serverRequireSasl=yes":                 "must be true or false",
		member + "quorum.auth.enableSasl=true":                       "add paddock.peerSecretFile",
		member + "server.4=zk1:2888:3888":                            "both have the address",
		member + "clientPort=2182":                                   "differs from the client address in server.1",
		member + "clientPort=2181\nclientPortAddress=127.0.0.1":      "differs",
		member + "clientPortAddress=127.0.0.1":                       "without clientPort",
		member + "peerType=voter":                                    "observer or participant",
		member + "dynamicConfigFile=/servers":                        "server.1 cannot be here",
		limits + "dynamicConfigFile=/absent":                         "cannot be read",
		limits + "dynamicConfigFile=/settings":                       "/settings:1: tickTime cannot be in",
		limits + "dynamicConfigFile=/groups":                         "hierarchical quorums",
		minimal + "standaloneEnabled=false":                          "no server line",
		limits + "server.1=a:1:2\nserver.2=b:1:2:observer":           "standaloneEnabled=false",
		member + "paddock.peerSecret=hunter2":                        "at least 16",
		member + "paddock.peerSecret=":                               "at least 16",
		member + "paddock.peerSecret=${ZOOKEEPER_PEER_SECRET}":       "is a variable",
		member + "paddock.peerSecretFile=/short":                     "at least 16",
		member + "paddock.peerSecretFile=" + secret:                  "cannot be read",
		member + "paddock.peerSecretFile=/short\npaddock.peerSecret": "keep one",
		member + "paddock.clusterName=a\\u001bb":                     "ASCII",
		member + "sslQuorum=yes":                                     "true or false",
		tls + "ssl.quorum.keyStore.location=/k":                      "needs ssl.quorum.trustStore.location",
		tls + "ssl.quorum.keyStore.type=BCFKS":                       "PEM, PKCS12 or JKS",
	} {
		_, err := loadMember(t, file, files{
			"/servers": servers, "/settings": "tickTime=1\n" + servers, "/groups": servers + "group.1=1:2", "/short": "hunter2\n",
		})
		wantError(t, err, want)
		if err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: said %v", file, err)
		}
	}
}
