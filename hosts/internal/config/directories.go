package config

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/spf13/afero"
)

func (l *loader) chooseDirectories() {
	_, hasDataDir := l.effective("dataDir")
	switch {
	case l.options.DataDir != "":
		l.Engine.DataDir = l.options.DataDir
	case hasDataDir:
		l.Engine.DataDir = l.directory("dataDir")
	case l.options.File != "":
		l.lack("dataDir", "%s has no dataDir: add dataDir=DIRECTORY, or pass --data-dir", printable(l.options.File))
	}

	logs, hasLogDir := l.effective("dataLogDir")
	if !hasLogDir {
		return
	}
	l.Engine.DataLogDir = l.directory("dataLogDir")
	if l.options.DataDir != "" && logs.inFile() && l.Engine.DataLogDir != "" {
		l.checkLogDirAgainstFlag(logs)
	}
}

// checkLogDirAgainstFlag keeps the file's logs from being replayed over the snapshots of another server.
func (l *loader) checkLogDirAgainstFlag(logs entry) {
	data, hasDataDir := l.effective("dataDir")
	switch {
	case !hasDataDir:
		l.warn(logs, "keeps the logs in %q, apart from the snapshots in --data-dir", l.Engine.DataLogDir)
	case samePath(data.value, l.options.DataDir):
	case samePath(data.value, logs.value):
		l.Engine.DataLogDir = "" // the file keeps them together, so they move together
	default:
		l.refuse(logs, "holds the logs of the file's dataDir, not those of --data-dir: "+
			"add -D dataLogDir=DIRECTORY to say where the logs are, or remove --data-dir")
	}
}

func samePath(a, b string) bool {
	absoluteA, errA := filepath.Abs(a)
	absoluteB, errB := filepath.Abs(b)
	return errA == nil && errB == nil && absoluteA == absoluteB
}

// directory returns the path that a key names, or "" after reporting why it cannot be trusted.
func (l *loader) directory(name string) string {
	e, _ := l.effective(name)
	if mistake := pathMistake(e); mistake != "" {
		l.refuse(e, "%s", mistake)
		return ""
	}
	dir := e.value
	if e.inFile() {
		dir = l.locate(e)
	}
	if dir == "" || l.holdsData(dir) {
		return dir
	}
	for _, other := range l.given[name] {
		// Between -D and the file, the operator has chosen, and has been warned.
		if other.file == e.file && other.value != e.value && slices.ContainsFunc(pathCandidates(other), l.holdsData) {
			l.refuse(e, "names %q, which has no data, and overrides %s, whose directory has: remove one of the two",
				dir, other.origin())
			return ""
		}
	}
	return dir
}

var (
	// pathEscape matches the escapes that Java writes when it saves a path.
	pathEscape  = regexp.MustCompile(`\\[\\ :=#!u]`)
	pathComment = regexp.MustCompile(`#|\s(!|;|//)|[;,]\s*$`)
	pathQuotes  = regexp.MustCompile("^[\"'`\\p{Pi}\\p{Pf}]|[\"`\\p{Pi}\\p{Pf}]$")
	pathExpands = regexp.MustCompile(`^~|\$[{(]|(^|/)\$\w|%\w+%|\{\{`)
	pathStrays  = regexp.MustCompile(`^[=:\pZ]|\pZ$|[\p{Cc}\p{Cf}\x{FFFD}]`)
)

// pathMistake spots text that ZooKeeper takes as part of a path, though its
// author did not mean that, and that so leads to a new and empty directory.
func pathMistake(e entry) string {
	const literal = " (if the directory really has that name, pass it as --data-dir or -D dataLogDir)"
	if e.value == "" {
		return "is empty: name a directory, or remove it"
	}
	if !e.inFile() {
		return ""
	}
	unescaped, path := pathEscape.ReplaceAllString(e.text, "_"), pathCandidates(e)[0]
	switch {
	case strings.Contains(unescaped, `\`):
		return `has a backslash, which starts an escape in this format: write the path on one line, with / or \\` + literal
	case pathComment.MatchString(unescaped):
		return "ends in a comment or a separator, which would be part of the path: give a comment its own line" + literal
	case pathQuotes.MatchString(path):
		return "has quotes, which would be part of the path: remove them" + literal
	case pathExpands.MatchString(path):
		return "has a variable or ~, and nothing is expanded in this file: write the path in full" + literal
	case pathStrays.MatchString(path):
		return "has a stray or invisible character, which would be part of the path: type the line again" + literal
	}
	return ""
}

// pathCandidates returns the directories that an entry may have meant, first the one
// that its author saw. They differ only outside ASCII: ZooKeeper decodes the
// file as Latin-1, then encodes the path in whatever locale its JVM runs.
func pathCandidates(e entry) []string {
	if !e.inFile() {
		return []string{e.value}
	}
	inUTF8, inLatin1, inASCII := e.value, narrow(e.value, unicode.MaxLatin1), narrow(e.value, unicode.MaxASCII)
	all := []string{inUTF8, inLatin1, inASCII}
	if utf8.ValidString(inLatin1) && !strings.Contains(e.text, `\u`) {
		all = []string{inLatin1, inUTF8, inASCII} // the file is UTF-8, and these are its bytes
	}
	return slices.Compact(all)
}

// narrow encodes text in one byte a character, as Java does.
func narrow(text string, highest rune) string {
	var encoded []byte
	for _, r := range text {
		if r > highest {
			r = '?'
		}
		encoded = append(encoded, byte(r))
	}
	return string(encoded)
}

// locate chooses, among an entry's candidate paths, the one that has the data.
func (l *loader) locate(e entry) string {
	all := pathCandidates(e)
	if len(all) == 1 {
		return all[0]
	}
	used := slices.DeleteFunc(slices.Clone(all), func(dir string) bool { return !l.holdsData(dir) })
	if len(used) > 1 {
		l.refuse(e, "is not ASCII, so ZooKeeper may have used any of %q, and each has data: move the wrong one away", used)
		return ""
	}
	dir := append(used, all[0])[0]
	if dir != e.value || dir != all[0] {
		l.warn(e, "is not ASCII, and ZooKeeper reads it as %q; Paddock uses %q: "+
			"move the directory to an ASCII path, on which both agree", e.value, dir)
	}
	return dir
}

// holdsData reports whether dir has a server's files, or may have and cannot be read.
// A start that failed leaves an empty version-2.
func (l *loader) holdsData(dir string) bool {
	files, err := afero.ReadDir(l.fs, filepath.Join(dir, "version-2"))
	return len(files) > 0 || os.IsPermission(err)
}
