package online

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path"
	"strings"
	"unicode/utf8"

	"github.com/pkg/errors"
	"golang.org/x/term"
)

const (
	// maxLineRunes is where package term starts to drop what is typed.
	maxLineRunes = 4096
	maxListed    = 100

	ctrlC, ctrlE, ctrlU = 3, 5, 21
)

var errLineTooLong = fmt.Errorf("a line holds under %d characters: give long data with --file", maxLineRunes)

// An editor reads lines from the terminal.
type editor struct {
	terminal   *term.Terminal
	candidates func(before []string, prefix string) []string
}

func newEditor(candidates func(before []string, prefix string) []string) *editor {
	e := &editor{candidates: candidates}
	e.terminal = term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{&keyboard{keys: bufio.NewReader(os.Stdin)}, os.Stdout}, "")
	e.terminal.AutoCompleteCallback = e.complete
	e.terminal.History = loadHistory(historyPath())
	return e
}

// A keyboard turns Ctrl-C, which package term treats as the end of input, into the keys that clear the line.
type keyboard struct {
	keys     *bufio.Reader
	clearing bool
}

func (k *keyboard) Read(b []byte) (n int, err error) {
	if k.clearing {
		b[0], k.clearing = ctrlU, false
		return 1, nil
	}
	n, err = k.keys.Read(b[:1])
	if n == 1 && b[0] == ctrlC {
		b[0], k.clearing = ctrlE, true
	}
	return n, err
}

// readLine has the terminal raw only meanwhile, so that commands print and are interrupted as usual.
func (e *editor) readLine(prompt string) (string, error) {
	input := int(os.Stdin.Fd())
	before, err := term.MakeRaw(input)
	if err != nil {
		return "", errors.Wrap(err, "cannot control the terminal")
	}
	defer term.Restore(input, before) //nolint:errcheck // it fails only if the terminal is gone
	if width, height, err := term.GetSize(int(os.Stdout.Fd())); err == nil && width > 0 {
		_ = e.terminal.SetSize(width, height) // ReadLine gets the same error
	}
	e.terminal.SetPrompt(prompt)
	line, err := e.terminal.ReadLine()
	if utf8.RuneCountInString(line) >= maxLineRunes {
		return "", errLineTooLong
	}
	return line, err
}

// complete extends the word before the cursor as far as the candidates agree, and otherwise lists them.
func (e *editor) complete(text string, cursor int, key rune) (newText string, newCursor int, handled bool) {
	if key != '\t' {
		return "", 0, false
	}
	line, prefix := splitLine(text[:cursor]), ""
	if last := len(line.words) - 1; line.lastStart < cursor {
		line.words, prefix = line.words[:last], line.words[last]
	}
	words := e.candidates(line.words, prefix)
	if len(words) == 0 {
		return "", 0, false
	}
	common := commonPrefix(words)
	head := text[:line.lastStart] + quoteWord(common)
	if len(words) == 1 && !strings.HasSuffix(common, "/") {
		head += " "
	} else if len(words) > 1 && common == prefix {
		e.list(words)
	}
	return head + text[cursor:], len(head), true
}

func (e *editor) list(words []string) {
	var names []string
	for _, word := range words[:min(len(words), maxListed)] {
		names = append(names, quoteWord(path.Base(word)))
	}
	if len(words) > maxListed {
		names = append(names, fmt.Sprintf("(and %d more)", len(words)-maxListed))
	}
	fmt.Fprintln(e.terminal, strings.Join(names, "  "))
}
