package script

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// An outcome is one thing that a command gave, or that a script expects of it.
// An expectation must have all of the words, and may have any of the facts.
type outcome struct {
	words []string
	facts map[string]string
}

const (
	ok = "ok"
	// saysFact holds a message, of which an expectation gives a part.
	saysFact = "says"
)

var succeeded = only(ok)

func only(words ...string) []outcome { return []outcome{{words: words}} }

func parseOutcomes(words []string) ([]outcome, error) {
	outcomes := []outcome{}
	if slices.Equal(words, []string{"none"}) {
		return outcomes, nil
	}
	var a args
	for _, part := range split(words) {
		if len(part) == 0 {
			return nil, errors.New(`missing an outcome: write "none" to expect nothing`)
		}
		o := outcome{facts: map[string]string{}}
		for _, word := range part {
			if key, value, isFact := strings.Cut(word, "="); isFact {
				o.facts[key] = a.unquote(value)
			} else {
				o.words = append(o.words, a.unquote(word))
			}
		}
		outcomes = append(outcomes, o)
	}
	return outcomes, a.done()
}

func (o outcome) tellsTime() bool { return o.facts["ctime"] != "" || o.facts["mtime"] != "" }

func (o outcome) String() string {
	parts := []string{}
	for _, word := range o.words {
		parts = append(parts, strings.Trim(fmt.Sprintf("%.200q", word), `"`))
	}
	for _, key := range slices.Sorted(maps.Keys(o.facts)) {
		parts = append(parts, fmt.Sprintf("%s=%.400q", key, o.facts[key]))
	}
	return strings.Join(parts, " ")
}

// variables holds the value that each $name stands for. No two stand for the same.
type variables map[string]string

func (v variables) check(want, got []outcome) error {
	if want == nil {
		want = slices.Repeat(succeeded, max(len(got), 1))
	}
	if len(want) != len(got) {
		return fmt.Errorf("got %d outcomes, want %d: %v", len(got), len(want), got)
	}
	for i := range want {
		if !slices.Equal(want[i].words, got[i].words) {
			return fmt.Errorf("got %v, want %v", got[i], want[i])
		}
		for _, key := range slices.Sorted(maps.Keys(want[i].facts)) {
			if value, has := got[i].facts[key]; !has || !v.match(key, want[i].facts[key], value) {
				return fmt.Errorf("wrong %s: got %v, with the variables %v", key, got[i], v)
			}
		}
	}
	return nil
}

func (v variables) match(key, want, got string) bool {
	switch {
	case key == saysFact:
		return strings.Contains(got, want)
	case !strings.HasPrefix(want, "$"):
		return got == want
	}
	if _, isBound := v[want]; !isBound && !slices.Contains(slices.Collect(maps.Values(v)), got) {
		v[want] = got
	}
	bound, isBound := v[want]
	return isBound && bound == got
}
