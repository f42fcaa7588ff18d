package zktest

import (
	"log/slog"
	"maps"
	"time"

	"github.com/paddock-zk/paddock/core"
)

const (
	dataDir = "/data"
	// tick is short, and the longest session long, so that a client gets the timeout it asks for.
	tick           = 100 * time.Millisecond
	longestSession = 24 * time.Hour
	// unpacedReaps is more containers and TTL nodes a minute than a test will make.
	unpacedReaps = 20_000_000
)

// An Option changes how a server starts.
type Option func(*config)

type config struct {
	settings core.Settings
	changes  []func(*core.Settings)
	logger   *slog.Logger
	clock    *manualClock // nil is the machine's
	seedDirs []string
	seedTree map[string]string
}

func newConfig(options []Option) config {
	c := config{settings: core.DefaultSettings(), seedTree: map[string]string{}}
	for _, option := range options {
		option(&c)
	}
	s := &c.settings
	s.TickMs, s.MaxSessionTimeoutMs = int(tick.Milliseconds()), int(longestSession.Milliseconds())
	s.MaxConnsPerAddress, s.FourLetterWords = 0, []string{"*"}
	if c.clock != nil {
		s.ReapIntervalMs, s.MaxReapsPerMinute = s.TickMs, unpacedReaps
	}
	for _, change := range c.changes {
		change(s)
	}
	s.DataDir, s.DataLogDir = dataDir, ""
	return c
}

// WithManualClock stops the server's clock. Only Advance moves it.
func WithManualClock() Option {
	return func(c *config) { c.clock = &manualClock{start: time.Now()} }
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
// and every four-letter word.
func WithSettings(change func(*core.Settings)) Option {
	return func(c *config) { c.changes = append(c.changes, change) }
}

// WithLogger shows the server's log, which says why it closed a connection or ended a session.
func WithLogger(logger *slog.Logger) Option {
	return func(c *config) { c.logger = logger }
}
