//go:build apps

package apps

import (
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/conformance/internal/launch"
)

func TestCurator(t *testing.T) {
	recipes := launch.Shared(t, "clients/CuratorCheck.java")
	config := launch.Config{}.With("tickTime=500", "maxSessionTimeout=60000", "znode.container.checkIntervalMs=1000", "extendedTypesEnabled=true")
	for _, deployment := range launch.Deployments() {
		t.Run(deployment.Name, func(t *testing.T) {
			output, err := launch.Java(t, classpath(t, "curator"), recipes, deployment.Start(t, config), "120").Output()
			if err != nil || !strings.HasSuffix(string(output), "\n9 passed, 0 failed\n") {
				t.Errorf("%v:\n%s", err, output)
			}
		})
	}
}
