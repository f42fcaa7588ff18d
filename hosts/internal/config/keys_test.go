package config

import (
	"fmt"
	"math"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/monitor"
)

const superDigest = "super:xQJmxLMiHGwaqBvst5y6rkB6HQs="

func TestEverySettingHasItsKey(t *testing.T) {
	special := map[string]any{
		"dataDir": "/x", "dataLogDir": "/x", "snapshot.compression.method": "gz", "paddock.sessionPasswords": "zookeeper",
		"DigestAuthenticationProvider.digestAlg":   "SHA-256",
		"DigestAuthenticationProvider.superDigest": superDigest,
	}
	spelling := map[string]string{"forceSync": "no", "skipACL": "yes", "4lw.commands.whitelist": "stat"}
	for field := range reflect.TypeFor[core.Settings]().Fields() {
		name, want := field.Tag.Get("json"), minimalSettings()
		value := reflect.ValueOf(&want).Elem().FieldByIndex(field.Index)
		switch value.Kind() {
		case reflect.Struct:
			continue // no one key gives it
		case reflect.Bool:
			value.SetBool(!value.Bool())
		case reflect.String:
			value.Set(reflect.ValueOf(special[name]))
		case reflect.Slice:
			value.Set(reflect.ValueOf([]string{"stat"}))
		default:
			value.SetInt(7777)
		}
		text, found := spelling[name]
		if !found {
			text = fmt.Sprint(value)
		}
		if diff := cmp.Diff(want, mustLoad(t, minimal+name+"="+text, Options{}).Engine); diff != "" {
			t.Errorf("%s=%s:\n%s", name, text, diff)
		}
	}
}

func TestValuesMeanWhatTheyDoInZooKeeper(t *testing.T) {
	for _, test := range []struct {
		line, field string
		want        any
		warning     string
	}{
		{"minSessionTimeout=-1", "MinSessionTimeoutMs", 0, ""},
		{"maxSessionTimeout=-1", "MaxSessionTimeoutMs", 0, ""},
		{"minSessionTimeout=0", "MinSessionTimeoutMs", 1, ""},
		{"autopurge.snapRetainCount=1", "RetainSnapshots", 3, "3 is used"},
		{"commitLogCount=499", "CommitLogCount", 500, "500 is used"},
		{"snapCount=0", "SnapCount", 2, "2 is used"},
		{"snapCount=010", "SnapCount", 8, ""},
		{"tickTime=010", "TickMs", 10, ""},
		{"jute.maxbuffer=0x400000", "MaxFrameBytes", 4 << 20, ""},
		{"maxClientCnxns=-1", "MaxConnsPerAddress", 0, ""},
		{"autopurge.purgeInterval=-1", "PurgeIntervalHours", 0, ""},
		{"forceSync=false", "ForceSync", true, "stays on"},
		{"forceSync=NO", "ForceSync", true, "stays on"},
		{"forceSync=true", "ForceSync", true, ""},
		{"skipACL=true", "SkipACL", false, "stays off"},
		{"skipACL=yes # for now", "SkipACL", false, "stays off"},
		{"skipACL=false", "SkipACL", false, ""},
		{"enforceQuota=TRUE", "EnforceQuota", true, ""},
		{"enforceQuota=yes", "EnforceQuota", false, "is off"},
		{"digest.enabled=", "WriteDigests", false, "is off"},
		{"snapshot.compression.method=Snappy", "SnapshotCompression", "snappy", ""},
		{"snapshot.compression.method=gzip", "SnapshotCompression", "", "neither gz nor snappy"},
		{"4lw.commands.whitelist=", "FourLetterWords", []string{}, ""},
		{"4lw.commands.whitelist=stat, ruok,,*", "FourLetterWords", []string{"stat", "ruok", "*"}, ""},
		{"4lw.commands.whitelist=stat,ruok dump", "FourLetterWords", []string{"stat"}, "item 2"},
		{"zookeeper.forceSync=no", "ForceSync", true, "write it without zookeeper."},
		{"forcesync=no", "ForceSync", true, "did you mean forceSync?"},
	} {
		c := mustLoad(t, minimal+test.line, Options{})
		if diff := cmp.Diff(test.want, reflect.ValueOf(c.Engine).FieldByName(test.field).Interface()); diff != "" {
			t.Errorf("%s:\n%s", test.line, diff)
		}
		wantWarning(t, c, test.warning)
	}
}

func TestLinesThatStopTheStart(t *testing.T) {
	for line, want := range map[string]string{
		"tickTime=0":                        "at least 1",
		"tickTime=2147483647":               "at most",
		"tickTime=0x10":                     "whole number",
		"tickTime=2000 # ms":                "whole number",
		"tickTime=\u00a02000":               "outside ASCII",
		"maxSessionTimeout=0":               "at least 1",
		"clientPort=65536":                  "at most 65535",
		"clientPortAddress=127.0.0.1:2181":  "no port",
		"paddock.sessionPasswords=zk":       "keyed or zookeeper",
		"paddock.sessionPassword=zookeeper": "did you mean paddock.sessionPasswords?",
		"reconfigEnabled=yes":               "true or false",

		"group.1=1:2:3":                   "hierarchical quorums",
		"weight.1=1":                      "hierarchical quorums",
		"oraclePath=/o":                   "oracle",
		"ssl.context.supplier.class=a.B":  "Java-only",
		"ssl.quorum.keystore.location=/k": "unknown",
		"paddock.peersecret=x":            "did you mean paddock.peerSecret?",
		"authProvider.1=org.example.Auth": "authentication scheme",
		"emulate353TTLNodes=true":         "3.5.3",

		"java.security.auth.login.conf=/j": "did you mean java.security.auth.login.config?",
		"authProvider.1=\"a.B\"":           "no quotes or comment",
		"dataLogdir=/l":                    "did you mean dataLogDir?",
		"datadir=/l":                       "did you mean dataDir?",
		"DATA_LOG_DIR=/l":                  "did you mean dataLogDir?",
		"dataLogsDir=/l":                   "did you mean dataLogDir?",
		"daatDir=/l":                       "did you mean dataDir?",
		"clientPortAdress=127.0.0.1":       "did you mean clientPortAddress?",
		"superdigest=" + superDigest:       "did you mean DigestAuthenticationProvider.superDigest?",
		"skipAcl=yes":                      "did you mean skipACL?",
		"4lw.command.whitelist=ruok":       "did you mean 4lw.commands.whitelist?",
		"audit.enabled=true":               "did you mean audit.enable?",
		"Server.1=a:1:2":                   "did you mean server.*?",
		"authprovider.sasl=a":              "did you mean authProvider.*?",
		"zookeeper.skipACL=yes":            "write it without zookeeper.",
		"zookeeper.ssl.protocol=TLS1":      "write it without zookeeper.",
	} {
		name, _, _ := strings.Cut(line, "=")
		_, err := load(t, minimal+line, Options{})
		wantError(t, err, "zoo.cfg:3: "+name+" ", want)
	}
	_, err := load(t, minimal+"maxSessionTimeout=5000", Options{})
	wantError(t, err, "minSessionTimeout (6000 ms) is above maxSessionTimeout (5000 ms)")
	_, err = load(t, minimal, flags("zookeeper.ssl.authProvider=mine"))
	wantError(t, err, "-D: ssl.authProvider")
}

func TestLinesThatChangeNothing(t *testing.T) {
	for line, warning := range map[string]string{
		"initLimit=10":                                  "",
		"standaloneEnabled=true":                        "",
		"sslQuorum=False":                               "",
		"audit.enable=false":                            "",
		"secureClientPort=":                             "",
		"server.realm=EXAMPLE":                          "",
		"admin.enableServer=false":                      "",
		"admin.serverPort=8081":                         "",
		"metricsProvider.httpPort=7000":                 "",
		"jute.maxbuffer=4M":                             "the default is used: it must be a whole number",
		"snapCount=":                                    "the default is used",
		"snapCount=1_000":                               "the default is used",
		"commitLogCount=many":                           "the default is used",
		"preAllocSize=64M":                              "the default is used",
		"preAllocSize=67108864":                         "the default is used: it must be at most 4194304",
		"snapSizeLimitInKb=99999999999999999999":        "the default is used",
		"admin.serverPort=http":                         "the default is used",
		"admin.enableServer=no":                         "stays on",
		"enforce.auth.enabled=true # note":              "is off, as in ZooKeeper",
		"audit.enable=yes":                              "is off, as in ZooKeeper",
		"quorum.auth.enableSasl=true":                   "",
		"requireClientAuthScheme=sasl":                  "protects nothing, here or in ZooKeeper: sessionRequireClientSASLAuth",
		"DigestAuthenticationProvider.superDigest=a:pw": "matches no one",
		"colour=blue":                                   "zoo.cfg:3: colour is not a known key",
		"audit.enabled=false":                           "did you mean audit.enable?",
		"ticktime=1":                                    "did you mean tickTime?",
		";dataLogDir=/l":                                "is not a known key",
		"serverId=1":                                    "is not a known key",
	} {
		c := mustLoad(t, minimal+line, Options{})
		if diff := cmp.Diff(minimalSettings(), c.Engine); diff != "" {
			t.Errorf("%s:\n%s", line, diff)
		}
		wantWarning(t, c, warning)
	}
}

func TestManualListsEveryKeyUnderItsHeading(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	headings := map[support]string{
		honoured: "Honoured keys", refused: "Refused keys", unsupported: "Keys that cause a warning", ignored: "Ignored keys",
	}
	want, got := map[string]string{}, map[string]string{}
	for _, k := range keysOf(new(core.Settings)) {
		if _, repeated := want[k.name]; repeated {
			t.Errorf("%s is in the table twice", k.name)
		}
		want[k.name] = headings[k.support]
	}
	heading, code := "", regexp.MustCompile("`([^`]+)`")
	for line := range strings.Lines(string(manual)) {
		if title, found := strings.CutPrefix(line, "## "); found {
			heading = strings.TrimSpace(title)
		}
		if cells := strings.Split(line, "|"); len(cells) > 2 && strings.Contains(strings.ToLower(heading), "keys") {
			for _, match := range code.FindAllStringSubmatch(cells[1], -1) {
				got[match[1]] = heading
			}
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-table +manual:\n%s", diff)
	}
}

func TestIsroIsAllowedInReadOnlyMode(t *testing.T) {
	for lines, want := range map[string][]string{
		"readonlymode.enabled=true":                               nil,
		"readonlymode.enabled=true\n4lw.commands.whitelist=":      {"isro"},
		"readonlymode.enabled=true\n4lw.commands.whitelist=ruok":  {"ruok", "isro"},
		"readonlymode.enabled=false\n4lw.commands.whitelist=ruok": {"ruok"},
	} {
		if diff := cmp.Diff(want, mustLoad(t, minimal+lines, Options{}).Engine.FourLetterWords); diff != "" {
			t.Errorf("%q:\n%s", lines, diff)
		}
	}
}

func TestManualGivesEachSettingsDefaultAndRange(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	_, honoured, _ := strings.Cut(string(manual), "\n## Honoured keys")
	inWords := map[string]string{
		"clientPort": "", "dataLogDir": "dataDir", "minSessionTimeout": "2 ticks", "maxSessionTimeout": "20 ticks", "snapshot.compression.method": "none",
	}
	settings := defaults(Options{File: "zoo.cfg"})
	for _, s := range settings.All() {
		_, row, _ := strings.Cut(honoured, "\n| `"+s.Key+"` |")
		row, _, _ = strings.Cut(row, "\n")
		cell, meaning, _ := strings.Cut(row, "|")
		cfg := s.Tag.Get("cfg")
		want, worded := inWords[s.Key]
		switch {
		case worded:
		case s.Value.Kind() == reflect.Slice:
			want = strings.Join(slices.DeleteFunc(slices.Clone(knownWords), func(word string) bool { return word == "*" || !monitor.Allows(nil, word) }), ", ")
		case strings.Contains(cfg, "yesOrNo"):
			want = map[bool]string{true: "yes", false: "no"}[s.Value.Bool()]
		default:
			want = fmt.Sprint(s.Value)
		}
		if strings.Contains(cfg, "anyBase") {
			want += " †"
		}
		if got := strings.TrimSpace(strings.ReplaceAll(cell, "`", "")); row == "" || got != want {
			t.Errorf("the manual gives the default of %s as %q, want %q", s.Key, got, want)
		}

		var bounds []string
		least, most := s.Bounds()
		if raiseTo := s.Number("raise", 0); raiseTo > 0 {
			bounds = append(bounds, fmt.Sprint("raised to ", raiseTo))
		} else if least > 0 {
			bounds = append(bounds, fmt.Sprint("at least ", least))
		}
		if most < math.MaxInt32 {
			bounds = append(bounds, fmt.Sprint("at most ", most))
		}
		if got := regexp.MustCompile(`(raised to|at least|at most) \d+`).FindAllString(meaning, -1); !slices.Equal(got, bounds) {
			t.Errorf("the manual gives the bounds of %s as %q, want %q", s.Key, got, bounds)
		}
		for _, choice := range s.Choices() {
			if choice != "" && !strings.Contains(meaning, "`"+choice+"`") {
				t.Errorf("the manual lacks the value %s of %s", choice, s.Key)
			}
		}
	}
}
