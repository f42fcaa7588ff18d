package replica

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/pkg/errors"
	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/core/roster"
)

// VersionComment starts the line that holds the version, in hex, of a dynamicConfigFile
// that Paddock wrote. It is a comment because ZooKeeper refuses such a file if it has a version key.
const VersionComment = "#version="

// A configFile is where the operator's copy of the membership is.
type configFile struct {
	fs     afero.Fs
	path   string        // empty if the server lines are in zoo.cfg, which is never changed
	roster roster.Roster // the latest that update has dealt with
}

func (f *configFile) update(membership roster.Roster) error {
	if slices.Equal(membership.Servers, f.roster.Servers) {
		return nil
	}
	if f.path == "" {
		f.roster = membership
		return errors.New("there is no dynamicConfigFile")
	}
	text := fmt.Sprintf("%s%x\n", VersionComment, membership.Version)
	for _, s := range membership.Servers {
		text += s.String() + "\n"
	}
	if err := replaceFile(f.fs, f.path, text); err != nil {
		return err
	}
	f.roster = membership
	return nil
}

// replaceFile leaves path with all of its old text or all of the new, whenever a crash comes.
func replaceFile(fs afero.Fs, path, text string) error {
	mode := os.FileMode(0o644)
	if info, err := fs.Stat(path); err == nil {
		mode = info.Mode().Perm()
	}
	temp := path + ".tmp"
	file, err := fs.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
	if err != nil {
		return errors.WithStack(err)
	}
	_, err = file.WriteString(text)
	err = cmp.Or(err, file.Sync(), file.Close())
	if err == nil {
		err = fs.Rename(temp, path)
	}
	if err != nil {
		_ = fs.Remove(temp) // the next attempt overwrites it anyway
		return errors.WithStack(err)
	}
	dir, err := fs.Open(filepath.Dir(path))
	if err != nil {
		return errors.WithStack(err)
	}
	return errors.WithStack(cmp.Or(dir.Sync(), dir.Close()))
}
