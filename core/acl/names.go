package acl

import (
	"slices"
	"strings"
)

// validSASLName accepts a name with no @, and a Kerberos principal: name[/host]@realm.
func validSASLName(id string) bool {
	name, realm, hasRealm := strings.Cut(id, "@")
	return !hasRealm || strings.Count(name, "/") <= 1 && !strings.ContainsAny(realm, "/@")
}

// validSubject accepts the distinguished names that Java reads: type=value pairs between commas, semicolons or plus signs.
func validSubject(id string) bool {
	start, quoted := 0, false
	for i := 0; i < len(id); i++ {
		switch c := id[i]; {
		case c == '\\':
			i++
			if i == len(id) {
				return false
			}
		case c == '"':
			quoted = !quoted
		case !quoted && (c == ',' || c == ';' || c == '+'):
			if !validAttribute(id[start:i]) {
				return false
			}
			start = i + 1
		}
	}
	return id == "" || !quoted && validAttribute(id[start:])
}

var attributeTypes = strings.Fields(
	"CN C L ST S O OU T IP STREET DC DNQUALIFIER DNQ SURNAME GIVENNAME INITIALS GENERATION EMAIL EMAILADDRESS UID SERIALNUMBER")

func validAttribute(pair string) bool {
	name, _, found := strings.Cut(pair, "=")
	name = strings.ToUpper(strings.TrimSpace(name))
	arcs := strings.Split(strings.TrimPrefix(name, "OID."), ".")
	isOID := len(arcs) > 1 && !slices.ContainsFunc(arcs, func(arc string) bool { return arc == "" || strings.Trim(arc, "0123456789") != "" })
	return found && (isOID || slices.Contains(attributeTypes, name))
}
