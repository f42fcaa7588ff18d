package zktest

import (
	"crypto/rand"
	"log/slog"
	"maps"
	"time"

	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/fixture"
	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/fsbackend/mem"
)

// An Option changes how a server starts.
type Option func(*config)

type config struct {
	settings core.Settings
	changes  []func(*core.Settings)
	logger   *slog.Logger
	clock    *fixture.ManualClock // nil is the machine's
	seedDirs []string
	seedTree map[string]string
	sessions *fixture.Sessions
}

func newConfig(options []Option) config {
	c := config{seedTree: map[string]string{}, sessions: new(fixture.Sessions)}
	for _, option := range options {
		option(&c)
	}
	c.settings = fixture.Defaults{ManualClock: c.clock != nil}.Settings()
	c.settings.FourLetterWords = []string{"*"}
	for _, change := range c.changes {
		change(&c.settings)
	}
	c.settings.DataDir, c.settings.DataLogDir = fixture.DataDir, ""
	return c
}

// seed returns a filesystem that holds what the server is to start from.
func (c *config) seed() (*mem.Fs, error) {
	files := mem.New()
	for _, dir := range c.seedDirs {
		if err := fixture.CopyDataDir(files, afero.NewOsFs(), dir); err != nil {
			return nil, err
		}
	}
	options := core.Options{Settings: c.settings, Fs: files}
	_, _ = rand.Read(options.Entropy[:]) // never fails
	return files, fixture.SeedTree(options, c.seedTree, c.now())
}

// addStoredSessions lets the controls name the sessions that were in the seed.
func (c *config) addStoredSessions(report *monitor.Report) {
	if report != nil {
		c.sessions.AddStored(report.Sessions)
	}
}

// WithManualClock stops the server's clock. Only Advance moves it.
func WithManualClock() Option {
	return func(c *config) { c.clock = fixture.NewManualClock(time.Now().UnixMilli()) }
}

// WithTree starts the server with the given data at each path. The nodes, and any
// parents that they lack, are persistent and open to all. It applies after WithDataDir.
func WithTree(nodes map[string]string) Option {
	return func(c *config) { maps.Copy(c.seedTree, nodes) }
}

// WithDataDir starts the server on a copy of a ZooKeeper or Paddock data directory,
// the one that holds version-2. It is only read. For a separate dataLogDir, give the option twice.
func WithDataDir(dir string) Option {
	return func(c *config) { c.seedDirs = append(c.seedDirs, dir) }
}

// WithSettings lets change alter any setting but the directories. It is given the
// defaults, with a tick of 100 ms, sessions of up to a day, any number of connections,
// every four-letter word, and a purge after each snapshot.
func WithSettings(change func(*core.Settings)) Option {
	return func(c *config) { c.changes = append(c.changes, change) }
}

// WithLogger shows the server's log, which says why it closed a connection or ended a session.
func WithLogger(logger *slog.Logger) Option {
	return func(c *config) { c.logger = logger }
}
