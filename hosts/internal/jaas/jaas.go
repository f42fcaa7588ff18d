// Package jaas reads Java's login configuration files:
//
//	Section {
//	    module.Class required option="value" ...;
//	};
//
// An error gives a line, and quotes nothing, since any word may be a password.
package jaas

import (
	"fmt"
	"slices"
	"strings"
)

// A Module is one entry of a section.
type Module struct {
	Class   string
	Options map[string]string
	Line    int
}

// Parse returns the sections by name.
func Parse(text string) (map[string][]Module, error) {
	p := parser{scanner: scanner{rest: text, line: 1}}
	sections := map[string][]Module{}
	for p.advance(); p.err == nil && p.token.kind != end; {
		if _, repeated := sections[p.token.text]; repeated {
			p.fail("a section with a name of its own")
		}
		name, modules := p.take(word, "a section's name"), []Module{}
		p.take('{', "{")
		for p.err == nil && p.token.kind != '}' {
			modules = append(modules, p.module())
		}
		p.take('}', "}")
		p.take(';', "; after }")
		sections[name] = modules
	}
	if p.err != nil {
		return nil, p.err
	}
	return sections, nil
}

type parser struct {
	scanner
	token token
	err   error
}

func (p *parser) advance() { p.token = p.next() }

func (p *parser) fail(expected string) {
	if p.token.kind == unclosed {
		expected = "the end of a quotation or comment"
	}
	if p.err == nil {
		p.err = fmt.Errorf("line %d: expected %s", p.token.line, expected)
	}
}

func (p *parser) take(k kind, expected string) string {
	taken := p.token
	if taken.kind != k {
		p.fail(expected)
	}
	p.advance()
	return taken.text
}

func (p *parser) module() Module {
	m := Module{Line: p.token.line, Options: map[string]string{}}
	m.Class = p.take(word, "a login module's class, or }")
	if !slices.Contains([]string{"required", "requisite", "sufficient", "optional"}, strings.ToLower(p.token.text)) {
		p.fail("required after a login module's class (only the last option may be followed by ;)")
	}
	for p.advance(); p.err == nil && p.token.kind != ';'; {
		name := p.take(word, "an option, or ; after the last one")
		p.take('=', "= after an option's name")
		m.Options[name] = p.take(word, "a value in double quotes")
	}
	p.advance()
	return m
}
