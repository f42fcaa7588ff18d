package script

import (
	"strings"
	"testing"
)

func run(text string) error {
	scripts, err := Parse("test.txt", "== test\n"+text)
	if err != nil {
		return err
	}
	_, err = scripts[0].Play(Reference())
	return err
}

// A script that could not fail would prove nothing, nor would one with a word that is ignored.
func TestWrongScriptsFail(t *testing.T) {
	const start = "connect a\na create /n data=x\n"
	for text, want := range map[string]string{
		"a get /n => NoNode":                 "test.txt:4: a get /n => NoNode\ngot ok ",
		"a get /missing":                     "got NoNode, want ok",
		"a get /n => ok data=y":              "wrong data",
		"a get /n => ok colour=0":            "wrong colour",
		"a get /n => ok czxid=$a mzxid=$b":   "wrong mzxid",
		"a get /n => ok czxid=$a version=$a": "wrong version",
		"a get /n => none":                   "got 1 outcomes, want 0",
		"a events => NodeDeleted /n":         "got 0 outcomes, want 1",
		"a multi check /n; check /m":         "got NoNode, want ok",
		"hold commits\na delete /n":          "got 0 outcomes, want 1",
		"repeat 2 a create /n => NodeExists": "got NodeExists, want ok",
		"files => log.1":                     "got log.1 snapshot.0",
		"restart => refused says=x":          "got ok",
		"stop\nconnect b":                    "restart it first",
		"remove log.2":                       "log.2",
		"b get /n":                           `no client "b"`,
		"connect a":                          "another name",
		"disconnect a\na ping":               "reconnect it first",

		"a get /n wtach":                  `test.txt:4: unexpected "wtach"`,
		"a create /m ephemeral container": `unexpected "container"`,
		"a multi check /n; check /n oops": `unexpected "oops"`,
		"a gte /n":                        `"gte" is not a command`,
		"a get":                           "missing a path",
		"a get /n =>":                     "missing an outcome",
		"=> ok":                           "missing a command",
		`a get "/n`:                       "quote is not closed",
		"a setACL /n world:anyone:rxw":    "scheme:id:permissions",
		"a addWatch /n often":             "not one of [persistent recursive]",
		"advance soon":                    "not a duration",
		"set snapCuont=2":                 "unknown field",
	} {
		if err := run(start + text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("== one\r\nconnect a timeout=4s # why\nrepeat 2 a multi create /a data=\"x;#\" acl=ip:::1:r; delete /a => ok path=/a; ok\nset snapCount=2")
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := Parse("fuzz.txt", text); err != nil && !strings.HasPrefix(err.Error(), "fuzz.txt:") {
			t.Errorf("%v does not name its line", err)
		}
	})
}
