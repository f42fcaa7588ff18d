//go:build compare

package zookeeper

import (
	"testing"

	"github.com/paddock-zk/paddock/conformance"
	"github.com/paddock-zk/paddock/conformance/internal/launch"
)

// That ZooKeeper passes shows that the scripts expect the right things.
func TestScripts(t *testing.T) {
	t.Parallel()
	reference, paddock := startBoth(t, launch.Config{}.With("extendedTypesEnabled=true"))
	t.Run("ZooKeeper", func(t *testing.T) { conformance.RunWire(t, reference.Addr) })
	t.Run("Paddock", func(t *testing.T) { conformance.RunWire(t, paddock.Addr) })
}
