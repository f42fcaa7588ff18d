package online

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"

	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/hosts/internal/client"
	"github.com/paddock-zk/paddock/hosts/internal/show"
)

// retryPause is the time between attempts to reconnect.
const retryPause = 500 * time.Millisecond

func (a *app) watchCommand() *cobra.Command {
	var w watcher
	command := &cobra.Command{
		Use:   "watch PATH",
		Short: "Print changes to a node as they happen",
		Long: `Print changes to a node and to its list of children, until Ctrl-C. The node
need not exist yet. The server must be Paddock, or ZooKeeper 3.6 or later.

If the connection is lost, it reconnects and prints a Gap: servers do not
replay the changes made meanwhile, so read again what you rely on.`,
		Example: `  paddock watch /app/leader
  paddock watch -r /app --json
  paddock watch /app/ready --count 1`,
	}
	command.Flags().BoolVarP(&w.recursive, "recursive", "r", false, "watch every node below it too")
	command.Flags().UintVar(&w.limit, "count", 0, "exit after `N` lines, counting gaps")
	return a.define(command, 1, 1, func(r *run) error {
		w.run = r
		return w.watch()
	})
}

// A watcher has a session of its own, so that no watch outlives it in the shell.
type watcher struct {
	*run
	recursive      bool
	limit, printed uint
}

// A watchEvent is an event, or a Gap. Its time is this machine's.
type watchEvent struct {
	Time int64  `json:"time"`
	Type string `json:"type"`
	Path string `json:"path"`
}

func (w *watcher) watch() (err error) {
	w.path, err = w.firstPath()
	if err != nil {
		return err
	}
	options, err := w.remote.options()
	if err != nil {
		return err
	}
	ctx, restoreSignals := signal.NotifyContext(w.ctx, os.Interrupt, syscall.SIGTERM)
	defer restoreSignals()
	context.AfterFunc(ctx, restoreSignals)
	w.session, err = client.Dial(ctx, options)
	if err != nil {
		return errors.Wrapf(err, "%s: cannot connect (check --server)", w.path)
	}
	defer func() { w.session.Close() }()
	if err := w.subscribe(ctx); err != nil {
		return err
	}
	w.note("watching %s on %s", w.path, w.session.Server())
	for err == nil && ctx.Err() == nil && (w.limit == 0 || w.printed < w.limit) {
		select {
		case <-ctx.Done():
		case event := <-w.session.Events():
			err = w.print(event.Type.String(), event.Path, "")
		case <-w.session.Lost():
			err = w.reconnect(ctx)
		}
	}
	return err
}

func (w *watcher) subscribe(ctx context.Context) error {
	request := wire.Request{Op: wire.OpAddWatch, Kind: wire.AddWatchPersistent}
	if w.recursive {
		request.Kind = wire.AddWatchRecursive
	}
	return w.session.Do(ctx, request, w.path).Err
}

func (w *watcher) print(kind, path, remark string) error {
	now := time.Now().UnixMilli()
	w.result(watchEvent{now, kind, path}, "%s  %-19s  %s%s", show.Time(now), kind, monitor.Printable(path), remark)
	w.printed++
	return w.out.Flush()
}

// reconnect tries until ctx ends. It prints the Gap only once the watch is back, so a read after it misses nothing.
func (w *watcher) reconnect(ctx context.Context) error {
	lost := w.session
	w.note("lost the connection to %s: %v; reconnecting", lost.Server(), lost.Err())
	for {
		if resumed, err := w.session.Resume(ctx); err == nil {
			w.session = resumed
			if err := w.subscribe(ctx); err == nil {
				return w.print("Gap", w.path, fmt.Sprintf("  changes since the line before may be missing; now on %s", resumed.Server()))
			} else if resumed.Err() == nil && ctx.Err() == nil {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(retryPause):
		}
	}
}
