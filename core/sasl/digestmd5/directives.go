package digestmd5

import "strings"

const blanks = " \t\r\n"

// parseDirectives reads name=value pairs between commas. Names come back in lower case, and none may repeat.
func parseDirectives(text string) (fields map[string]string, ok bool) {
	fields = map[string]string{}
	for {
		text = strings.TrimLeft(text, blanks+",")
		if text == "" {
			return fields, true
		}
		name, rest, found := strings.Cut(text, "=")
		name = strings.ToLower(strings.TrimRight(name, blanks))
		if _, repeated := fields[name]; !found || repeated || name == "" || strings.ContainsAny(name, blanks+`,"`) {
			return nil, false
		}
		fields[name], text, ok = cutValue(strings.TrimLeft(rest, blanks))
		if !ok {
			return nil, false
		}
	}
}

func cutValue(text string) (value, rest string, ok bool) {
	if !strings.HasPrefix(text, `"`) {
		value, rest, _ = strings.Cut(text, ",")
		return strings.TrimRight(value, blanks), rest, true
	}
	var unquoted []byte
	for i := 1; i < len(text); i++ {
		if text[i] == '"' {
			rest = strings.TrimLeft(text[i+1:], blanks)
			return string(unquoted), rest, rest == "" || rest[0] == ','
		}
		if text[i] == '\\' && i+1 < len(text) {
			i++
		}
		unquoted = append(unquoted, text[i])
	}
	return "", "", false
}
