//go:build compare

package zookeeper

import (
	"fmt"
	"testing"

	"github.com/paddock-zk/paddock/conformance/internal/launch"
	"github.com/paddock-zk/paddock/conformance/internal/scenario"
)

func TestScenarios(t *testing.T) {
	t.Parallel()
	reference, paddock := startBoth(t, launch.Config{}.With(
		"extendedTypesEnabled=true",
		fmt.Sprint("tickTime=", scenario.TickMs),
		fmt.Sprint("maxSessionTimeout=", scenario.MaxTimeoutMs),
		fmt.Sprint("nio.sessionlessCnxnTimeout=", scenario.HandshakeTimeoutMs),
		fmt.Sprint("znode.container.checkIntervalMs=", scenario.ReapIntervalMs)))
	t.Run("ZooKeeper", func(t *testing.T) { scenario.Run(t, reference.Addr) })
	t.Run("Paddock", func(t *testing.T) { scenario.Run(t, paddock.Addr) })
}
