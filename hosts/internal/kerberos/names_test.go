package kerberos

import (
	"strings"
	"testing"
)

func TestNames(t *testing.T) {
	const hadoop = `RULE:[2:$1@$0](.*@AD\.ORG)s/@.*//  RULE:[1:$1@$0](.*@AD\.ORG)s/@.*//RULE:[2:$1](nn|dn)s/.*/hdfs/ DEFAULT`
	for _, test := range []struct{ rules, remove, name, want string }{
		{"DEFAULT", "", "hbase/h1@HERE", "hbase/h1@HERE"},
		{"DEFAULT", "host", "hbase/h1@HERE", "hbase@HERE"},
		{"DEFAULT", "realm", "hbase/h1@HERE", "hbase/h1"},
		{"DEFAULT", "host realm", "hbase/h1@HERE", "hbase"},
		{"DEFAULT", "host realm", "hbase/h1@THERE", "hbase/h1@THERE"},
		{"DEFAULT", "host realm", "hbase/h1", "hbase/h1"},
		{"DEFAULT", "host realm", "a/b/c@HERE", "a/b/c@HERE"},
		{"DEFAULT", "host realm", "@HERE", "@HERE"},
		{"", "host realm", "bob@HERE", "bob@HERE"},
		{hadoop, "host realm", "bob@AD.ORG", "bob"},
		{hadoop, "host realm", "bob@AD.ORG.EVIL", "bob@AD.ORG.EVIL"},
		{hadoop, "", "dn/h1@THERE", "hdfs/h1@THERE"},
		{hadoop, "host realm", "dnx/h1@HERE", "dnx"},
		{"RULE:[1:$1](a|ab)", "realm", "ab@THERE", "ab"},
		{"RULE:[1:$1@$0] DEFAULT", "realm", "bob@HERE", "bob@HERE"},
		{"RULE:[1:$3] DEFAULT", "realm", "bob@HERE", "bob@HERE"},
		{"RULE:[1:$1]s/b/x/", "realm", "bob@THERE", "xob"},
		{"RULE:[1:$1]s/b/x/g", "realm", "bob@THERE", "xox"},
		{`RULE:[2:$2;$1]s/(?<host>.*);(.*)/$2_é\$${host}$10/`, "host realm", "a/b@THERE", "a_é$bb0"},
	} {
		rules, err := ParseRules(test.rules)
		must(t, err)
		names := Names{rules, "HERE", strings.Contains(test.remove, "host"), strings.Contains(test.remove, "realm")}
		if got := names.ID(test.name); got != test.want {
			t.Errorf("%+v: got %q", test, got)
		}
	}
}

func TestRulesThatAreRefused(t *testing.T) {
	for rules, want := range map[string]string{
		"DEFAULT RULE:[1:$1]s/a/b/L": "rule 3 is neither",
		"DEFAULT,DEFAULT":            "rule 2 is neither",
		"RULE:[1:$1]s/(?!a)//":       "RE2",
		"RULE:[1:$1]([a-z&&[^b]])":   "RE2",
		"RULE:[1:$1]s/a/$1/":         "names no group",
		`RULE:[1:$1]s/a/\/`:          "ends in",
		"RULE:[1:$1]s/.*/hdfs/g":     "remove the g",
	} {
		_, err := ParseRules(rules)
		wantError(t, err, want)
	}
}

func FuzzRules(f *testing.F) {
	f.Add(`RULE:[2:$1@$0](.*@R)s/(?<n>.*)@.*/${n}\$$1/ DEFAULT`, "a/b@R")
	f.Fuzz(func(t *testing.T, text, name string) {
		rules, _ := ParseRules(text)
		if id := (&Names{rules, "R", true, true}).ID(name); id != name && (id == "" || strings.ContainsAny(id, "/@")) {
			t.Errorf("%q became %q", name, id)
		}
	})
}
