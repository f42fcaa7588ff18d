package conformance

import (
	"testing"

	"github.com/paddock-zk/paddock/conformance/internal/scenario"
	"github.com/paddock-zk/paddock/fsbackend/mem"
)

func TestScenarios(t *testing.T) {
	t.Parallel()
	settings := defaultSettings()
	settings.TickMs = scenario.TickMs
	settings.MaxSessionTimeoutMs = scenario.MaxTimeoutMs
	settings.ReapIntervalMs = scenario.ReapIntervalMs
	settings.HandshakeTimeoutMs = scenario.HandshakeTimeoutMs
	scenario.Run(t, serve(t, mem.New(), settings))
}
