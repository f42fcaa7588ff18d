package store

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/pkg/errors"
	"github.com/spf13/afero"
)

// ReadEpoch returns 0 if there is no such file.
func (d Dir) ReadEpoch(name string) (uint64, error) {
	path := filepath.Join(d.SnapshotDir, name)
	text, err := afero.ReadFile(d.Fs, path)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	} else if err != nil {
		return 0, errors.Wrap(err, "cannot read an epoch")
	}
	epoch, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 31)
	if err != nil {
		return 0, fmt.Errorf("%q does not hold a number: %s", path, RefillRemedy)
	}
	return epoch, nil
}

// WriteEpoch is WriteSmallFile for one of the two epochs.
func (d Dir) WriteEpoch(name string, epoch uint64) error {
	return errors.Wrap(d.WriteSmallFile(name, strconv.AppendUint(nil, epoch, 10), false), "cannot write an epoch")
}
