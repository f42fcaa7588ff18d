package config

import (
	"errors"
	"maps"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/paddock-zk/paddock/hosts/server"
)

const (
	defaultAdminPort   = 8080
	defaultMetricsPort = 7000
	maxPort            = 65535
	metricsProviders   = "org.apache.zookeeper.metrics."
	prometheusProvider = metricsProviders + "prometheus.PrometheusMetricsProvider"
)

// Monitoring is how a server is watched.
type Monitoring struct {
	// AdminListen and MetricsListen are each a host:port, or empty for no such server.
	AdminListen, MetricsListen string
	// AdminTLS, if set, is spoken at AdminListen: in place of plain HTTP or, with PortUnification, beside it.
	AdminTLS *server.TLS
	// MetricsTLS, if set, is spoken at its own Listen or, with PortUnification, at MetricsListen.
	MetricsTLS *server.TLS
	// AdminAsked is false if the admin server is on only by default.
	AdminAsked bool
	// AdminPinned is true if its address or port was given, so that failing to listen must stop the start.
	AdminPinned bool

	CommandURL                  string
	IdleTimeout                 time.Duration // 0 is none
	AllowSnapshot, AllowRestore bool
	// TransferInterval is the least time between two snapshots over HTTP, and between two restores.
	TransferInterval time.Duration
	SlowSync         time.Duration

	// Given holds the known keys that were set, with any value hidden that might be a secret.
	Given []Setting
}

// A Setting is a key and its effective value.
type Setting struct {
	Key, Value string
	InFile     bool
}

// monitoringKeys are read together, by chooseMonitoring.
func monitoringKeys() table {
	keys := table{
		{"admin.enableServer", honoured, guarded, nil},
		{"admin.serverAddress", honoured, guarded, nil},
		{"admin.snapshot.enabled", honoured, guarded, nil},
		{"admin.restore.enabled", honoured, guarded, nil},
		{"metricsProvider.httpHost", honoured, guarded, nil},
		{"metricsProvider.ssl.*", refused, guarded, refuseUnless("an unknown setting of HTTPS for metrics", off)},
	}
	for _, name := range strings.Fields(`admin.serverPort admin.commandURL admin.idleTimeout admin.rateLimiterIntervalInMS
		metricsProvider.className metricsProvider.httpPort fsync.warningthresholdms`) {
		keys = append(keys, key{name, honoured, 0, nil})
	}
	for _, name := range strings.Fields(`admin.forceHttps admin.portUnification admin.needClientAuth metricsProvider.httpsPort
		metricsProvider.ssl.keyStore.location metricsProvider.ssl.keyStore.password metricsProvider.ssl.keyStore.type
		metricsProvider.ssl.trustStore.location metricsProvider.ssl.trustStore.password metricsProvider.ssl.trustStore.type
		metricsProvider.ssl.need.client.auth metricsProvider.ssl.want.client.auth
		metricsProvider.ssl.enabledProtocols metricsProvider.ssl.ciphersuites`) {
		keys = append(keys, key{name, honoured, guarded | optIn, nil})
	}
	for _, name := range strings.Fields(`admin.httpVersion metricsProvider.exportJvmInfo metricsProvider.numWorkerThreads
		metricsProvider.maxQueueSize metricsProvider.workerShutdownTimeoutMs`) {
		keys = append(keys, key{name: name, support: ignored})
	}
	return keys
}

// chooseMonitoring follows chooseAddress.
func (l *loader) chooseMonitoring() {
	m := &l.Monitoring
	host, port, idleMs, intervalMs, slowMs := "127.0.0.1", defaultAdminPort, 30_000, 300_000, 1000
	m.CommandURL, m.AllowSnapshot, m.AllowRestore = "/commands", true, true
	hasHost := l.read("admin.serverAddress", listenHost(&host))
	m.AdminPinned = l.read("admin.serverPort", orDefault(between(&port, anyBase, 0, maxPort))) || hasHost
	enabled := l.options.File != "" || m.AdminPinned
	m.AdminAsked = l.read("admin.enableServer", onUnlessFalse(&enabled)) || m.AdminPinned
	if enabled {
		m.AdminListen, m.AdminTLS = net.JoinHostPort(host, strconv.Itoa(port)), l.readAdminTLS()
	}
	l.read("admin.commandURL", commandURL(&m.CommandURL))
	l.read("admin.snapshot.enabled", boolean(&m.AllowSnapshot))
	l.read("admin.restore.enabled", boolean(&m.AllowRestore))
	l.read("admin.idleTimeout", orDefault(limit(&idleMs, anyBase, maxInt)))
	l.read("admin.rateLimiterIntervalInMS", limit(&intervalMs, decimal, maxInt))
	l.read("fsync.warningthresholdms", orDefault(limit(&slowMs, anyBase, maxInt)))
	m.IdleTimeout, m.TransferInterval = time.Duration(idleMs)*time.Millisecond, time.Duration(intervalMs)*time.Millisecond
	m.SlowSync = time.Duration(max(slowMs, 1)) * time.Millisecond // ZooKeeper counts whole milliseconds
	l.chooseMetricsAddress()
	m.Given = l.shownSettings()
}

// chooseMetricsAddress defaults to the clients' interface, where mntr gives the same figures.
func (l *loader) chooseMetricsAddress() {
	host, _, err := net.SplitHostPort(l.Listen)
	if err != nil { // there is only a secure port
		host = "127.0.0.1"
	}
	const none = -1
	port, securePort := defaultMetricsPort, none
	l.read("metricsProvider.httpHost", listenHost(&host))
	if e, _ := l.effective("metricsProvider.httpsPort"); e.value != "" {
		l.read("metricsProvider.httpsPort", between(&securePort, decimal, none, maxPort))
	}
	if securePort != none {
		port = none
	}
	enabled := l.read("metricsProvider.httpPort", between(&port, decimal, none, maxPort)) || securePort != none
	l.read("metricsProvider.className", func(class string) (string, error) {
		enabled = class == prometheusProvider
		if enabled || strings.HasPrefix(class, metricsProviders+"impl.") {
			return "", nil
		}
		return "has no effect: the only provider here is " + prometheusProvider, nil
	})
	m := &l.Monitoring
	if enabled && port != none {
		m.MetricsListen = net.JoinHostPort(host, strconv.Itoa(port))
	}
	if enabled && securePort != none {
		m.MetricsTLS = l.readMetricsTLS()
		m.MetricsTLS.PortUnification = securePort == port && port != 0
		if !m.MetricsTLS.PortUnification {
			m.MetricsTLS.Listen = net.JoinHostPort(host, strconv.Itoa(securePort))
		}
	}
}

func onUnlessFalse(field *bool) setter {
	return func(value string) (string, error) {
		*field = !strings.EqualFold(value, "false")
		if *field && !strings.EqualFold(value, "true") {
			return "stays on, as in ZooKeeper: only the bare word false turns it off", nil
		}
		return "", nil
	}
}

func listenHost(field *string) setter {
	return func(value string) (string, error) {
		*field = strings.Trim(value, "[]")
		if !isHost(*field) {
			return "", errors.New("must be a host name or an IP address, with no port")
		}
		return "", nil
	}
}

var urlPath = regexp.MustCompile(`^(/[\w~-][\w.~-]*)*$`)

func commandURL(field *string) setter {
	return func(value string) (string, error) {
		*field = strings.TrimSuffix(value, "/")
		if !urlPath.MatchString(*field) {
			return "", errors.New("must be a path such as /commands")
		}
		return "", nil
	}
}

var (
	secretName  = regexp.MustCompile(`(?i)passw|secret|super`)
	harmlessKey = regexp.MustCompile(`^(data(Log)?Dir|clientPortAddress|secureClientPort|4lw\..*|server\.\d+|admin\..*|metricsProvider\..*)$`)
)

// shownSettings shows only what is known to be harmless. An unknown key may be the wrapped tail of
// a secret, and a value with = in it may include the next line.
func (l *loader) shownSettings() (shown []Setting) {
	for _, name := range slices.Sorted(maps.Keys(l.given)) {
		k, _ := l.keys.find(name)
		e, _ := l.effective(name)
		safe := k.support == honoured && (k.traits&guarded == 0 || harmlessKey.MatchString(name))
		if !safe || secretName.MatchString(name) || strings.ContainsAny(e.value, "=\n") {
			e.value = "(hidden)"
		}
		shown = append(shown, Setting{name, e.value, e.inFile()})
	}
	return shown
}
