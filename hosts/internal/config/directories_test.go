package config

import (
	"testing"

	"github.com/spf13/afero"
)

func TestPathsThatWouldLeadToAnEmptyDirectory(t *testing.T) {
	for value, want := range map[string]string{
		"":           "is empty",
		"/d # note":  "comment",
		"/d#note":    "comment",
		"/d ; note":  "comment",
		"/d // note": "comment",
		"/d;":        "separator",
		`"/d"`:       "quotes",
		"'/d'":       "quotes",
		"“/d”":       "quotes",
		`C:\zk\data`: "backslash",
		`D:\temp`:    "backslash",
		"${HOME}/zk": "nothing is expanded",
		"$HOME/zk":   "nothing is expanded",
		"~/zk":       "nothing is expanded",
		"=/d":        "stray",
		"/d\u00a0":   "invisible",
		"/d\u200b/e": "invisible",
	} {
		for _, name := range []string{"dataDir", "dataLogDir"} {
			_, err := load(t, minimal+name+"="+value, Options{})
			wantError(t, err, "zoo.cfg:3: "+name+" ", want)
		}
	}
}

func TestUnusualPathsThatAreMeant(t *testing.T) {
	for value, want := range map[string]string{
		"/my data/zk": "/my data/zk", `C\:\\zk\\data`: `C:\zk\data`, `/zk\#1`: "/zk#1", "data": "data",
		"/o'neil/a$b~": "/o'neil/a$b~", `/donn\u00e9es`: "/données",
	} {
		c := mustLoad(t, "clientPort=1\ndataDir="+value, Options{})
		if c.Engine.DataDir != want {
			t.Errorf("%s: got %q, want %q", value, c.Engine.DataDir, want)
		}
		wantWarning(t, c, "")
	}
	if got := mustLoad(t, minimal, flags("dataLogDir=/é # 1")).Engine.DataLogDir; got != "/é # 1" {
		t.Errorf("-D gave %q, want the text as it is", got)
	}
}

func TestNonASCIIPathFindsZooKeepersDirectory(t *testing.T) {
	for _, test := range []struct{ value, existing, want string }{
		{"/é", "/elsewhere", "/é"},
		{"/é", "/é", "/é"},
		{"/é", "/Ã©", "/Ã©"}, // a JVM in a UTF-8 locale
		{"/é", "/??", "/??"}, // a JVM in the POSIX locale
		{"/\xe9", "/\xe9", "/\xe9"},
	} {
		c := mustLoad(t, "clientPort=1\ndataDir="+test.value, Options{}, test.existing)
		if c.Engine.DataDir != test.want {
			t.Errorf("%q: got %q", test, c.Engine.DataDir)
		}
		wantWarning(t, c, "is not ASCII")
	}
	_, err := load(t, "clientPort=1\ndataDir=/é", Options{}, "/é", "/Ã©")
	wantError(t, err, "dataDir", `"/é" "/Ã©"`)
}

func TestLeftoverOfAFailedStartIsNotData(t *testing.T) {
	fs := afero.NewMemMapFs()
	if err := fs.MkdirAll("/??/version-2", 0o700); err != nil {
		t.Fatal(err)
	}
	if l := (loader{fs: fs}); l.holdsData("/??") {
		t.Error("an empty version-2 counts as data")
	}
}

func TestRepeatedDirectory(t *testing.T) {
	const file = minimal + "dataDir=/later"
	c := mustLoad(t, file, Options{}, "/d", "/later")
	if c.Engine.DataDir != "/later" {
		t.Errorf("got %q, want the last", c.Engine.DataDir)
	}
	wantWarning(t, c, "zoo.cfg:1: dataDir is overridden by another value, from zoo.cfg:3")

	_, err := load(t, file, Options{}, "/d")
	wantError(t, err, "zoo.cfg:3: dataDir", "has no data", "zoo.cfg:1")
}

func TestDataDirFlagNeverBorrowsAnotherDirectorysLogs(t *testing.T) {
	_, err := load(t, minimal+"dataLogDir=/l", Options{DataDir: "/other"})
	wantError(t, err, "zoo.cfg:3: dataLogDir", "-D dataLogDir=")

	for _, test := range []struct {
		file          string
		options       Options
		logs, warning string
	}{
		{minimal, Options{DataDir: "/other"}, "", ""},
		{minimal + "dataLogDir=/l", Options{DataDir: "/d/"}, "/l", ""},
		{minimal + "dataLogDir=/d/", Options{DataDir: "/other"}, "", ""},
		{minimal + "dataLogDir=/l", Options{DataDir: "/other", Properties: []string{"dataLogDir=/m"}}, "/m", "overridden"},
		{"clientPort=1\ndataLogDir=/l", Options{DataDir: "/other"}, "/l", "keeps the logs"},
	} {
		c := mustLoad(t, test.file, test.options, "/d", "/l")
		if c.Engine.DataDir != test.options.DataDir || c.Engine.DataLogDir != test.logs {
			t.Errorf("%+v: got %q and %q", test, c.Engine.DataDir, c.Engine.DataLogDir)
		}
		wantWarning(t, c, test.warning)
	}
}
