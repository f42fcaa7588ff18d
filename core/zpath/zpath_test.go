package zpath

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"
)

// validInUTF16 states the rule in ZooKeeper's terms.
func validInUTF16(path string) bool {
	names := strings.Split(path, "/")
	return path == "/" || (len(names) > 1 && names[0] == "" &&
		!slices.ContainsFunc(names[1:], func(name string) bool { return name == "" || name == "." || name == ".." }) &&
		!slices.ContainsFunc(utf16.Encode([]rune(path)), func(u uint16) bool {
			return u <= 0x1f || (u >= 0x7f && u <= 0x9f) || (u >= 0xd800 && u <= 0xf8ff) || u >= 0xfff0
		}))
}

func FuzzValid(f *testing.F) {
	for _, path := range []string{
		"", "/", "a", "/a", "/a/", "//", "/a//b", "/.", "/..", "/...", "/a/./b", "/.a", "/a\x00", "/ ~", "/\x1f", "/\x7f", "/\u009f",
		"/\u00a0", "/\ud7ff", "/\uf8ff", "/\uf900", "/\uffef", "/\ufff0", "/\U0001f600", "/\xff", "/é/\xc3",
	} {
		f.Add(path)
	}
	f.Fuzz(func(t *testing.T, path string) {
		if got := Valid([]byte(path)); got != validInUTF16(path) {
			t.Errorf("Valid(%q) is %v", path, got)
		}
	})
}

func TestLineageYieldsOnlyCountedLengths(t *testing.T) {
	lengths := Lengths{}
	for _, length := range []int{1, 2, 2, 3, 5, 7} {
		lengths.Add(length)
	}
	lengths.Remove(2)
	lengths.Remove(5)
	for path, want := range map[string]string{"/a/bb/c": "[/a/bb/c /a /]", "/a/bb": "[/a /]", "/": "[/]", "": "[]"} {
		if got := fmt.Sprintf("%s", slices.Collect(lengths.Lineage([]byte(path)))); got != want {
			t.Errorf("lineage of %q is %s, want %s", path, got, want)
		}
	}
}
