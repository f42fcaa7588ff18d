// Package container configures a server from the ZOO_* variables of ZooKeeper's official image.
//
// It writes only myid. The zoo.cfg that the variables describe stays in memory, so the
// root filesystem can be read-only, and a changed variable takes effect at the next start.
package container

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pkg/errors"
	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/core/store"
	"github.com/paddock-zk/paddock/hosts/internal/config"
)

// generatedFile is the name under which messages cite the lines that the variables give.
const generatedFile = "/ZOO_variables"

const (
	defaultDataDir = "/data"
	maxID          = 255
)

// variables lists each variable that gives one key, with the official image's default.
var variables = []struct{ name, key, fallback string }{
	{"ZOO_DATA_DIR", "dataDir", defaultDataDir},
	{"ZOO_DATA_LOG_DIR", "dataLogDir", "/datalog"},
	{"ZOO_TICK_TIME", "tickTime", "2000"},
	{"ZOO_INIT_LIMIT", "initLimit", "5"},
	{"ZOO_SYNC_LIMIT", "syncLimit", "2"},
	{"ZOO_AUTOPURGE_SNAPRETAINCOUNT", "autopurge.snapRetainCount", "3"},
	{"ZOO_AUTOPURGE_PURGEINTERVAL", "autopurge.purgeInterval", "0"},
	{"ZOO_MAX_CLIENT_CNXNS", "maxClientCnxns", "60"},
	{"ZOO_STANDALONE_ENABLED", "standaloneEnabled", "true"},
	{"ZOO_ADMINSERVER_ENABLED", "admin.enableServer", ""},
	{"ZOO_4LW_COMMANDS_WHITELIST", "4lw.commands.whitelist", ""},
}

// A Setup is what a container's variables and files ask for.
type Setup struct {
	// Fs and Options are the arguments of config.Load. Fs is the disk, with the files that exist only in memory.
	Fs      afero.Fs
	Options config.Options

	disk    afero.Fs
	confDir string
	idFile  string
	id      string // empty if no variable gives one
}

// Read writes nothing to the disk.
func Read(disk afero.Fs, getenv func(string) string) (*Setup, error) {
	id, err := idFrom(getenv)
	if err != nil {
		return nil, err
	}
	memory, confDir := afero.NewMemMapFs(), cmp.Or(getenv("ZOO_CONF_DIR"), "/conf")
	s := &Setup{
		Fs: afero.NewCopyOnWriteFs(disk, memory), disk: disk, confDir: confDir, id: id,
		Options: config.Options{File: filepath.Join(confDir, "zoo.cfg"), Properties: properties(getenv)},
		idFile:  filepath.Join(cmp.Or(getenv("ZOO_DATA_DIR"), defaultDataDir), "myid"),
	}
	if s.lacks(s.Options.File) {
		s.Options.File = generatedFile
		_ = afero.WriteFile(memory, generatedFile, []byte(zooCfg(getenv)), 0o600) // memory does not fail
	}
	if s.lacks(s.idFile) {
		_ = afero.WriteFile(memory, s.idFile, s.idText(), 0o600)
	}
	return s, nil
}

// lacks is false for a file that cannot be reached, so that reading it gives the reason.
func (s *Setup) lacks(path string) bool {
	_, err := s.disk.Stat(path)
	return errors.Is(err, fs.ErrNotExist)
}

func (s *Setup) idText() []byte { return []byte(cmp.Or(s.id, "1") + "\n") }

// idFrom counts a StatefulSet's pods from 1, as ZooKeeper's charts do.
func idFrom(getenv func(string) string) (string, error) {
	id, pod := strings.TrimSpace(getenv("ZOO_MY_ID")), getenv("PADDOCK_POD_NAME")
	if pod == "" {
		if _, err := strconv.ParseUint(id, 10, 63); id != "" && err != nil {
			return "", errors.Errorf("ZOO_MY_ID is %q: make it the N of this member's server.N", id)
		}
		return id, nil
	}
	dash := strings.LastIndexByte(pod, '-')
	ordinal, err := strconv.ParseUint(pod[dash+1:], 10, 8)
	switch {
	case id != "":
		return "", errors.New("both ZOO_MY_ID and PADDOCK_POD_NAME give the id: keep one")
	case dash < 0 || err != nil || ordinal >= maxID:
		return "", errors.Errorf("PADDOCK_POD_NAME is %q: it must name a StatefulSet's pod, such as paddock-0, with a number under %d", pod, maxID)
	}
	return strconv.FormatUint(ordinal+1, 10), nil
}

func zooCfg(getenv func(string) string) string {
	var lines []string
	for _, v := range variables {
		if value := cmp.Or(getenv(v.name), v.fallback); value != "" {
			lines = append(lines, v.key+"="+value)
		}
	}
	extra := getenv("ZOO_CFG_EXTRA")
	// The admin commands need no login, so only a container that asks for them has them beyond loopback.
	if strings.EqualFold(getenv("ZOO_ADMINSERVER_ENABLED"), "true") && !strings.Contains(extra+jvmFlags(getenv), "admin.serverAddress=") {
		lines = append(lines, "admin.serverAddress=0.0.0.0")
	}
	lines = append(lines, strings.Fields(cmp.Or(strings.TrimSpace(getenv("ZOO_SERVERS")), "server.1=localhost:2888:3888;2181"))...)
	return strings.Join(append(lines, strings.Fields(extra)...), "\n")
}

// jvmFlags has zkServer.sh's order, in which JVMFLAGS wins.
func jvmFlags(getenv func(string) string) string {
	return getenv("SERVER_JVMFLAGS") + " " + getenv("JVMFLAGS")
}

func properties(getenv func(string) string) (list []string) {
	for flag := range strings.FieldsSeq(jvmFlags(getenv)) {
		if property, ok := strings.CutPrefix(flag, "-D"); ok && strings.Contains(property, "=") {
			list = append(list, property)
		}
	}
	if secret := getenv("PADDOCK_PEER_SECRET"); secret != "" {
		list = append(list, "paddock.peerSecret="+secret)
	}
	if file := getenv("PADDOCK_PEER_SECRET_FILE"); file != "" {
		list = append(list, "paddock.peerSecretFile="+file)
	}
	return list
}

// Prepare checks the volumes and writes myid. It comes after config.Load, so that an id which is refused is not kept.
func (s *Setup) Prepare(cfg *config.Config) (warning string, err error) {
	if err := cmp.Or(s.checkScripts(), s.checkLogVolume(cfg.Engine.DataDir, cfg.Engine.DataLogDir)); err != nil {
		return "", err
	}
	if !s.lacks(s.idFile) {
		if e := cfg.Ensemble; e != nil && s.id != "" && s.id != fmt.Sprint(e.ID) {
			warning = fmt.Sprintf("the variables give the id %s, and the file myid, which decides, has %d: check that this is the right volume", s.id, e.ID)
		}
		return warning, nil
	}
	// A mounted zoo.cfg may keep its data elsewhere, and then nothing reads this file.
	if filepath.Clean(cfg.Engine.DataDir) != filepath.Dir(s.idFile) {
		return "", nil
	}
	if err := s.writeID(); err != nil {
		return "", errors.Wrapf(err, "cannot write myid: mount a directory that user %d may write to, or give it to that user with chown", os.Getuid())
	}
	return "", nil
}

// writeID never leaves half a file, which would stop every later start. If a crash loses the whole, it is written again.
func (s *Setup) writeID() error {
	if err := s.disk.MkdirAll(filepath.Dir(s.idFile), 0o755); err != nil {
		return err
	}
	temp := s.idFile + ".tmp"
	file, err := s.disk.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o644)
	if err != nil {
		return err
	}
	_, err = file.Write(s.idText())
	if err := cmp.Or(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return s.disk.Rename(temp, s.idFile)
}

var (
	comment        = regexp.MustCompile(`(?m)^\s*#.*`)
	serverProperty = regexp.MustCompile(`-D((?:zookeeper|jute|znode|readonlymode|java\.security)\.[\w.]+)=`)
)

// checkScripts catches settings in the shell scripts that zkServer.sh would read. One may be all that keeps strangers out.
func (s *Setup) checkScripts() error {
	for _, name := range []string{"java.env", "zookeeper-env.sh"} {
		path := filepath.Join(s.confDir, name)
		text, err := afero.ReadFile(s.disk, path)
		if err != nil && !s.lacks(path) {
			return errors.Wrap(err, "cannot tell whether a script has settings: let this user read it, or remove it")
		}
		for _, match := range serverProperty.FindAllStringSubmatch(comment.ReplaceAllString(string(text), ""), -1) {
			key := match[1]
			isGiven := slices.ContainsFunc(s.Options.Properties, func(property string) bool { return strings.HasPrefix(property, key+"=") })
			if !isGiven && !strings.HasPrefix(key, "zookeeper.log.") && key != "zookeeper.root.logger" {
				return errors.Errorf("%q sets %s, and there is no shell to run it: put its -D flags in the variable JVMFLAGS too", path, key)
			}
		}
	}
	return nil
}

// checkLogVolume catches a container that was made again with its /data and a new /datalog.
// The official image would start, without the writes since the last snapshot.
func (s *Setup) checkLogVolume(dataDir, logDir string) error {
	logs := filepath.Join(logDir, store.VersionDir)
	if files, _ := afero.ReadDir(s.disk, filepath.Join(dataDir, store.VersionDir)); logDir == "" || len(files) == 0 || !s.lacks(logs) {
		return nil
	}
	return errors.Errorf("%q has a server's data, and %q has never held its logs, so starting could lose writes: mount the volume "+
		"that has the logs there, or set ZOO_DATA_LOG_DIR to where they are. If there are none, as with a restored snapshot, create the folder %q", dataDir, logDir, logs)
}
