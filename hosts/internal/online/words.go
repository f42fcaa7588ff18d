package online

import (
	"strings"
	"unicode/utf8"
)

// A commandLine is a line of the shell, split by the quoting rules of sh. Nothing is expanded.
type commandLine struct {
	words []string
	// lastStart is the offset of the word that the line ends in, or the line's length if it ends between words.
	lastStart  int
	unfinished bool // it ends inside quotes, or after a backslash
}

func splitLine(line string) (c commandLine) {
	var word strings.Builder
	var quote byte
	inWord := false
	for i := 0; i < len(line); i++ {
		b := line[i]
		if quote == 0 && (b == ' ' || b == '\t') {
			if inWord {
				c.words, inWord = append(c.words, word.String()), false
				word.Reset()
			}
			continue
		}
		if !inWord {
			c.lastStart, inWord = i, true
		}
		switch {
		case quote != 0 && b == quote:
			quote = 0
		case quote == 0 && (b == '\'' || b == '"'):
			quote = b
		case b == '\\' && quote == 0 && i+1 == len(line):
			c.unfinished = true
		case b == '\\' && (quote == 0 || quote == '"' && i+1 < len(line) && strings.IndexByte(`"\`, line[i+1]) >= 0):
			i++
			word.WriteByte(line[i])
		default:
			word.WriteByte(b)
		}
	}
	if inWord {
		c.words = append(c.words, word.String())
	} else {
		c.lastStart = len(line)
	}
	c.unfinished = c.unfinished || quote != 0
	return c
}

// quoteWord uses backslashes, so that more can be typed at the end.
var quoteWord = strings.NewReplacer(`\`, `\\`, ` `, `\ `, "\t", "\\\t", `'`, `\'`, `"`, `\"`).Replace

// commonPrefix takes sorted words, and does not cut a character in two.
func commonPrefix(words []string) string {
	prefix := words[0]
	for !strings.HasPrefix(words[len(words)-1], prefix) {
		_, size := utf8.DecodeLastRuneInString(prefix)
		prefix = prefix[:len(prefix)-size]
	}
	return prefix
}
