package conformance

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/conformance/internal/launch"
)

func TestMetricsShowCertificatesAndTLSHandshakes(t *testing.T) {
	t.Parallel()
	soon := time.Now().Add(time.Hour)
	write := func(path string, expires time.Time) string {
		key, certificate := launch.SelfSigned(t, expires)
		if err := os.WriteFile(path, append(key, certificate...), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	clients, peers := write(filepath.Join(t.TempDir(), "clients.pem"), soon), write(filepath.Join(t.TempDir(), "peers.pem"), soon.Add(time.Hour))
	securePort := launch.FreePort(t)
	s := launch.Paddock(t).StartEnsemble(t, launch.EnsembleConfigs(t, 1, launch.Config{}.With(
		"preAllocSize=64", "standaloneEnabled=false", "sslQuorum=true", "ssl.quorum.keyStore.location="+peers, "ssl.quorum.trustStore.location="+peers,
		fmt.Sprint("secureClientPort=", securePort), "secureClientPortAddress=127.0.0.1", "ssl.keyStore.location="+clients, "ssl.clientAuth=none",
		"admin.enableServer=true", "admin.serverPort=0", "admin.forceHttps=true",
		"metricsProvider.httpHost=127.0.0.1", "metricsProvider.httpsPort=0", "metricsProvider.ssl.keyStore.location="+clients, "metricsProvider.ssl.need.client.auth=false",
	)))[0]
	wantExpiry := func(port string, expires time.Time) {
		t.Helper()
		s.AwaitFigure(t, "zk_paddock_certificate_expiry_timestamp_seconds_"+port, fmt.Sprint(expires.Unix()))
	}
	wantExpiry("client", soon)
	wantExpiry("metrics", soon)
	wantExpiry("peer", soon.Add(time.Hour))
	wantExpiry("admin", soon.Add(time.Hour))

	// A renewal shows with no handshake, but only on a port that reloads its store.
	later := soon.Add(24 * time.Hour)
	write(clients, later)
	write(peers, later)
	wantExpiry("client", later)
	wantExpiry("peer", soon.Add(time.Hour))

	socket, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", securePort))
	if err != nil {
		t.Fatal(err)
	}
	defer socket.Close()
	s.AwaitFigure(t, "zk_outstanding_tls_handshake", "1")
	fmt.Fprint(socket, "this is not TLS")
	s.AwaitFigure(t, "zk_unsuccessful_handshake", "1")
	s.AwaitFigure(t, "zk_outstanding_tls_handshake", "0")
}
