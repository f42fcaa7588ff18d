package main

import (
	"fmt"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"

	"github.com/paddock-zk/paddock/hosts/explorer"
	"github.com/paddock-zk/paddock/hosts/internal/offline"
	"github.com/paddock-zk/paddock/hosts/internal/online"
)

type exploreFlags struct {
	engine         engineFlags
	logDir, export string
	port           uint16
	write          bool
	ensemble       *online.Ensemble
}

func newExploreCommand() *cobra.Command {
	var f exploreFlags
	command := &cobra.Command{
		Use:   "explore [DIR]",
		Short: "Browse a data directory's history, or a live server, in a web page",
		Long: "Serves the explorer on loopback, and prints its address. DIR is a dataDir, its version-2 folder or a zoo.cfg,\n" +
			"and is only read. With --server the page shows a live server: its tree, members, load and sessions.\n" +
			"With neither it runs a server to play with, and opens any folder dropped on it.",
		Example: "  paddock explore /var/lib/zookeeper\n  paddock explore --server zk1:2181 --write\n  paddock explore --export site",
		Args:    cobra.MaximumNArgs(1),
		RunE:    f.run,
	}
	set := command.Flags()
	set.StringVar(&f.logDir, "log-dir", "", "the dataLogDir, if the logs are in a `directory` of their own")
	set.Uint16Var(&f.port, "port", 0, "listen on this `port` of 127.0.0.1 (default: a free one)")
	set.StringVar(&f.export, "export", "", "write the page to a new `folder`, for a static host, and exit")
	set.StringVar(&f.engine.module, "wasm-module", "", "load the wasm engine from `file` (default: paddock.wasm beside this program)")
	set.BoolVar(&f.write, "write", false, "let the page change the nodes of --server")
	f.ensemble = online.NewEnsemble(command)
	set.Lookup("server").Usage = "show the live server at `host:port`[,host:port...][/chroot]"
	command.MarkFlagsMutuallyExclusive("export", "port")
	command.MarkFlagsMutuallyExclusive("export", "server")
	return command
}

func (f *exploreFlags) run(command *cobra.Command, args []string) error {
	isLive := command.Flags().Changed("server")
	switch {
	case f.export != "" && len(args) > 0:
		return errors.New("--export writes only the page, and no data: leave out DIR")
	case f.logDir != "" && len(args) == 0:
		return errors.New("--log-dir holds only the logs: name the dataDir too")
	case isLive && len(args) > 0:
		return errors.New("the page shows a directory or a server: leave out DIR, or --server")
	case f.write && !isLive:
		return errors.New("--write needs --server: a directory is only ever read")
	}
	var (
		source explorer.Source
		module []byte
		err    error
	)
	switch {
	case isLive:
		source, err = explorer.OpenServer(command.Context(), f.ensemble, f.write)
	case len(args) > 0:
		source, err = f.openDirectory(command, args[0])
	default:
		module, err = f.readModule()
	}
	if err != nil {
		return err
	}
	if f.export != "" {
		return explorer.Export(module, f.export)
	}
	if source != nil {
		defer source.Close()
	}
	return f.serve(command, explorer.New(f.readModule, source))
}

func (f *exploreFlags) readModule() ([]byte, error) {
	_, module, err := f.engine.readModule()
	return module, err
}

func (f *exploreFlags) openDirectory(command *cobra.Command, path string) (explorer.Source, error) {
	dir, err := offline.Locate(path, f.logDir, command.ErrOrStderr())
	if err != nil {
		return nil, err
	}
	return explorer.OpenDirectory(dir)
}

func (f *exploreFlags) serve(command *cobra.Command, site *explorer.Site) error {
	listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(int(f.port)))
	if err != nil {
		return errors.Wrap(err, "choose another --port")
	}
	// Starting a browser would show the address to every user, in the list of processes.
	fmt.Fprintln(command.ErrOrStderr(), "Open this address, and keep it to yourself. Ctrl-C stops.")
	fmt.Fprintf(command.OutOrStdout(), "http://%s%s\n", listener.Addr(), site.Path())
	return (&http.Server{Handler: site, ReadHeaderTimeout: 10 * time.Second}).Serve(listener)
}
