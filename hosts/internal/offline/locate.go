package offline

import (
	"io"

	"github.com/paddock-zk/paddock/core/store"
)

// Locate finds the files that a DIR argument and --log-dir mean to these commands. Warnings go to stderr.
func Locate(path, logDir string, stderr io.Writer) (store.Dir, error) {
	s, err := (&commonFlags{logDir: logDir}).locate(newOutput(io.Discard, stderr), path)
	if err != nil {
		return store.Dir{}, newExitError(err)
	}
	return s.dir, nil
}
