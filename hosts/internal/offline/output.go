package offline

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/pkg/errors"
)

// An output is a command's two streams. Results go to the first, and all else to the second.
type output struct {
	results  *bufio.Writer
	encoder  *json.Encoder
	stderr   io.Writer
	progress *progress
	// interactive is true if results go to a terminal, where each should show at once.
	interactive bool
}

func newOutput(stdout, stderr io.Writer) *output {
	o := &output{stderr: stderr, interactive: modeOf(stdout)&fs.ModeCharDevice != 0}
	o.progress = &progress{terminal: stderr, on: modeOf(stderr)&fs.ModeCharDevice != 0, due: time.Now().Add(progressDelay)}
	isPipe := modeOf(stdout)&fs.ModeNamedPipe != 0
	o.results = bufio.NewWriterSize(writerFunc(func(b []byte) (int, error) {
		// What reads a pipe may draw on the same terminal.
		o.progress.clear()
		o.progress.on = o.progress.on && !isPipe
		return stdout.Write(b)
	}), 64<<10)
	o.encoder = json.NewEncoder(o.results)
	o.encoder.SetEscapeHTML(false)
	return o
}

func modeOf(stream io.Writer) fs.FileMode {
	if file, isFile := stream.(*os.File); isFile {
		if info, err := file.Stat(); err == nil {
			return info.Mode()
		}
	}
	return 0
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(b []byte) (int, error) { return f(b) }

// line prints a result. A failure to write is kept for close.
func (o *output) line(format string, args ...any) {
	fmt.Fprintf(o.results, format+"\n", args...)
	o.show()
}

func (o *output) json(value any) error {
	defer o.show()
	return o.encoder.Encode(value)
}

func (o *output) show() {
	if o.interactive {
		_ = o.results.Flush() // close reports it
	}
}

// note says something that is no part of the results.
func (o *output) note(format string, args ...any) {
	_ = o.results.Flush() // close reports it
	o.progress.clear()
	fmt.Fprintf(o.stderr, "paddock: "+format+"\n", args...)
}

func (o *output) close() error {
	o.progress.clear()
	return errors.Wrap(o.results.Flush(), "cannot write the output")
}

const (
	progressDelay    = 500 * time.Millisecond
	progressInterval = 100 * time.Millisecond
)

// A progress keeps one line of a terminal up to date, once a command has run for a while.
type progress struct {
	terminal io.Writer
	on       bool
	due      time.Time
	width    int // of what is showing
}

func (p *progress) reading(path string, offset, size int64) {
	if p.on && !time.Now().Before(p.due) {
		p.say(fmt.Sprintf("reading %s: %s of %s", filepath.Base(path), sizeText(offset), sizeText(size)))
	}
}

func (p *progress) say(text string) {
	if now := time.Now(); p.on && (p.width > 0 || !now.Before(p.due)) {
		fmt.Fprintf(p.terminal, "\r%-*s", p.width, text)
		p.width, p.due = len(text), now.Add(progressInterval)
	}
}

func (p *progress) clear() {
	if p.width > 0 {
		fmt.Fprintf(p.terminal, "\r%*s\r", p.width, "")
		p.width = 0
	}
}
