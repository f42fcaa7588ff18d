package wazerohost

import (
	"fmt"
	"hash/fnv"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/pkg/errors"
	"github.com/spf13/afero"
	wasi "github.com/tetratelabs/wazero/experimental/sys"
	"github.com/tetratelabs/wazero/sys"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/store"
	"github.com/paddock-zk/paddock/wasm/abi"
)

// A mount is the guest's root. It holds the files of the version-2 folders, at
// their absolute paths so that messages give the right names, and nothing else but the
// initialize file and the directories on the way there, which the guest can only sync.
type mount struct {
	wasi.UnimplementedFS
	fs afero.Fs
	// These map the guest's directories to the host's. folders are among dirs.
	folders, dirs map[string]string
	// These are the guest's and the host's names for the initialize file.
	guestInitialize, hostInitialize string
	unlock                          func()
	lastIOError                     atomic.Pointer[error] // the latest failure that reached the guest as a bare EIO
}

// mountDataDirs creates and locks the data directories, and renames them in settings for the guest.
func mountDataDirs(files afero.Fs, settings *core.Settings) (*mount, error) {
	if settings.DataDir == "" {
		return nil, errors.New("dataDir is not set: name the directory for the server's files")
	}
	dir := store.NewDir(files, settings.DataDir, settings.DataLogDir)
	if err := dir.Create(settings.CreateDirs); err != nil {
		return nil, err
	}
	m := &mount{fs: files, folders: map[string]string{}, dirs: map[string]string{}}
	var err error
	settings.DataDir, err = m.add(dir.SnapshotDir)
	if err != nil {
		return nil, err
	}
	settings.DataLogDir, err = m.add(dir.LogDir)
	if err != nil {
		return nil, err
	}
	m.guestInitialize, m.hostInitialize = path.Join(settings.DataDir, filepath.Base(dir.InitializePath())), dir.InitializePath()
	m.unlock, err = dir.Lock()
	return m, err
}

// add shows a version-2 folder to the guest, and returns the guest's name for its parent.
func (m *mount) add(folder string) (dataDir string, err error) {
	absolute, err := filepath.Abs(folder)
	if err != nil {
		return "", errors.WithStack(err)
	}
	guest := path.Join("/", strings.ToValidUTF8(filepath.ToSlash(absolute), "?")) // it crosses as JSON
	if other, taken := m.folders[guest]; taken && other != folder {
		return "", fmt.Errorf("%q and %q look the same to the module: give dataDir and dataLogDir as absolute paths", other, folder)
	}
	m.folders[guest] = folder
	// A relative path runs out first. Its last directory then stands for the rest.
	for dir := guest; dir != "/"; dir, folder = path.Dir(dir), filepath.Dir(folder) {
		m.dirs[dir] = folder
	}
	m.dirs["/"] = folder
	return path.Dir(guest), nil
}

// file returns the host's name for one of the guest's, which must be in a version-2 folder or be the initialize file.
func (m *mount) file(name string) (host string, ok bool) {
	name = path.Join("/", name)
	if name == m.guestInitialize {
		return m.hostInitialize, true
	}
	folder, ok := m.folders[path.Dir(name)]
	return filepath.Join(folder, path.Base(name)), ok && filepath.IsLocal(path.Base(name))
}

func (m *mount) fileOrDir(name string) (host string, ok bool) {
	if host, ok := m.dirs[path.Join("/", name)]; ok {
		return host, true
	}
	return m.file(name)
}

func (m *mount) OpenFile(name string, oflag wasi.Oflag, _ fs.FileMode) (wasi.File, wasi.Errno) {
	flag := os.O_RDONLY
	for from, to := range map[wasi.Oflag]int{
		wasi.O_RDWR: os.O_RDWR, wasi.O_WRONLY: os.O_WRONLY, wasi.O_APPEND: os.O_APPEND,
		wasi.O_CREAT: os.O_CREATE, wasi.O_EXCL: os.O_EXCL, wasi.O_TRUNC: os.O_TRUNC,
	} {
		if oflag&from != 0 {
			flag |= to
		}
	}
	host, ok := m.fileOrDir(name)
	if !ok {
		return nil, wasi.EPERM
	}
	opened, err := m.fs.OpenFile(host, flag, abi.FileMode(name))
	if err != nil {
		return nil, m.errno(err)
	}
	return &file{mount: m, file: opened, name: name}, 0
}

func (m *mount) Stat(name string) (sys.Stat_t, wasi.Errno) {
	host, ok := m.fileOrDir(name)
	if !ok {
		return sys.Stat_t{}, wasi.EPERM
	}
	info, err := m.fs.Stat(host)
	return m.describe(name, info, err)
}

func (m *mount) Lstat(name string) (sys.Stat_t, wasi.Errno) { return m.Stat(name) }

func (m *mount) describe(name string, info fs.FileInfo, err error) (sys.Stat_t, wasi.Errno) {
	if err != nil {
		return sys.Stat_t{}, m.errno(err)
	}
	return sys.Stat_t{Ino: inode(name), Mode: info.Mode(), Nlink: 1, Size: info.Size()}, 0
}

// inode tells files apart on a filesystem that does not number them. Otherwise the guest would take dataLogDir for dataDir.
func inode(name string) sys.Inode {
	hash := fnv.New64()
	_, _ = io.WriteString(hash, path.Join("/", name)) // never fails
	return hash.Sum64()
}

func (m *mount) Rename(from, to string) wasi.Errno {
	from, fromOK := m.file(from)
	to, toOK := m.file(to)
	if !fromOK || !toOK {
		return wasi.EPERM
	}
	return m.errno(m.fs.Rename(from, to))
}

func (m *mount) Unlink(name string) wasi.Errno {
	host, ok := m.file(name)
	if !ok {
		return wasi.EPERM
	}
	return m.errno(m.fs.Remove(host))
}

// Rmdir is what os.Remove tries after a failed Unlink. On ENOTDIR it reports the first error.
func (*mount) Rmdir(string) wasi.Errno { return wasi.ENOTDIR }

// errno keeps the errors that the engine tells apart.
func (m *mount) errno(err error) wasi.Errno {
	switch {
	case err == nil:
		return 0
	case errors.Is(err, fs.ErrNotExist):
		return wasi.ENOENT
	case errors.Is(err, fs.ErrPermission):
		return wasi.EACCES
	case errors.Is(err, syscall.EINVAL):
		return wasi.EINVAL
	case errors.Is(err, syscall.EROFS):
		return wasi.EROFS
	}
	m.lastIOError.Store(&err)
	return wasi.EIO
}

// explain adds the cause to a failure. wazero cannot pass on even a full disk.
func (m *mount) explain(err error) error {
	if cause := m.lastIOError.Load(); err != nil && cause != nil {
		return fmt.Errorf("%w (the host's filesystem reported: %w)", err, *cause)
	}
	return err
}
