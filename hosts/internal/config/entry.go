package config

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/magiconair/properties"
	"github.com/pkg/errors"
	"github.com/spf13/afero"
)

const (
	maxFileBytes   = 1 << 20
	propertyPrefix = "zookeeper."
	byteOrderMark  = "\uFEFF"
	blanks         = " \t\f"
)

// An entry is one key and value, from the file or from -D.
type entry struct {
	key, value  string
	file        string // empty for -D
	line        int
	text        string // as the file has it, with its escapes and continuations
	afterBOM    bool   // ZooKeeper takes the mark for part of the key
	afterSecret bool   // so it may be the secret's wrapped tail
	unprefixed  bool   // a -D without propertyPrefix
}

func (e entry) inFile() bool { return e.file != "" }

func (e entry) origin() string {
	if !e.inFile() {
		return "-D"
	}
	return fmt.Sprintf("%s:%d", printable(e.file), e.line)
}

// String starts a message about the entry. It leaves out the value, which may be a secret.
func (e entry) String() string { return e.origin() + ": " + printable(e.key) }

func printable(text string) string {
	quoted := strconv.Quote(text)
	return quoted[1 : len(quoted)-1]
}

// trim removes what Java's String.trim does.
func trim(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return r <= ' ' })
}

func readProperties(args []string) ([]entry, error) {
	var entries []entry
	for i, arg := range args {
		name, value, _ := strings.Cut(arg, "=") // to Java, a name alone has the empty value
		name, prefixed := strings.CutPrefix(trim(name), propertyPrefix)
		if name == "" {
			return nil, errors.Errorf("-D number %d is not of the form key=value", i+1)
		}
		entries = append(entries, entry{key: name, value: trim(value), unprefixed: !prefixed})
	}
	return entries, nil
}

func readFile(fs afero.Fs, name string) ([]entry, error) {
	if name == "" {
		return nil, nil
	}
	content, err := readBounded(fs, name)
	switch {
	case errors.Is(err, errTooLarge):
		return nil, errors.Errorf("%s is over 1 MiB: name a zoo.cfg", printable(name))
	case err != nil:
		return nil, errors.Wrap(err, "read the configuration")
	}
	return parseFile(name, content)
}

var errTooLarge = errors.New("it is over 1 MiB")

func readBounded(fs afero.Fs, name string) (string, error) {
	file, err := fs.Open(name)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	content, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if len(content) > maxFileBytes {
		return "", errTooLarge
	}
	return string(content), err
}

// readNamedFile reads the file that an entry names, or reports why it cannot.
func (l *loader) readNamedFile(e entry, path string) (content string, ok bool) {
	content, err := readBounded(l.fs, path)
	if err != nil {
		l.refuse(e, "names a file that cannot be read (%v): check the path, and who may read it", cause(err))
	}
	return content, err == nil
}

// cause leaves out the path, where a secret may have been put by mistake.
func cause(err error) error {
	if pathErr := new(os.PathError); errors.As(err, &pathErr) {
		return pathErr.Err
	}
	return err
}

var lineEndings = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// parseFile decodes one entry at a time, because the library keeps neither
// line numbers nor repeated keys.
func parseFile(name, content string) ([]entry, error) {
	if strings.ContainsRune(content, 0) {
		return nil, errors.Errorf("%s is UTF-16 or is not text: save it as UTF-8", printable(name))
	}
	content, hasBOM := strings.CutPrefix(content, byteOrderMark)
	lines := strings.Split(lineEndings.Replace(content), "\n")
	var entries []entry
	afterSecret := false
	for i := 0; i < len(lines); i++ {
		if text := strings.TrimLeft(lines[i], blanks); text == "" || text[0] == '#' || text[0] == '!' {
			continue
		}
		first := i
		for continues(lines[i]) && i+1 < len(lines) {
			i++
		}
		e := entry{file: name, line: first + 1, afterBOM: hasBOM && first == 0, afterSecret: afterSecret}
		if err := e.decode(lines[first : i+1]); err != nil {
			return nil, errors.Wrap(err, e.origin())
		}
		entries = append(entries, e)
		folded := normalize(e.key)
		afterSecret = strings.Contains(folded, "password") || strings.Contains(folded, "superdigest") || strings.Contains(folded, "secret")
	}
	return entries, nil
}

// continues reports whether a line ends in a backslash that is not itself escaped.
func continues(line string) bool {
	return (len(line)-len(strings.TrimRight(line, `\`)))%2 == 1
}

func (e *entry) decode(lines []string) error {
	e.text = strings.Join(lines, "\n")
	var joined []byte
	for _, line := range lines {
		if continues(line) {
			line = line[:len(line)-1]
		}
		joined = append(joined, strings.TrimLeft(line, blanks)...)
	}
	// The library's errors can quote the value, so none is passed on.
	if len(joined) == 0 || strings.IndexByte("=:#!", joined[0]) >= 0 {
		return errors.New("the line has no key: write key=value, or start a comment with #")
	}
	latin1 := properties.Loader{Encoding: properties.ISO_8859_1, DisableExpansion: true}
	decoded, err := latin1.LoadBytes(joined)
	if err != nil {
		return errors.New(`\u must be followed by four hex digits: write a path with / or \\`)
	}
	for name, value := range decoded.Map() {
		e.key, e.value = trim(name), trim(value)
	}
	return nil
}
