package config

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/spf13/afero"
)

var exceptMonitoring = cmpopts.IgnoreFields(Config{}, "Monitoring", "Differences")

func TestWhereHTTPListens(t *testing.T) {
	const prometheus = "metricsProvider.className=" + prometheusProvider + "\n"
	describe := func(m Monitoring) string {
		return fmt.Sprintf("%s %s asked=%t pinned=%t", m.AdminListen, m.MetricsListen, m.AdminAsked, m.AdminPinned)
	}
	for lines, want := range map[string]string{
		"":                              "127.0.0.1:8080  asked=false pinned=false",
		"admin.enableServer=true":       "127.0.0.1:8080  asked=true pinned=false",
		"admin.enableServer=false":      "  asked=true pinned=false",
		"admin.serverPort=8080":         "127.0.0.1:8080  asked=true pinned=true",
		"admin.serverAddress=::":        "[::]:8080  asked=true pinned=true",
		"metricsProvider.httpPort=7001": "127.0.0.1:8080 :7001 asked=false pinned=false",
		prometheus:                      "127.0.0.1:8080 :7000 asked=false pinned=false",
		prometheus + "clientPortAddress=127.0.0.2":                                                               "127.0.0.1:8080 127.0.0.2:7000 asked=false pinned=false",
		"metricsProvider.httpPort=1\nmetricsProvider.className=" + metricsProviders + "impl.NullMetricsProvider": "127.0.0.1:8080  asked=false pinned=false",
	} {
		if got := describe(mustLoad(t, minimal+lines, Options{}).Monitoring); got != want {
			t.Errorf("%q gave %q, want %q", lines, got, want)
		}
	}
	for property, want := range map[string]string{
		"tickTime=2000":              "  asked=false pinned=false",
		"admin.serverPort=1":         "127.0.0.1:1  asked=true pinned=true",
		"metricsProvider.httpPort=1": " 127.0.0.1:1 asked=false pinned=false",
	} {
		c, err := Load(afero.NewMemMapFs(), Options{Properties: []string{property}})
		if got := describe(c.Monitoring); err != nil || got != want {
			t.Errorf("with no file, %q gave %q and %v, want %q", property, got, err, want)
		}
	}
}

func TestBadMonitoringKeysStopTheStart(t *testing.T) {
	for line, want := range map[string]string{
		"metricsProvider.httpPort=http":   "whole number",
		"admin.serverAddress=a:80":        "no port",
		"admin.commandURL=commands":       "a path",
		"admin.restore.enable=false":      "did you mean admin.restore.enabled?",
		"metricsProvider.ssl.keystore=/k": "unknown",
	} {
		_, err := load(t, minimal+line, Options{})
		wantError(t, err, "zoo.cfg:3", want)
	}
}

func TestGivenSettingsShowNoSecret(t *testing.T) {
	file := minimal + "DigestAuthenticationProvider.superDigest=" + superDigest + "\nunknown=hunter2\nhunter2\nenforceQuota=true\\\n pass=hunter2\ntickTime=99\n"
	given := fmt.Sprint(mustLoad(t, file, flags("zookeeper.paddock.peerSecret=hunter2hunter2hunter2")).Monitoring.Given)
	if strings.Contains(given, "hunter2") || strings.Contains(given, superDigest) || !strings.Contains(given, "tickTime 99") {
		t.Error(given)
	}
}
