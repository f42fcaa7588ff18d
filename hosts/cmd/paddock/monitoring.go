package main

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/paddock-zk/paddock/hosts/internal/admin"
	"github.com/paddock-zk/paddock/hosts/internal/config"
	"github.com/paddock-zk/paddock/hosts/internal/machine"
)

const (
	diskPoll       = time.Minute
	diskWarningGap = time.Hour
	// A disk is filling up once less than this share of it is free.
	lowDiskPercent = 15
)

func (f *serveFlags) startAdmin(cfg *config.Config, logger *slog.Logger) (*admin.Server, error) {
	options := admin.Options{Monitoring: cfg.Monitoring, Format: cfg.Engine.SnapshotFormat(), Kerberos: cfg.Kerberos, Logger: logger}
	if f.isLocalEnsemble && !options.AdminAsked {
		options.AdminListen = ""
	}
	web, err := admin.Start(options)
	if err == nil && web.AdminAddr()+web.MetricsAddr() != "" {
		logger.Info("serving HTTP", "adminAddress", web.AdminAddr(), "metricsAddress", web.MetricsAddr())
	}
	if err == nil && web.SecureMetricsAddr() != "" {
		logger.Info("serving metrics over HTTPS", "secureMetricsAddress", web.SecureMetricsAddr())
	}
	return web, err
}

// watchDisks warns, until ctx ends, of a disk that is filling up while nothing purges it.
func (f *serveFlags) watchDisks(ctx context.Context, cfg *config.Config, logger *slog.Logger) {
	s := &cfg.Engine
	if f.engine.memory || s.PurgeIntervalHours > 0 || s.PurgeAfterSnapshot {
		return
	}
	for dirs := slices.Compact([]string{s.DataDir, s.DataLogDir}); ; {
		wait := diskPoll
		if warnIfFilling(dirs, machine.SpaceAt, logger) {
			wait = diskWarningGap
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
	}
}

func warnIfFilling(dirs []string, spaceAt func(string) (machine.Space, error), logger *slog.Logger) (warned bool) {
	for _, dir := range dirs {
		// An empty dataLogDir fails, like a system that cannot tell.
		if space, err := spaceAt(dir); err == nil && space.FreeBytes < space.TotalBytes/100*lowDiskPercent {
			logger.Warn("the disk is filling up, and old logs and snapshots are never purged; set autopurge.purgeInterval=1, or free some space",
				"directory", dir, "freeMiB", space.FreeBytes>>20, "totalMiB", space.TotalBytes>>20)
			warned = true
		}
	}
	return warned
}
