package script

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// args is the words of a command that are not yet used. Each method consumes some, and keeps the first error for done.
type args struct {
	words []string
	err   error
}

func (a *args) fail(format string, values ...any) {
	a.err = cmp.Or(a.err, fmt.Errorf(format, values...))
}

// done returns the first error, or one for a word that is left over.
func (a *args) done() error {
	if len(a.words) > 0 {
		a.fail("unexpected %q", a.words[0])
	}
	return a.err
}

// next takes the first word. what describes it, in case it is missing.
func (a *args) next(what string) string {
	if len(a.words) == 0 {
		a.fail("missing %s", what)
		return ""
	}
	word := a.words[0]
	a.words = a.words[1:]
	return a.unquote(word)
}

func (a *args) rest() (words []string) {
	words, a.words = a.words, nil
	return words
}

func (a *args) take(match func(string) bool) (word string, found bool) {
	i := slices.IndexFunc(a.words, match)
	if i < 0 {
		return "", false
	}
	word, a.words = a.words[i], slices.Concat(a.words[:i], a.words[i+1:])
	return word, true
}

func (a *args) flag(name string) bool {
	_, found := a.take(func(word string) bool { return word == name })
	return found
}

// option takes the word key=value, and returns the value or else the fallback.
func (a *args) option(key, fallback string) string {
	word, found := a.take(func(word string) bool { return strings.HasPrefix(word, key+"=") })
	if !found {
		return fallback
	}
	return a.unquote(word[len(key)+1:])
}

func (a *args) unquote(text string) string {
	if !strings.HasPrefix(text, `"`) {
		return text
	}
	plain, err := strconv.Unquote(text)
	if err != nil {
		a.fail("%q is not a string as Go writes them", text)
	}
	return plain
}

func (a *args) number(text string, least, most int) int {
	n, err := strconv.Atoi(text)
	if err != nil || n < least || n > most {
		a.fail("%q is not a number from %d to %d", text, least, most)
		return least
	}
	return n
}

func (a *args) milliseconds(text string) int64 {
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		a.fail("%q is not a duration such as 1500ms or 4s", text)
	}
	return d.Milliseconds()
}

func (a *args) choice(text string, choices map[string]int32) int32 {
	value, ok := choices[text]
	if !ok {
		a.fail("%q is not one of %v", text, slices.Sorted(maps.Keys(choices)))
	}
	return value
}

// list cuts text at its commas. The empty text is the empty list.
func list(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' })
}
