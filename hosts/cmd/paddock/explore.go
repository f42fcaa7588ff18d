package main

import (
	"fmt"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"

	"github.com/paddock-zk/paddock/core/store"
	"github.com/paddock-zk/paddock/hosts/explorer"
	"github.com/paddock-zk/paddock/hosts/internal/offline"
)

type exploreFlags struct {
	engine         engineFlags
	logDir, export string
	port           uint16
}

func newExploreCommand() *cobra.Command {
	var f exploreFlags
	command := &cobra.Command{
		Use:   "explore [DIR]",
		Short: "Browse a data directory's tree and history in a web page",
		Long: "Serves the explorer on loopback, and prints its address. DIR is a dataDir, its version-2 folder or a zoo.cfg,\n" +
			"and is only read. Without one the page runs a server to play with, and opens any folder dropped on it.",
		Example: "  paddock explore /var/lib/zookeeper\n  paddock explore --export site",
		Args:    cobra.MaximumNArgs(1),
		RunE:    f.run,
	}
	set := command.Flags()
	set.StringVar(&f.logDir, "log-dir", "", "the dataLogDir, if the logs are in a `directory` of their own")
	set.Uint16Var(&f.port, "port", 0, "listen on this `port` of 127.0.0.1 (default: a free one)")
	set.StringVar(&f.export, "export", "", "write the page to a new `folder`, for a static host, and exit")
	set.StringVar(&f.engine.module, "wasm-module", "", "load the wasm engine from `file` (default: paddock.wasm beside this program)")
	command.MarkFlagsMutuallyExclusive("export", "port")
	return command
}

func (f *exploreFlags) run(command *cobra.Command, args []string) error {
	switch {
	case f.export != "" && len(args) > 0:
		return errors.New("--export writes only the page, and no data: leave out DIR")
	case f.logDir != "" && len(args) == 0:
		return errors.New("--log-dir holds only the logs: name the dataDir too")
	}
	_, module, err := f.engine.readModule()
	if err != nil {
		return err
	}
	if f.export != "" {
		return explorer.Export(module, f.export)
	}
	var dir *store.Dir
	if len(args) > 0 {
		found, err := offline.Locate(args[0], f.logDir, command.ErrOrStderr())
		if err != nil {
			return err
		}
		dir = &found
	}
	site, err := explorer.New(module, dir)
	if err != nil {
		return err
	}
	defer site.Close()
	listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(int(f.port)))
	if err != nil {
		return errors.Wrap(err, "choose another --port")
	}
	// Starting a browser would show the address to every user, in the list of processes.
	fmt.Fprintln(command.ErrOrStderr(), "Open this address, and keep it to yourself. Ctrl-C stops.")
	fmt.Fprintf(command.OutOrStdout(), "http://%s%s\n", listener.Addr(), site.Path())
	return (&http.Server{Handler: site, ReadHeaderTimeout: 10 * time.Second}).Serve(listener)
}
