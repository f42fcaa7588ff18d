// Package script parses and plays the conformance scripts, whose language docs/conformance.md describes.
//
// A script plays the same way on an engine, which it drives without sockets,
// goroutines or a real clock, and over TCP. Each command gives a list of
// outcomes, which is compared with what follows its "=>".
package script

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/paddock-zk/paddock/core"
)

// A Script is a list of commands for a server that starts empty.
type Script struct {
	Name string
	// NeedsEngine is set if it controls the settings, the clock or the disk, so cannot be played over TCP.
	NeedsEngine bool

	file  string
	steps []step
}

// An action is a command, ready to run.
type action func(*player) ([]outcome, error)

type step struct {
	line int
	text string
	do   action
	want []outcome // nil asks only for success
}

// token matches a comment, a semicolon, a word with any quoted parts, or a stray quote.
var token = regexp.MustCompile(`#.*|;|(?:[^\s";#]|"(?:[^"\\]|\\.)*")+|"`)

// Parse reads the scripts of a file. Each starts at a line "== name".
func Parse(file, text string) ([]*Script, error) {
	var scripts []*Script
	for i, line := range strings.Split(text, "\n") {
		if name, isTitle := strings.CutPrefix(line, "== "); isTitle {
			scripts = append(scripts, &Script{Name: strings.TrimSpace(name), file: file})
			continue
		}
		words := slices.DeleteFunc(token.FindAllString(line, -1), func(word string) bool { return word[0] == '#' })
		if len(words) == 0 {
			continue
		}
		err := errors.New(`start a script with a line "== name"`)
		if len(scripts) > 0 {
			err = scripts[len(scripts)-1].addStep(step{line: i + 1, text: strings.Join(words, " ")}, words)
		}
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", file, i+1, err)
		}
	}
	return scripts, nil
}

func (s *Script) addStep(st step, words []string) (err error) {
	if slices.Contains(words, `"`) {
		return errors.New("a quote is not closed")
	}
	if arrow := slices.Index(words, "=>"); arrow >= 0 {
		st.want, err = parseOutcomes(words[arrow+1:])
		if err != nil {
			return err
		}
		words = words[:arrow]
	}
	st.do, err = s.parseCommand(words)
	if err != nil {
		return err
	}
	s.NeedsEngine = s.NeedsEngine || slices.ContainsFunc(st.want, outcome.tellsTime)
	s.steps = append(s.steps, st)
	return nil
}

// With returns the script with one more setting at its start.
func (s *Script) With(change func(*core.Settings)) *Script {
	changed := *s
	first := step{do: func(p *player) ([]outcome, error) {
		change(&p.machine.settings)
		return succeeded, nil
	}}
	changed.NeedsEngine, changed.steps = true, append([]step{first}, s.steps...)
	return &changed
}

// split cuts words at each semicolon.
func split(words []string) [][]string {
	parts := [][]string{nil}
	for _, word := range words {
		if word == ";" {
			parts = append(parts, nil)
		} else {
			parts[len(parts)-1] = append(parts[len(parts)-1], word)
		}
	}
	return parts
}
