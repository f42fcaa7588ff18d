package jaas

import (
	"regexp"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const sample = "/* two\r\nlines */ Server { // the users\r\n" +
	`a.B$C REQUIRED user_bob="p;}//\"\\\t\101\400é" "user_a@b"=bare debug = true;
	other.Module optional; };
	Empty{};`

func TestParse(t *testing.T) {
	got, err := Parse(sample)
	want := map[string][]Module{"Empty": {}, "Server": {
		{"a.B$C", map[string]string{"user_bob": "p;}//\"\\\tA 0é", "user_a@b": "bare", "debug": "true"}, 3},
		{"other.Module", map[string]string{}, 4},
	}}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestMistakesAreNamedByLine(t *testing.T) {
	for text, want := range map[string]string{
		"S {\nm required a=\"b\"\n};":          "line 3: expected an option, or ; after the last one",
		"S { m required a=\"b;\n};":            "line 1: expected the end of a quotation or comment",
		"S { m required; }":                    "line 1: expected ; after }",
		"S {};\nS {};":                         "line 2: expected a section with a name of its own",
		"S { m required a='b'; };":             "line 1: expected a value in double quotes",
		"S { m required a=\"b\";\nc=\"d\"; };": "line 2: expected required after a login module's class (only the last option may be followed by ;)",
		"/* S {};":                             "line 1: expected the end of a quotation or comment",
	} {
		if _, err := Parse(text); err == nil || err.Error() != want {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sample)
	f.Add(`S { m required SECRET"\`)
	fixedText := regexp.MustCompile(`^line \d+: expected [a-z ,;'(){}=]+$`)
	f.Fuzz(func(t *testing.T, text string) {
		if sections, err := Parse(text); (err == nil) == (sections == nil) || err != nil && !fixedText.MatchString(err.Error()) {
			t.Errorf("%v, %v", sections, err)
		}
	})
}
