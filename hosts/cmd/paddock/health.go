package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"

	"github.com/paddock-zk/paddock/fsbackend/disk"
	"github.com/paddock-zk/paddock/hosts/internal/client"
	"github.com/paddock-zk/paddock/hosts/internal/config"
	"github.com/paddock-zk/paddock/hosts/internal/container"
)

const healthTimeout = 5 * time.Second

func newHealthCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "health [zoo.cfg]",
		Short: "Check that this container's server answers",
		Long: `Exit with 0 if the server of "paddock container", or of the zoo.cfg, answers.
A member without a quorum is healthy: restarting it would not help, and the
others may be waiting for it. "paddock status" judges the whole ensemble.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			setup, err := container.Read(disk.New(), os.Getenv)
			if err != nil {
				return err
			}
			if len(args) == 1 {
				setup.Options.File = args[0]
			}
			cfg, err := config.Load(setup.Fs, setup.Options)
			if err != nil {
				return err
			}
			if err := checkHealth(command.Context(), &cfg); err != nil {
				return errors.Wrap(err, "the server does not answer")
			}
			fmt.Println("healthy")
			return nil
		},
	}
}

func checkHealth(ctx context.Context, cfg *config.Config) error {
	if cfg.Listen == "" { // the secure port may need a client's certificate, which the server does not have
		conn, err := net.DialTimeout("tcp", localAddress(cfg.TLS.Listen), healthTimeout)
		if err != nil {
			return err
		}
		return conn.Close()
	}
	// No whitelist can turn srvr off.
	answer, _, err := client.Options{Timeout: healthTimeout}.Ask(ctx, localAddress(cfg.Listen), "srvr")
	if err == nil && answer == "" {
		return errors.New("it closed the connection")
	}
	return err
}

// localAddress returns where this machine reaches a listener.
func localAddress(listen string) string {
	host, port, _ := net.SplitHostPort(listen) // the configuration has checked it
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	return net.JoinHostPort(host, port)
}
