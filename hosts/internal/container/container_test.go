package container

import (
	"errors"
	"strings"
	"testing"

	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/hosts/internal/config"
)

type env map[string]string

const (
	three  = "server.1=zoo1:2888:3888;2181 server.2=zoo2:2888:3888;2181\n\tserver.3=zoo3:2888:3888;2182\n"
	secret = "a secret, with \\ and # and spaces"
)

func diskWith(t testing.TB, files map[string]string) afero.Fs {
	disk := afero.NewMemMapFs()
	for path, text := range files {
		if err := afero.WriteFile(disk, path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return disk
}

func start(disk afero.Fs, variables env) (cfg config.Config, err error) {
	setup, err := Read(disk, func(name string) string { return variables[name] })
	if err != nil {
		return cfg, err
	}
	cfg, err = config.Load(setup.Fs, setup.Options)
	if err != nil {
		return cfg, err
	}
	warning, err := setup.Prepare(&cfg)
	if warning != "" {
		cfg.Warnings = append(cfg.Warnings, warning)
	}
	return cfg, err
}

func mustStart(t *testing.T, disk afero.Fs, variables env) config.Config {
	t.Helper()
	cfg, err := start(disk, variables)
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func TestDefaultsAreTheOfficialImages(t *testing.T) {
	cfg := mustStart(t, afero.NewMemMapFs(), nil)
	s := cfg.Engine
	if cfg.Listen != "0.0.0.0:2181" || s.DataDir != "/data" || s.DataLogDir != "/datalog" || s.TickMs != 2000 || s.MaxConnsPerAddress != 60 ||
		cfg.Ensemble != nil || cfg.Monitoring.AdminListen != "127.0.0.1:8080" || len(cfg.Warnings) > 0 {
		t.Errorf("got %+v", cfg)
	}
}

func TestEveryVariableTakesEffect(t *testing.T) {
	disk := afero.NewMemMapFs()
	cfg := mustStart(t, disk, env{
		"ZOO_MY_ID": "3", "ZOO_SERVERS": three, "PADDOCK_PEER_SECRET": secret, "ZOO_DATA_DIR": "/d", "ZOO_DATA_LOG_DIR": "/l",
		"ZOO_TICK_TIME": "500", "ZOO_INIT_LIMIT": "7", "ZOO_SYNC_LIMIT": "4", "ZOO_MAX_CLIENT_CNXNS": "9", "ZOO_STANDALONE_ENABLED": "false",
		"ZOO_AUTOPURGE_PURGEINTERVAL": "2", "ZOO_AUTOPURGE_SNAPRETAINCOUNT": "5", "ZOO_4LW_COMMANDS_WHITELIST": "stat, ruok",
		"ZOO_ADMINSERVER_ENABLED": "true", "ZOO_CFG_EXTRA": "metricsProvider.httpPort=7001 snapCount=77",
		"SERVER_JVMFLAGS": "-Dzookeeper.maxCnxns=1", "JVMFLAGS": "-Xmx1g -Dcom.sun.management.jmxremote -Dzookeeper.maxCnxns=11",
	})
	s, e, m := cfg.Engine, cfg.Ensemble, cfg.Monitoring
	id, _ := afero.ReadFile(disk, "/d/myid")
	if string(id) != "3\n" || e.ID != 3 || cfg.Listen != "0.0.0.0:2182" || e.Secret != secret || s.DataLogDir != "/l" ||
		s.TickMs != 500 || e.InitLimit != 7 || e.SyncLimit != 4 || s.MaxConnsPerAddress != 9 || !e.AllowLoneVoter ||
		s.PurgeIntervalHours != 2 || s.RetainSnapshots != 5 || strings.Join(s.FourLetterWords, " ") != "stat ruok" ||
		m.AdminListen != "0.0.0.0:8080" || m.MetricsListen != "0.0.0.0:7001" || s.SnapCount != 77 || s.MaxConns != 11 {
		t.Errorf("got myid %q, %+v and %+v", id, cfg, e)
	}
}

func TestAdminAddressThatIsGivenIsKept(t *testing.T) {
	for name, value := range map[string]string{"ZOO_CFG_EXTRA": "admin.serverAddress=127.0.0.2", "JVMFLAGS": "-Dzookeeper.admin.serverAddress=127.0.0.2"} {
		cfg := mustStart(t, afero.NewMemMapFs(), env{"ZOO_ADMINSERVER_ENABLED": "true", name: value})
		if cfg.Monitoring.AdminListen != "127.0.0.2:8080" {
			t.Errorf("with %s, the admin server is at %s", name, cfg.Monitoring.AdminListen)
		}
	}
}

func TestFilesOverrideVariables(t *testing.T) {
	disk := diskWith(t, map[string]string{
		"/conf/zoo.cfg": "dataDir=/data\ntickTime=100\ninitLimit=5\nsyncLimit=2\n" + strings.ReplaceAll(three, " ", "\n"),
		"/data/myid":    "2", "/run/secret": secret + "\n",
	})
	cfg := mustStart(t, disk, env{"ZOO_MY_ID": "3", "ZOO_TICK_TIME": "500", "PADDOCK_PEER_SECRET_FILE": "/run/secret"})
	if cfg.Engine.TickMs != 100 || cfg.Ensemble.ID != 2 || cfg.Ensemble.Secret != secret || !strings.Contains(strings.Join(cfg.Warnings, ""), "right volume") {
		t.Errorf("got %+v and %+v", cfg, cfg.Ensemble)
	}
}

func TestIDComesFromThePodsName(t *testing.T) {
	if cfg := mustStart(t, afero.NewMemMapFs(), env{"PADDOCK_POD_NAME": "zk-7-paddock-1", "ZOO_SERVERS": three}); cfg.Ensemble.ID != 2 {
		t.Errorf("the id is %d", cfg.Ensemble.ID)
	}
}

func TestRefusedStartKeepsNoID(t *testing.T) {
	for want, variables := range map[string]env{
		"there is no server.7":       {"ZOO_MY_ID": "7", "ZOO_SERVERS": three},
		`ZOO_MY_ID is "${ID}"`:       {"ZOO_MY_ID": "${ID}"},
		`"paddock-5d8f7-x2x9z"`:      {"PADDOCK_POD_NAME": "paddock-5d8f7-x2x9z"},
		`PADDOCK_POD_NAME is "12"`:   {"PADDOCK_POD_NAME": "12"},
		"with a number under 255":    {"PADDOCK_POD_NAME": "zk-255"},
		"keep one":                   {"PADDOCK_POD_NAME": "zk-0", "ZOO_MY_ID": "1"},
		"/ZOO_variables:3: tickTime": {"ZOO_TICK_TIME": "2s"},
	} {
		disk := afero.NewMemMapFs()
		_, err := start(disk, variables)
		if kept, _ := afero.Exists(disk, "/data/myid"); err == nil || !strings.Contains(err.Error(), want) || kept {
			t.Errorf("%v gave %v, and myid is kept: %t; want %q", variables, err, kept, want)
		}
	}
}

func TestNewLogVolumeBesideOldDataIsRefused(t *testing.T) {
	disk := diskWith(t, map[string]string{"/data/version-2/snapshot.0": "x"})
	if _, err := start(disk, nil); err == nil || !strings.Contains(err.Error(), "could lose writes") {
		t.Errorf("got %v", err)
	}
	mustStart(t, disk, env{"ZOO_DATA_LOG_DIR": "/data"})
	if err := disk.MkdirAll("/datalog/version-2", 0o700); err != nil {
		t.Fatal(err)
	}
	mustStart(t, disk, nil)
}

func TestSettingsInAScriptAreNotDroppedSilently(t *testing.T) {
	const flag = "-Dzookeeper.maxCnxns=5"
	disk := diskWith(t, map[string]string{
		"/conf/java.env": "# -Dzookeeper.skipACL=yes\nexport JVMFLAGS=\"-Xmx1g -Dzookeeper.log.dir=/logs " + flag + "\"\n",
	})
	if _, err := start(disk, nil); err == nil || !strings.Contains(err.Error(), "sets zookeeper.maxCnxns,") {
		t.Errorf("got %v", err)
	}
	mustStart(t, disk, env{"JVMFLAGS": flag})
}

func TestUnwritableVolumeNamesTheRemedy(t *testing.T) {
	if _, err := start(afero.NewReadOnlyFs(afero.NewMemMapFs()), nil); errors.Unwrap(err) == nil || !strings.Contains(err.Error(), "chown") {
		t.Errorf("got %v", err)
	}
}

func FuzzVariables(f *testing.F) {
	f.Add("1", "", three, "snapCount=5", "-Dzookeeper.skipACL=yes")
	f.Add("", "zk-1", three, "a\\", "-D= -D")
	f.Fuzz(func(t *testing.T, id, pod, servers, extra, flags string) {
		disk := afero.NewMemMapFs()
		_, err := start(disk, env{"ZOO_MY_ID": id, "PADDOCK_POD_NAME": pod, "ZOO_SERVERS": servers, "ZOO_CFG_EXTRA": extra, "JVMFLAGS": flags})
		if kept, _ := afero.Exists(disk, "/data/myid"); err != nil && kept {
			t.Errorf("myid was written, though: %v", err)
		}
	})
}
