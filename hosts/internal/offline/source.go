package offline

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/pkg/errors"
	"github.com/spf13/afero"
	"github.com/spf13/cobra"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/inspect"
	"github.com/paddock-zk/paddock/core/snapshot"
	"github.com/paddock-zk/paddock/core/state"
	"github.com/paddock-zk/paddock/core/store"
	"github.com/paddock-zk/paddock/core/tree"
	"github.com/paddock-zk/paddock/fsbackend/disk"
	"github.com/paddock-zk/paddock/hosts/internal/config"
	"github.com/paddock-zk/paddock/hosts/internal/show"
)

// commonFlags are those of every command.
type commonFlags struct {
	logDir     string
	properties []string
	json       bool
}

func (f *commonFlags) register(command *cobra.Command) {
	set := command.Flags()
	set.StringVar(&f.logDir, "log-dir", "", "the dataLogDir, if the logs are in a `directory` of their own")
	set.StringArrayVarP(&f.properties, "define", "D", nil, "set `key=value` as for paddock serve, such as digest.enabled=false")
	set.BoolVar(&f.json, "json", false, "print JSON")
}

// A source is a data directory, with the settings that a server would read it by.
type source struct {
	dir      store.Dir
	settings core.Settings
	// config is nil unless a zoo.cfg was named.
	config *config.Config
	// argument names it again on a command line.
	argument string
}

// locate finds the files that a DIR argument means.
func (f *commonFlags) locate(out *output, path string) (source, error) {
	fs := disk.New()
	info, err := fs.Stat(path)
	if err != nil {
		return source{}, errors.Wrap(err, "name a dataDir, its version-2 folder, or a zoo.cfg")
	}
	options := config.Options{Listen: "127.0.0.1:0", Properties: f.properties} // the address is not used
	if info.IsDir() {
		options.DataDir = path
	} else if isDataFile(info.Name()) {
		return source{}, fmt.Errorf("%q is one file of a data directory: name the directory, %q", path, filepath.Dir(path))
	} else {
		options.File = path
	}
	cfg, err := config.Load(fs, options)
	if err != nil {
		if options.File != "" {
			err = fmt.Errorf("%w\nin place of a zoo.cfg you can name its dataDir, and its dataLogDir with --log-dir", err)
		}
		return source{}, linesError{err}
	}
	for _, warning := range cfg.Warnings {
		out.note("%s", warning)
	}

	s := source{dir: store.Dir{Fs: fs}, settings: cfg.Engine, argument: shellWord(path)}
	if options.File != "" {
		s.config = &cfg
	}
	s.dir.SnapshotDir = folderOf(fs, cfg.Engine.DataDir)
	s.dir.LogDir = folderOf(fs, cmp.Or(f.logDir, cfg.Engine.DataLogDir, cfg.Engine.DataDir))
	if store.SameFolder(fs, s.dir.SnapshotDir, s.dir.LogDir) {
		s.dir.LogDir = s.dir.SnapshotDir
	}
	if f.logDir != "" {
		s.argument += " --log-dir " + shellWord(f.logDir)
	}
	for _, property := range f.properties {
		s.argument += " -D " + shellWord(property)
	}
	return s, nil
}

func isDataFile(name string) bool {
	isLog, _ := filepath.Match("log.[0-9a-f]*", name)
	isSnapshot, _ := filepath.Match("snapshot.[0-9a-f]*", name)
	return isLog || isSnapshot
}

// folderOf returns a dataDir's version-2 folder. Any other folder is taken to hold the files itself.
func folderOf(fs afero.Fs, path string) string {
	inner := filepath.Join(path, store.VersionDir)
	if _, err := fs.Stat(inner); errors.Is(err, os.ErrNotExist) {
		return filepath.Clean(path)
	}
	return inner
}

func (s *source) format() snapshot.Format {
	return snapshot.Format{
		Compression: snapshot.Compression(s.settings.SnapshotCompression),
		WithDigest:  s.settings.WriteDigests, WithZxid: s.settings.WriteSnapshotZxid,
	}
}

// open takes a view, which the caller closes.
func (s *source) open(out *output) (*inspect.View, error) {
	view, err := inspect.Open(s.dir, inspect.Options{
		TrustEmptySnapshot: s.settings.TrustEmptySnapshot, SkipDigests: !s.settings.WriteDigests, Progress: out.progress.reading,
	})
	if err != nil {
		return nil, err
	}
	if view.MayLackLogs() {
		out.note("there is no log in %s; if the logs are in another directory, name it with --log-dir", printable(s.dir.LogDir))
	}
	switch doubt, err := view.Doubt(); {
	case err != nil:
		view.Close()
		return nil, err
	case doubt == nil:
	case doubt.After == 0:
		out.note("%s is an ensemble member's, and the end of its log, up to zxid %#x, is not known to be committed",
			printable(s.dir.SnapshotDir), doubt.Through)
	default:
		out.note("%s is an ensemble member's, and its log after zxid %#x, up to %#x, is not known to be committed",
			printable(s.dir.SnapshotDir), doubt.After, doubt.Through)
	}
	return view, nil
}

func (f *commonFlags) open(out *output, path string) (source, *inspect.View, error) {
	s, err := f.locate(out, path)
	if err != nil {
		return s, nil, err
	}
	view, err := s.open(out)
	return s, view, err
}

// stateAt rebuilds a state, and says which zxid a time means.
func stateAt(out *output, view *inspect.View, at *momentFlag) (*state.State, error) {
	s, err := view.StateAt(at.Moment)
	if err == nil && at.isTime {
		out.note("at %s the last transaction was zxid %#x", show.Time(at.value), s.LastZxid)
	}
	return s, err
}

// subtreeAt finds a node of DIR's tree.
func (f *commonFlags) subtreeAt(out *output, dir string, at *momentFlag, path pathFlag) (*tree.Tree, tree.Node, error) {
	_, view, err := f.open(out, dir)
	if err != nil {
		return nil, tree.Node{}, err
	}
	defer view.Close()
	s, err := stateAt(out, view, at)
	if err != nil {
		return nil, tree.Node{}, err
	}
	top, exists := s.Tree.Lookup([]byte(path))
	if !exists {
		err = fmt.Errorf("there is no node %q at zxid %#x; `paddock log --path` shows when there was", path, s.LastZxid)
	}
	return s.Tree, top, err
}
