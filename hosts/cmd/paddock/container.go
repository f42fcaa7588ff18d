package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/paddock-zk/paddock/fsbackend/disk"
	"github.com/paddock-zk/paddock/hosts/internal/config"
	"github.com/paddock-zk/paddock/hosts/internal/container"
)

func newContainerCommand() *cobra.Command {
	flags := serveFlags{engine: engineFlags{engine: "native"}}
	command := &cobra.Command{
		Use:   "container",
		Short: "Run a server from the ZOO_* variables of ZooKeeper's image",
		Long: `Run a server as ZooKeeper's official image would: from /conf/zoo.cfg if there
is one, and otherwise from the ZOO_* variables. Members of an ensemble also need
PADDOCK_PEER_SECRET or PADDOCK_PEER_SECRET_FILE.`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			cfg, err := prepareContainer(&flags)
			if err != nil {
				return err
			}
			tuneRuntime()
			err = serve(command.Context(), &flags)
			if e := cfg.Ensemble; err != nil && e != nil && e.Secret == "" && e.TLS == nil {
				return fmt.Errorf("%w\nIn a container, PADDOCK_PEER_SECRET or PADDOCK_PEER_SECRET_FILE gives the peer secret", err)
			}
			return err
		},
	}
	flags.registerLogging(command.Flags())
	return command
}

// prepareContainer points the flags at the container's configuration, and returns that.
func prepareContainer(flags *serveFlags) (*config.Config, error) {
	logger, err := newLogger(flags.logFormat, flags.logLevel)
	if err != nil {
		return nil, err
	}
	setup, err := container.Read(disk.New(), os.Getenv)
	if err != nil {
		return nil, err
	}
	flags.configFs, flags.config = setup.Fs, setup.Options
	cfg, err := config.Load(setup.Fs, setup.Options)
	if err != nil {
		return nil, err
	}
	warning, err := setup.Prepare(&cfg)
	if warning != "" {
		logger.Warn(warning)
	}
	return &cfg, err
}
