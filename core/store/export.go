package store

import (
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/pkg/errors"
	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/core/session"
)

// partialDir becomes version-2 once it is whole.
const partialDir = "paddock.partial"

// CheckEmpty refuses a directory that holds anything. One that does not exist is empty.
func CheckEmpty(filesystem afero.Fs, folder string) error {
	infos, err := afero.ReadDir(filesystem, folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return errors.Wrap(err, "cannot use the target")
	}
	for _, info := range infos {
		switch name := info.Name(); name {
		case "lost+found": // the top of a new volume
		case partialDir:
			return fmt.Errorf("%q is from a restore that is running or was interrupted: remove it, and try again", filepath.Join(folder, name))
		default:
			return fmt.Errorf("%q is not empty (it holds %q): name a new or empty directory", folder, name)
		}
	}
	return nil
}

// Export writes dataDir/version-2, which must be empty, from a state of d's. The folder
// appears whole or not at all. It gets d's session secret, so sessions can be resumed.
func (d Dir) Export(r Resumption, filesystem afero.Fs, dataDir string) error {
	folder, partial := filepath.Join(dataDir, VersionDir), filepath.Join(dataDir, partialDir)
	if err := CheckEmpty(filesystem, folder); err != nil {
		return err
	}
	if err := filesystem.MkdirAll(dataDir, dirMode); err != nil {
		return errors.Wrap(err, "cannot create the target")
	}
	if err := filesystem.Mkdir(partial, dirMode); err != nil {
		return errors.Wrap(err, "cannot create the target")
	}
	err := d.fill(Dir{Fs: filesystem, SnapshotDir: partial, LogDir: partial}, r)
	if err == nil {
		_ = filesystem.Remove(folder) // only an empty one goes, and any other fails the rename
		err = publish(filesystem, partial, folder)
	}
	if err == nil {
		err = syncAncestors(filesystem, dataDir)
	}
	if err != nil {
		_ = filesystem.RemoveAll(partial) // no server would load it
	}
	return errors.Wrap(err, "cannot write the target")
}

func (d Dir) fill(target Dir, r Resumption) error {
	rewinds, err := d.Rewinds(r.State.LastZxid)
	if err != nil {
		return err
	}
	for _, earlier := range rewinds {
		if err := target.recordRewind(earlier); err != nil {
			return err
		}
	}
	side, err := d.readSideFile()
	if err == nil && side.Secret != nil {
		err = target.writeSideFile((*session.Secret)(side.Secret), r.Zxid)
	}
	if err != nil && !IsDamage(err) { // a lost secret only ends the sessions
		return err
	}
	return target.resume(r)
}
