package config

import (
	"net/url"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/paddock-zk/paddock/hosts/internal/jaas"
)

// readJAAS returns the sections of the file that an entry names, or reports why it cannot.
func (l *loader) readJAAS(file entry) (sections map[string][]jaas.Module, ok bool) {
	// A second = tells Java to read no other JAAS file.
	path, ok := l.expand(strings.TrimPrefix(pathCandidates(file)[0], "="))
	if !ok {
		l.refuse(file, "has a ${...} that no -D defines: pass that property, or write the path in full")
		return nil, false
	}
	content, ok := l.readNamedFile(file, pathOfFileURL(path))
	if !ok {
		return nil, false
	}
	sections, err := jaas.Parse(decodeText(content))
	if err != nil {
		l.refuse(file, "names a file that is not JAAS: %v", err)
	}
	return sections, err == nil
}

// pathOfFileURL leaves other text as it is.
func pathOfFileURL(text string) string {
	location, err := url.Parse(text)
	if err != nil || location.Scheme != "file" || location.Host != "" && location.Host != "localhost" {
		return text
	}
	if relative, err := url.PathUnescape(location.Opaque); err == nil && relative != "" {
		return relative
	}
	if afterSlash := strings.TrimPrefix(location.Path, "/"); filepath.VolumeName(afterSlash) != "" {
		return afterSlash
	}
	return location.Path
}

// expandOptions expands a module's values in place, and reports whether every property in them is defined.
func (l *loader) expandOptions(module jaas.Module) (ok bool) {
	for name, value := range module.Options {
		module.Options[name], ok = l.expand(value)
		if !ok {
			return false
		}
	}
	return true
}

var propertyReference = regexp.MustCompile(`\$\{\{.*?\}\}|\$\{[^{}][^}]*\}`)

// expand replaces each ${name} with a system property, as Java does in a JAAS file and in its path.
func (l *loader) expand(text string) (expanded string, ok bool) {
	ok = true
	expanded = propertyReference.ReplaceAllStringFunc(text, func(reference string) string {
		name := reference[len("${") : len(reference)-len("}")]
		if strings.HasPrefix(name, "{") { // Java leaves ${{...}} alone
			return reference
		}
		value, defined := l.systemProperty(name)
		ok = ok && defined
		return value
	})
	return expanded, ok
}

func (l *loader) systemProperty(name string) (value string, defined bool) {
	for _, property := range l.options.Properties {
		if key, given, _ := strings.Cut(property, "="); key == name {
			value, defined = given, true
		}
	}
	switch {
	case defined:
	case name == "/" || name == "file.separator":
		return string(filepath.Separator), true
	case name == "user.dir":
		dir, err := os.Getwd()
		return dir, err == nil
	case name == "user.home" || name == "user.name":
		if account, err := user.Current(); err == nil {
			return map[string]string{"user.home": account.HomeDir, "user.name": account.Username}[name], true
		}
	}
	return value, defined
}
