package offline

import "github.com/paddock-zk/paddock/core/store"

// Locate finds the files that a DIR argument and --log-dir mean to these commands.
func Locate(path, logDir string) (store.Dir, error) {
	s, err := (&commonFlags{logDir: logDir}).locate(path)
	return s.dir, err
}
