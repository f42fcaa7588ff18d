// Package osfs is the operating system's filesystem, with files of a backend's own type.
package osfs

import (
	"io/fs"
	"os"

	"github.com/spf13/afero"
)

// A File adds a backend's methods to an os.File.
type File interface {
	~struct{ *os.File }
	afero.File
}

// Fs is an afero.OsFs that opens files as an F.
type Fs[F File] struct{ afero.OsFs }

// Create implements afero.Fs.
func (o Fs[F]) Create(name string) (afero.File, error) {
	return o.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o666)
}

// Open implements afero.Fs.
func (o Fs[F]) Open(name string) (afero.File, error) { return o.OpenFile(name, os.O_RDONLY, 0) }

// OpenFile implements afero.Fs.
func (Fs[F]) OpenFile(name string, flag int, perm fs.FileMode) (afero.File, error) {
	file, err := os.OpenFile(name, flag, perm)
	if err != nil {
		return nil, err
	}
	return F{file}, nil
}
