//go:build compare

package zookeeper

import (
	"testing"

	"github.com/paddock-zk/paddock/conformance"
)

func TestScriptsOnEachDeployment(t *testing.T) {
	t.Parallel()
	onEachDeployment(t, conformance.RunWire)
}
