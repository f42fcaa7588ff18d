package admin

import (
	"net/url"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzTraceParameters(f *testing.F) {
	for _, query := range []string{"", "path=/a&session=0xff00000000000001", "session=-5&enabled=false", "session=0", "path=a"} {
		f.Add(query)
	}
	f.Fuzz(func(t *testing.T, query string) {
		form, _ := url.ParseQuery(query)
		trace, err := parseTrace(form)
		if err == nil && (form.Has("session") != (trace.SessionID != 0) || form.Has("path") != strings.HasPrefix(trace.Path, "/")) {
			t.Errorf("%q gave %+v", query, trace)
		}
	})
}

func FuzzSpacingLeavesTextAlone(f *testing.F) {
	for _, text := range []string{`a": b`, "\n  \"a\":", `\`, `\":`} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		answer := object{text: []any{text, object{text: text}}}
		if got := decode(t, spacedJSON(answer)); utf8.ValidString(text) && !reflect.DeepEqual(got, answer) {
			t.Errorf("%q became %q", answer, got)
		}
	})
}
