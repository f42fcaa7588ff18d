package main

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/hosts/internal/machine"
)

func TestOnlyAFillingDiskDrawsAWarning(t *testing.T) {
	var log strings.Builder
	free := map[string]uint64{"/roomy": 16 << 20, "/full": 14 << 20}
	warned := warnIfFilling([]string{"/roomy", "/full"}, func(dir string) (machine.Space, error) {
		return machine.Space{TotalBytes: 100 << 20, FreeBytes: free[dir]}, nil
	}, slog.New(slog.NewTextHandler(&log, nil)))
	if !warned || strings.Contains(log.String(), "/roomy") || !strings.Contains(log.String(), "directory=/full freeMiB=14") {
		t.Error(log.String())
	}
}
