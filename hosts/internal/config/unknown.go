package config

import "strings"

// reportUnknown deals with a key that is not in the table. ZooKeeper
// ignores such a key, and so does Paddock unless a guarded one was meant.
func (l *loader) reportUnknown(e entry) {
	name := strings.TrimPrefix(e.key, propertyPrefix)
	meant, found := l.keys.find(name)
	advice := "write it without " + propertyPrefix + " in front, which only -D takes"
	if !found {
		meant, found = l.keys.nearest(name)
		advice = "did you mean " + meant.name + "?"
	}
	switch {
	case !found && e.afterSecret && e.value == "":
		l.Warnings = append(l.Warnings, e.origin()+": the line has no value and is ignored: is it the rest of the line above?")
	case !found:
		l.warn(e, "is not a known key, and is ignored")
	case meant.traits&guarded == 0 || enablesNothing(meant, e.value):
		l.warn(e, "is not a known key, and is ignored: %s", advice)
	default:
		l.misspelt = append(l.misspelt, meant.name)
		l.refuse(e, "is not a known key: %s (ZooKeeper ignores the line; remove it to keep things as they were)", advice)
	}
}

func enablesNothing(k key, value string) bool {
	if k.name == "sslQuorum" || k.traits&optIn != 0 {
		return emptyOrAmong(value, off)
	}
	if k.support != refused {
		return false
	}
	_, err := k.set(value)
	return err == nil
}

// nearest returns the key that name is most likely a misspelling of.
func (t table) nearest(name string) (best key, found bool) {
	if strings.HasPrefix(name, ";") || strings.HasPrefix(name, "//") {
		return key{}, false // commented out in another syntax
	}
	head, _, _ := strings.Cut(name, ".")
	whole, stem := normalize(name), strings.TrimRight(normalize(head), "0123456789")
	fewest := 0
	consider := func(k key, typed, right string) {
		allowed := min(len(right)/4, 2)
		if len(typed) > len(right)+allowed || len(typed) < len(right)-allowed {
			return
		}
		if edits := editDistance(typed, right); edits <= allowed && (!found || edits < fewest) {
			best, found, fewest = k, true, edits
		}
	}
	for _, k := range t {
		if strings.HasSuffix(k.name, ".*") {
			consider(k, stem, normalize(k.name))
			continue
		}
		consider(k, whole, normalize(k.name))
		// People leave out the long class name.
		if _, short, ok := strings.Cut(k.name, "AuthenticationProvider."); ok && short != "enabled" {
			consider(k, whole, normalize(short))
		}
	}
	return best, found
}

// normalize keeps a name's ASCII letters, in lower case, and its digits.
func normalize(name string) string {
	return strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return -1
	}, strings.ToLower(name))
}

// editDistance counts insertions, deletions, substitutions and swaps of neighbours.
func editDistance(a, b string) int {
	older, above, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		older, above, row = above, row, older
		row[0] = i + 1
		for j := range len(b) {
			row[j+1] = 1 + min(above[j], above[j+1], row[j])
			if a[i] == b[j] {
				row[j+1] = above[j]
			} else if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], 1+older[j-1])
			}
		}
	}
	return row[len(b)]
}
