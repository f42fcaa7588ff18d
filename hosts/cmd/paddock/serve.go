package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/afero"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/fsbackend/disk"
	"github.com/paddock-zk/paddock/hosts/internal/config"
	"github.com/paddock-zk/paddock/hosts/internal/preflight"
	"github.com/paddock-zk/paddock/hosts/server"
)

type serveFlags struct {
	config    config.Options
	configFs  afero.Fs
	engine    engineFlags
	logLevel  slog.Level
	logFormat string

	isLocalEnsemble bool
	localMembers    int
}

func newServeCommand() *cobra.Command {
	flags := serveFlags{configFs: disk.New()}
	command := &cobra.Command{
		Use:   "serve [zoo.cfg]",
		Short: "Run a server",
		Long: `Run a server, until SIGTERM or Ctrl-C.

With no zoo.cfg it listens on 127.0.0.1:2181, keeps its files in ./paddock-data,
and purges old ones. With a zoo.cfg it does what ZooKeeper would.`,
		Example: `  paddock serve
  paddock serve /etc/zookeeper/zoo.cfg
  paddock serve --local-ensemble 3
  paddock serve --observe zk1:2888,zk2:2888,zk3:2888
  paddock serve --listen 127.0.0.1:0 --data-dir /tmp/zk -D jute.maxbuffer=4194304`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) == 1 {
				flags.config.File = args[0]
			}
			flags.isLocalEnsemble = command.Flags().Changed("local-ensemble")
			tuneRuntime()
			return serve(command.Context(), &flags)
		},
	}
	set := command.Flags()
	registerConfigFlags(set, &flags.config)
	flags.registerLogging(set)
	set.IntVar(&flags.localMembers, "local-ensemble", 0, "run an ensemble of `N` members in this process, on ports from --listen up")
	flags.engine.register(set)
	return command
}

func (f *serveFlags) registerLogging(set *pflag.FlagSet) {
	set.TextVar(&f.logLevel, "log-level", slog.LevelInfo, "log from this `level` up: debug, info, warn or error")
	set.StringVar(&f.logFormat, "log-format", "text", "log as text or json")
}

func serve(ctx context.Context, flags *serveFlags) error {
	signal.Ignore(syscall.SIGHUP) // which a closed terminal and logrotate send
	logger, err := newLogger(flags.logFormat, flags.logLevel)
	if err != nil {
		return err
	}
	if err := flags.engine.check(flags.config); err != nil {
		return err
	}
	cfg, err := preflight.Load(flags.configFs, flags.config)
	if err := errors.Join(err, flags.checkEnsemble(&cfg)); err != nil {
		return err
	}
	for _, warning := range cfg.Warnings {
		logger.Warn(warning)
	}
	if err := makeAbsolute(&cfg.Engine.DataDir, &cfg.Engine.DataLogDir); err != nil {
		return err
	}

	options := server.Options{Settings: cfg.Engine, Listen: cfg.Listen, TLS: cfg.TLS, SlowSync: cfg.Monitoring.SlowSync, Logger: logger}
	if cfg.Kerberos != nil {
		cfg.Kerberos.Logger, options.SASL = logger, cfg.Kerberos
	}
	web, err := flags.startAdmin(&cfg, logger)
	if err != nil {
		return err
	}
	defer web.Close()
	options.Expiries = web.Expiries()
	release, err := flags.engine.apply(&options)
	if err != nil {
		return err
	}
	defer release()

	ctx, stopSignals := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stopSignals()
	context.AfterFunc(ctx, stopSignals) // so that a second signal ends a slow start or stop
	endPrefault := func() {}
	if options.Fs == nil && options.OpenEngine == nil {
		endPrefault = prefaultForTree(&options.Settings)
	}
	running, err := flags.start(ctx, options, &cfg)
	endPrefault()
	if err != nil {
		return err
	}
	web.Attach(running)
	go flags.watchDisks(ctx, &cfg, logger)
	go releaseMemory(ctx, running.Report)
	if report := running.Report(0); report != nil {
		nodes := report.NodeCount - 1 // which has the root twice, as ZooKeeper's has
		logger.Info("ready", "address", running.Addr(), "version", monitor.Version, "dataDir", options.Settings.DataDir,
			"zxid", fmt.Sprintf("%#x", report.Zxid), "nodes", nodes, "sessions", report.SessionCount)
	}
	notifySystemd(logger, "READY=1") // a member does not wait for a quorum, which may need the next unit to start
	select {
	case <-ctx.Done():
	case <-running.Done():
	}
	notifySystemd(logger, "STOPPING=1")
	if err := running.Close(); err != nil && (cfg.Ensemble != nil || cfg.Observed != nil || flags.isLocalEnsemble) {
		return err // a member can fail for more than its disk, and says which
	} else if err != nil {
		return flags.engine.explainStop(err)
	}
	logger.Info("stopped")
	return nil
}

func newLogger(format string, level slog.Level) (*slog.Logger, error) {
	options := &slog.HandlerOptions{Level: level}
	switch format {
	case "text":
		return slog.New(slog.NewTextHandler(os.Stderr, options)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(os.Stderr, options)), nil
	}
	return nil, fmt.Errorf("--log-format is %q: make it text or json", format)
}

// makeAbsolute makes logs and errors name files wherever they are read. It leaves an empty path empty.
func makeAbsolute(paths ...*string) (err error) {
	for _, path := range paths {
		if *path != "" && err == nil {
			*path, err = filepath.Abs(*path)
		}
	}
	return err
}
