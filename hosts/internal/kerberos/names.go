package kerberos

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Names turns an authenticated name into the id that ACLs use, as ZooKeeper does.
type Names struct {
	Rules        []Rule
	DefaultRealm string
	// RemoveHost and RemoveRealm leave those parts off a name that a rule has matched.
	RemoveHost, RemoveRealm bool
}

// A Rule is one of security.auth_to_local. The zero value is DEFAULT.
type Rule struct {
	explicit   bool
	components int
	format     string
	filter     *regexp.Regexp // nil accepts all
	from       *regexp.Regexp // nil replaces nothing
	to         string         // in the syntax of Regexp.Expand
	everywhere bool
}

var (
	ruleSyntax      = regexp.MustCompile(`^RULE:\[(?P<count>\d+):(?P<format>[^\]]*)](?P<filter>\([^)]*\))?(?:s/(?P<from>[^/]*)/(?P<to>[^/]*)(?P<end>/g?))?`)
	formatParameter = regexp.MustCompile(`\$\d*`)
)

// ParseRules reads rules of the forms DEFAULT and RULE:[count:format](filter)s/from/to/g.
func ParseRules(text string) ([]Rule, error) {
	var rules []Rule
	for text = strings.TrimSpace(text); text != ""; text = strings.TrimSpace(text) {
		if rest, isDefault := strings.CutPrefix(text, "DEFAULT"); isDefault {
			rules, text = append(rules, Rule{}), rest
			continue
		}
		parts := ruleSyntax.FindStringSubmatch(text)
		if parts == nil {
			return nil, fmt.Errorf("rule %d is neither DEFAULT nor of the form RULE:[2:$1@$0](filter)s/from/to/", len(rules)+1)
		}
		rule, err := newRule(func(name string) string { return parts[ruleSyntax.SubexpIndex(name)] })
		if err != nil {
			return nil, fmt.Errorf("rule %d %w", len(rules)+1, err)
		}
		rules, text = append(rules, rule), text[len(parts[0]):]
	}
	return rules, nil
}

func newRule(part func(name string) string) (r Rule, err error) {
	r = Rule{explicit: true, format: part("format"), everywhere: part("end") == "/g"}
	r.components, _ = strconv.Atoi(part("count")) // one that is too large fits no name
	if filter := part("filter"); filter != "" {
		r.filter, err = compileJava(filter[1 : len(filter)-1])
		if err != nil {
			return r, err
		}
		r.filter.Longest() // so that it finds the whole name if it can
	}
	if part("end") == "" {
		return r, nil
	}
	r.from, err = compileJava(part("from"))
	if err != nil {
		return r, err
	}
	// After a match, Java also replaces an empty one that follows at once. Go does not.
	if r.everywhere && part("to") != "" && r.from.MatchString("") {
		return r, errors.New("replaces every match of a pattern that matches empty text: remove the g")
	}
	r.to, err = expandTemplate(part("to"), r.from)
	return r, err
}

func compileJava(pattern string) (*regexp.Regexp, error) {
	compiled, err := regexp.Compile(pattern)
	if err != nil || strings.Contains(pattern, "&&") {
		return nil, errors.New("has a pattern that is not in RE2 syntax: write it without lookaround, backreferences, possessive quantifiers and &&")
	}
	return compiled, nil
}

// expandTemplate rewrites a replacement from Java's syntax into Go's.
func expandTemplate(java string, from *regexp.Regexp) (string, error) {
	var template strings.Builder
	for java != "" {
		first, rest := java[:1], java[1:]
		switch {
		case first == `\` && rest != "":
			first, rest = strings.ReplaceAll(rest[:1], "$", "$$"), rest[1:]
		case first == `\` || first == "$":
			var group int
			group, rest = cutGroup(rest, from)
			if group < 0 {
				return "", errors.New(`has a replacement that ends in \, or has a $ that names no group of the pattern`)
			}
			first = fmt.Sprintf("${%d}", group)
		}
		template.WriteString(first)
		java = rest
	}
	return template.String(), nil
}

// cutGroup reads {name}, or as many digits as name a group. It returns -1 if there is no such group.
func cutGroup(text string, from *regexp.Regexp) (group int, rest string) {
	if name, braced := strings.CutPrefix(text, "{"); braced && strings.Contains(name, "}") {
		name, rest, _ = strings.Cut(name, "}")
		return from.SubexpIndex(name), rest
	}
	group = -1
	for ; text != "" && '0' <= text[0] && text[0] <= '9'; text = text[1:] {
		longer := max(group, 0)*10 + int(text[0]-'0')
		if longer > from.NumSubexp() {
			break
		}
		group = longer
	}
	return group, text
}

// ID returns the id for a name. It is the name itself unless that is name[/host]@realm, and the first rule
// that matches gives a simple name.
func (n *Names) ID(name string) string {
	local, realm, hasRealm := strings.Cut(name, "@")
	parameters := append([]string{realm}, strings.Split(local, "/")...)
	if !hasRealm || strings.ContainsAny(realm, "/@") || len(parameters) > 3 {
		return name
	}
	for _, rule := range n.Rules {
		id, matched := rule.apply(parameters, n.DefaultRealm)
		if !matched {
			continue
		}
		if id == "" || strings.ContainsAny(id, "/@") {
			break
		}
		if len(parameters) == 3 && !n.RemoveHost {
			id += "/" + parameters[2]
		}
		if !n.RemoveRealm {
			id += "@" + realm
		}
		return id
	}
	return name
}

// apply takes the realm and then the components. A format with a parameter that is not there matches, and gives "".
func (r *Rule) apply(parameters []string, defaultRealm string) (short string, matched bool) {
	if !r.explicit {
		return parameters[1], parameters[0] == defaultRealm
	}
	if r.components != len(parameters)-1 {
		return "", false
	}
	complete := true
	short = formatParameter.ReplaceAllStringFunc(r.format, func(reference string) string {
		if i, err := strconv.Atoi(reference[1:]); err == nil && i < len(parameters) {
			return parameters[i]
		}
		complete = false
		return ""
	})
	switch {
	case !complete:
		return "", true
	case r.filter != nil && !slices.Equal(r.filter.FindStringIndex(short), []int{0, len(short)}):
		return "", false
	case r.from == nil:
		return short, true
	case r.everywhere:
		return r.from.ReplaceAllString(short, r.to), true
	}
	if at := r.from.FindStringSubmatchIndex(short); at != nil {
		short = string(r.from.ExpandString([]byte(short[:at[0]]), r.to, short, at)) + short[at[1]:]
	}
	return short, true
}
