package jaas

import (
	"strings"
	"unicode"
)

// A kind is one of these, or else the token's one character.
type kind int

const (
	word     kind = -1 - iota // bare, or in double quotes
	unclosed                  // a quotation or a comment
	end
)

type token struct {
	kind kind
	text string
	line int
}

type scanner struct {
	rest string
	line int
}

func (s *scanner) skip(n int) {
	s.line += strings.Count(s.rest[:n], "\n")
	s.rest = s.rest[n:]
}

// span returns the length of the run of runes at the start.
func (s *scanner) span(belongs func(rune) bool) int {
	return len(s.rest) - len(strings.TrimLeftFunc(s.rest, belongs))
}

func (s *scanner) next() token {
	for s.skip(s.span(isBlank)); strings.HasPrefix(s.rest, "/"); s.skip(s.span(isBlank)) {
		if body, isBlock := strings.CutPrefix(s.rest, "/*"); !isBlock {
			s.skip(s.span(func(r rune) bool { return r != '\n' && r != '\r' })) // to Java, one slash is enough
		} else if size := strings.Index(body, "*/"); size >= 0 {
			s.skip(len("/*") + size + len("*/"))
		} else {
			return token{kind: unclosed, line: s.line}
		}
	}
	t, size := token{kind: word, line: s.line}, s.span(isWordRune)
	switch {
	case s.rest == "":
		t.kind = end
	case s.rest[0] == '"':
		t.text, size = unquote(s.rest)
		if size == 0 {
			t.kind = unclosed
		}
	case size > 0:
		t.text = s.rest[:size]
	default:
		t.kind, size = kind(s.rest[0]), 1
	}
	s.skip(size)
	return t
}

func isBlank(r rune) bool { return r <= ' ' }

func isWordRune(r rune) bool {
	return r > unicode.MaxASCII || unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("$_-*.", r)
}

// unquote reads the quotation at the start of text. Its size is 0 if it does not end on its line.
func unquote(text string) (value string, size int) {
	var out []byte
	for i := 1; i < len(text) && text[i] != '\n' && text[i] != '\r'; i++ {
		switch {
		case text[i] == '"':
			return string(out), i + 1
		case text[i] == '\\' && i+1 < len(text):
			escaped, n := unescape(text[i+1:])
			out, i = append(out, escaped...), i+n
		default:
			out = append(out, text[i])
		}
	}
	return "", 0
}

// unescape reads what follows a backslash: C's letters, up to 377 in octal, or a byte that stands for itself.
func unescape(text string) (value string, size int) {
	var code rune
	for ; size < min(3, len(text)) && '0' <= text[size] && text[size] <= '7' && code < 0o40; size++ {
		code = code<<3 | rune(text[size]-'0')
	}
	if size > 0 {
		return string(code), size
	}
	if i := strings.IndexByte("abfnrtv", text[0]); i >= 0 {
		return "\a\b\f\n\r\t\v"[i : i+1], 1
	}
	return text[:1], 1
}
