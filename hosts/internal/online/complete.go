package online

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/hosts/internal/client"
)

// completionTimeout bounds the wait after Tab.
const completionTimeout = 5 * time.Second

// completeFirstArgument serves bash, zsh, fish and PowerShell.
func (a *app) completeFirstArgument(_ *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	defer a.remote.close()
	a.remote.login.neverPrompt = true
	if prefix == "" {
		prefix = "/"
	}
	paths, directive := a.completePath(prefix), cobra.ShellCompDirectiveNoFileComp
	if len(paths) == 1 && strings.HasSuffix(paths[0], "/") {
		directive |= cobra.ShellCompDirectiveNoSpace
	}
	return paths, directive
}

// completePath returns the paths that start with prefix, sorted. A single one ends in a slash if it has children.
func (a *app) completePath(prefix string) (paths []string) {
	ctx, cancel := context.WithTimeout(context.Background(), completionTimeout)
	defer cancel()
	typed, start := path.Split(prefix)
	parent, err := a.resolve(cmp.Or(typed, a.cwd))
	if err != nil {
		return nil
	}
	session, err := a.remote.connect(ctx)
	if err != nil {
		return nil
	}
	for _, name := range session.Do(ctx, wire.Request{Op: wire.OpGetChildren2}, parent).Children {
		if strings.HasPrefix(name, start) && monitor.Printable(name) == name {
			paths = append(paths, typed+name)
		}
	}
	if len(paths) == 1 && session.Do(ctx, wire.Request{Op: wire.OpExists}, client.Join(parent, path.Base(paths[0]))).Stat.NumChildren > 0 {
		paths[0] += "/"
	}
	slices.Sort(paths)
	return paths
}

func relativeTo(cwd, text string) string {
	if path.IsAbs(text) {
		return path.Clean(text)
	}
	return path.Join(cwd, text)
}
