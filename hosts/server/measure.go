package server

import (
	"cmp"
	"time"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/hosts/internal/machine"
)

const (
	defaultSlowSync = time.Second
	// slowSyncWarningGap keeps a low threshold from filling the log.
	slowSyncWarningGap = time.Second
)

// syncStats times the jobs of the Commits lane, which the engine cannot do without a clock.
type syncStats struct {
	threshold time.Duration
	times     monitor.Timer
	slow      int64
	warnedAt  time.Time
}

// timeJob is called under the lock.
func (s *Server) timeJob(lane core.Lane, took time.Duration) {
	if lane != core.Commits {
		return
	}
	w := &s.syncs
	w.times.Add(took)
	threshold := cmp.Or(w.threshold, defaultSlowSync)
	if took <= threshold {
		return
	}
	w.slow++
	if time.Since(w.warnedAt) >= slowSyncWarningGap {
		w.warnedAt = time.Now()
		s.logger.Warn("syncing the log was slow, and writes waited for it; give dataLogDir a faster disk, or one of its own",
			"tookMs", took.Milliseconds(), "thresholdMs", threshold.Milliseconds(), "setting", "fsync.warningthresholdms", "slowSyncs", w.slow)
	}
}

// refreshHostMetrics tells the engine what only the host can measure.
func (s *Server) refreshHostMetrics() {
	s.mu.RLock()
	expiries := s.expiries
	s.mu.RUnlock()
	host := &monitor.Host{Certificates: expiries.measure(), TLSHandshakes: s.handshakes.running.Load(), FailedTLSHandshakes: s.handshakes.failed.Load()}
	host.OpenFiles, host.MaxFiles = machine.Descriptors()
	s.Drive(func(now core.Time) {
		host.Syncs, host.SlowSyncs = s.syncs.times.Timing(monitor.SyncTime), s.syncs.slow
		host.Loads = s.loads.Timing(monitor.LoadTime)
		s.engine.Control(monitor.Command{Host: host}, now)
	})
}

// markSecure is called under the lock.
func (s *Server) markSecure(connections []monitor.Connection) {
	for i := range connections {
		if c := s.conns[core.ConnID(connections[i].ID)]; c != nil {
			c.mu.Lock()
			connections[i].Secure = c.isSecure()
			c.mu.Unlock()
		}
	}
}
