package launch

import (
	"fmt"
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/conformance/internal/proxy"
)

// BehindProxies changes EnsembleConfigs' configs so that members call one another through a new network.
// Each keeps its own line, where it listens. The lines returned are the proxies', with the client addresses.
func BehindProxies(t testing.TB, configs []Config) (network *proxy.Network, lines []string) {
	t.Helper()
	network = proxy.New(t)
	for i, config := range configs {
		key := fmt.Sprintf("server.%d", i+1)
		own := config.Settings[key]
		split := strings.LastIndex(own, ":")
		proxied := address(network.Listen(i+1, own[:split])) + own[split:]
		for _, other := range configs {
			other.Settings[key] = proxied
		}
		config.Settings[key] = own
		lines = append(lines, key+"="+proxied+";"+address(config.Port))
	}
	return network, lines
}
