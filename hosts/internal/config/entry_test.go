package config

import (
	"strings"
	"testing"
	"unicode"

	"github.com/google/go-cmp/cmp"
)

var savedForms = map[string]string{
	"CRLF":              "dataDir=/d\r\nclientPort=2181\r\n",
	"CR":                "dataDir=/d\rclientPort=2181",
	"BOM":               "\uFEFFdataDir=/d\nclientPort=2181",
	"BOM and a comment": "\uFEFF# notes\n" + minimal,
	"spaces":            "  dataDir =  /d \t\n\n\tclientPort\t2181  ",
	"colons":            "dataDir: /d\nclientPort : 2181",
	"UTF-8 comment":     "# données 数据 \u0085 \u2028 x=1\n" + minimal,
	"Latin-1 comment":   "! donn\xe9es \x85 x=1\n" + minimal,
	"comment with \\":   "# C:\\users\\\n" + minimal,
	"continuation":      "dataDir=/d\r\nclient\\\r\n  Port=21\\\r\n  81\\",
	"escapes":           "dataDir=/\\u0064\nclientPort=2181",
	"repeated line":     minimal + minimal,
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	want := mustLoad(t, minimal, Options{})
	for name, file := range savedForms {
		if diff := cmp.Diff(want, mustLoad(t, file, Options{}), exceptMonitoring); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestUnreadableFiles(t *testing.T) {
	for file, want := range map[string]string{
		"\xff\xfed\x00a\x00":                "save it as UTF-8",
		strings.Repeat("#", maxFileBytes+1): "over 1 MiB",
		"a=b\\\nc\r\n=d":                    "zoo.cfg:3: the line has no key",
		`dataDir=C:\users\zk`:               `zoo.cfg:1: \u must be`,
	} {
		_, err := load(t, file, Options{})
		wantError(t, err, want)
	}
}

func TestByteOrderMarkNeverWakesARiskyLine(t *testing.T) {
	for _, line := range []string{
		"skipACL=yes", "forceSync=no", "4lw.commands.whitelist=*", "snapshot.trust.empty=true",
		"ssl.clientAuth=none", "ssl.quorum.hostnameVerification=false", "metricsProvider.ssl.need.client.auth=false",
	} {
		_, err := load(t, "\uFEFF"+line+"\n"+minimal, Options{})
		wantError(t, err, "zoo.cfg:1", "byte order mark")
	}
	mustLoad(t, "\uFEFFforceSync=yes\n"+minimal, Options{})
}

func FuzzLoad(f *testing.F) {
	for _, file := range savedForms {
		f.Add(file, "snapCount=0x10")
	}
	f.Add(minimal+"\\u001b[2J=1\nssl.\x1b=1\ndataLogDir=/é", "zookeeper.\n=")
	f.Fuzz(func(t *testing.T, file, property string) {
		c, err := load(t, file, flags(property))
		messages := c.Warnings
		if err != nil {
			messages = strings.Split(err.Error(), "\n")
		} else if s := c.Engine; s.DataDir == "" || s.TickMs < 1 || s.SnapCount < 2 || s.RetainSnapshots < 3 {
			t.Errorf("accepted %+v", s)
		}
		for _, message := range append(messages, c.Listen) {
			if strings.ContainsFunc(message, unicode.IsControl) {
				t.Errorf("control character in %q", message)
			}
		}
	})
}
