package config

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/core"
)

const minimal = "dataDir=/d\nclientPort=2181\n"

// load reads file as zoo.cfg, on a disk where a server has run in each of dirsWithData.
func load(t testing.TB, file string, o Options, dirsWithData ...string) (Config, error) {
	t.Helper()
	fs := afero.NewMemMapFs()
	o.File = "zoo.cfg"
	if err := afero.WriteFile(fs, o.File, []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, dir := range dirsWithData {
		if err := afero.WriteFile(fs, dir+"/version-2/snapshot.0", nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return Load(fs, o)
}

func mustLoad(t *testing.T, file string, o Options, dirsWithData ...string) Config {
	t.Helper()
	c, err := load(t, file, o, dirsWithData...)
	if err != nil {
		t.Fatalf("%q: %v", file, err)
	}
	return c
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("error is %v, want one with %q", err, part)
		}
	}
}

// wantWarning asks for one warning that has part, or for none if part is empty.
func wantWarning(t *testing.T, c Config, part string) {
	t.Helper()
	if part == "" && len(c.Warnings) == 0 {
		return
	}
	if part == "" || len(c.Warnings) != 1 || !strings.Contains(c.Warnings[0], part) {
		t.Errorf("warnings are %q, want %q", c.Warnings, part)
	}
}

func flags(properties ...string) Options { return Options{Properties: properties} }

func minimalSettings() core.Settings {
	s := core.DefaultSettings()
	s.DataDir, s.ClientPort = "/d", 2181
	s.AllowTTL = false
	return s
}

func TestDefaultsWithoutAFile(t *testing.T) {
	want := Config{Listen: "127.0.0.1:2181", Engine: core.DefaultSettings()}
	want.Engine.DataDir, want.Engine.ClientPort, want.Engine.TickMs = "./paddock-data", 2181, 2000
	want.Engine.PurgeAfterSnapshot, want.Engine.SnapSizeLimitKB, want.Engine.MaxConnsPerAddress = true, 262144, 0
	want.Engine.FourLetterWords = []string{"conf", "envi", "isro", "mntr", "ruok", "srvr", "cons"}
	got, err := Load(afero.NewMemMapFs(), Options{})
	if diff := cmp.Diff(want, got, exceptMonitoring); err != nil || diff != "" {
		t.Errorf("error %v, diff:\n%s", err, diff)
	}
}

func TestDefaultsWithAFileAreZooKeepers(t *testing.T) {
	want := Config{Listen: ":2181", Engine: minimalSettings()}
	if diff := cmp.Diff(want, mustLoad(t, minimal, Options{}), exceptMonitoring); diff != "" {
		t.Error(diff)
	}
}

func TestAddressWithoutAFile(t *testing.T) {
	for _, test := range []struct {
		options    Options
		listen     string
		perAddress int
	}{
		{Options{Listen: "localhost:0"}, "localhost:0", 0},
		{Options{Listen: "[::1]:7"}, "[::1]:7", 0},
		{Options{Listen: ":7"}, ":7", 60},
		{flags("clientPort=7"), "127.0.0.1:7", 0},
		{flags("clientPortAddress=0.0.0.0"), "0.0.0.0:2181", 60},
		{flags("maxClientCnxns=60"), "127.0.0.1:2181", 60},
	} {
		c, err := Load(afero.NewMemMapFs(), test.options)
		if err != nil || c.Listen != test.listen || c.Engine.MaxConnsPerAddress != test.perAddress {
			t.Errorf("%+v: got %q, limit %d, error %v", test, c.Listen, c.Engine.MaxConnsPerAddress, err)
		}
	}
}

func TestAddressFromAFile(t *testing.T) {
	for value, want := range map[string]string{
		"zk-1.example": "zk-1.example:2181", "::1": "[::1]:2181", "[::1]": "[::1]:2181", "": "127.0.0.1:2181",
	} {
		if got := mustLoad(t, minimal+"clientPortAddress="+value, Options{}).Listen; got != want {
			t.Errorf("clientPortAddress=%s: got %q, want %q", value, got, want)
		}
	}
	c := mustLoad(t, minimal+"clientPortAddress=0.0.0.0", Options{Listen: "127.0.0.1:7"})
	if c.Listen != "127.0.0.1:7" || c.Engine.ClientPort != 7 || c.Engine.MaxConnsPerAddress != 60 {
		t.Errorf("with --listen: got %+v", c)
	}
}

func TestMissingOrBadArguments(t *testing.T) {
	_, err := load(t, "tickTime=2000", Options{})
	wantError(t, err, "no dataDir", "--data-dir", "no clientPort", "--listen")
	mustLoad(t, "tickTime=2000", Options{Listen: ":0", DataDir: "/d"})

	for _, listen := range []string{"2181", "localhost", ":65536", ":-1", "::1:2181", "a b:1"} {
		_, err = load(t, minimal, Options{Listen: listen})
		wantError(t, err, "must be host:port")
	}
	_, err = load(t, minimal, flags("tickTime=1", "=1"))
	wantError(t, err, "-D number 2")
	_, err = Load(afero.NewMemMapFs(), Options{File: "absent.cfg"})
	wantError(t, err, "absent.cfg")
}

func TestPrecedenceIsZooKeepers(t *testing.T) {
	c := mustLoad(t, minimal+"snapCount=10", flags("zookeeper.snapCount=20", "zookeeper.forceSync=no", "maxCnxns=5"))
	if c.Engine.SnapCount != 10 || c.Engine.ForceSync || c.Engine.MaxConns != 5 {
		t.Errorf("got %+v", c.Engine)
	}
	wantWarning(t, c, "-D: snapCount is overridden by another value, from zoo.cfg:3")

	c = mustLoad(t, minimal+"jute.maxbuffer=2000", flags("jute.maxbuffer=3000"))
	if c.Engine.MaxFrameBytes != 3000 {
		t.Errorf("jute.maxbuffer is %d, want that of -D", c.Engine.MaxFrameBytes)
	}
	wantWarning(t, c, "zoo.cfg:3: jute.maxbuffer is overridden by another value, from -D")

	wantWarning(t, mustLoad(t, minimal+"snapCount=10", flags("snapCount=10")), "")
}

func TestFileCannotTurnOffTheJVMsRevocationCheck(t *testing.T) {
	const tls = "secureClientPort=2281\nssl.keyStore.location=/k\nssl.trustStore.location=/t\n"
	if c := mustLoad(t, minimal+tls+jvmRevocationKey+"=false", flags(jvmRevocationKey+"=true")); !c.TLS.CheckCRL {
		t.Error("revoked certificates are accepted")
	}
}

func TestAllProblemsAreReportedTogether(t *testing.T) {
	_, err := load(t, minimal+"tickTime=2s\ngroup.1=1:2\ndataLogdir=/l", Options{})
	wantError(t, err, "zoo.cfg:3: tickTime", "zoo.cfg:4: group.1", "zoo.cfg:5: dataLogdir")
}

func TestMessagesKeepSecrets(t *testing.T) {
	const secret = "hunter2"
	files := []string{
		"=" + secret,
		"ssl.keyStore.password=\\u" + secret,
		"superdigest=" + secret,
		"dataDir=/d\\\nssl.keyStore.password=" + secret,
		"DigestAuthenticationProvider.superDigest=\n" + secret + "=",
	}
	for _, k := range keysOf(new(core.Settings)) {
		if k.name != "dataDir" && k.name != "dataLogDir" {
			files = append(files, k.name+"=first "+secret+"\n"+k.name+"=second "+secret)
		}
	}
	for _, file := range files {
		c, err := load(t, minimal+file, Options{})
		said := strings.Join(c.Warnings, "\n")
		if err != nil {
			said = err.Error()
		}
		if said == "" || strings.Contains(said, secret) {
			t.Errorf("%q: said %q", file, said)
		}
	}
}
