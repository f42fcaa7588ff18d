package online

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const maxHistory = 1000

// A history keeps the shell's lines in a file that only its owner can read, since they hold data.
type history struct {
	path  string   // empty for no file
	lines []string // oldest first
}

func historyPath() string {
	if path, isSet := os.LookupEnv("PADDOCK_HISTORY"); isSet {
		return path
	}
	if home, err := os.UserHomeDir(); err == nil {
		return filepath.Join(home, ".paddock_history")
	}
	return ""
}

func loadHistory(path string) *history {
	content, _ := os.ReadFile(path) // at first there is none
	h := &history{path: path, lines: strings.FieldsFunc(string(content), func(r rune) bool { return r == '\n' || r == '\r' })}
	if len(h.lines) > maxHistory {
		h.lines = h.lines[len(h.lines)-maxHistory:]
		h.save(os.O_TRUNC, strings.Join(h.lines, "\n"))
	}
	return h
}

func (h *history) Len() int { return len(h.lines) }

func (h *history) At(age int) string { return h.lines[len(h.lines)-1-age] }

// Add skips a repeat, and a line that starts with a space.
func (h *history) Add(line string) {
	if line != "" && line[0] != ' ' && (h.Len() == 0 || h.At(0) != line) {
		h.lines = append(h.lines, line)
		h.save(os.O_APPEND, line)
	}
}

// save ignores failure: the shell is as useful with a home that is read-only.
func (h *history) save(mode int, text string) {
	if file, err := os.OpenFile(h.path, os.O_WRONLY|os.O_CREATE|mode, 0o600); err == nil {
		fmt.Fprintln(file, text)
		_ = file.Close()
	}
}
