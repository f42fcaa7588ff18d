package config

import (
	"math"
	"slices"
	"strings"

	"github.com/paddock-zk/paddock/core"
)

// support is what Paddock does with a key. Each value has a section in docs/configuration.md.
type support int

const (
	honoured    support = iota
	ignored             // it has no meaning here
	unsupported         // Paddock starts without the feature, and warns
	refused             // Paddock does not start without the feature
)

type traits int

const (
	guarded traits = 1 << iota // about security or where data lies, so a misspelling stops the start
	loosens                    // can make the server less safe than its default
	jvmOnly                    // ZooKeeper reads it from -D alone, so -D overrides the file
	optIn                      // asks for nothing while it is empty or off
)

// A key is one row of the table. A name that ends in * stands for all that start with the rest.
type key struct {
	name    string
	support support
	traits  traits
	set     setter // nil if there is nothing to do, or if the key is read together with others
}

type table []key

// find prefers a key's own row to that of its family, and a narrow family to a wide one.
func (t table) find(name string) (match key, found bool) {
	for _, k := range t {
		if k.name == name {
			return k, true
		}
		if stem, family := strings.CutSuffix(k.name, "*"); family && strings.HasPrefix(name, stem) && len(k.name) > len(match.name) {
			match, found = k, true
		}
	}
	return match, found
}

const maxInt = math.MaxInt32 // Java's

// keysOf returns every key of ZooKeeper 3.9's server, and Paddock's own, bound to s.
func keysOf(s *core.Settings) table {
	return slices.Concat(engineKeys(s), securityKeys(s), kerberosKeys(), ensembleKeys(), monitoringKeys(), refusedKeys(), unsupportedKeys(), ignoredKeys())
}

// ensembleKeys are read together, by chooseEnsemble.
func ensembleKeys() table {
	keys := table{{"readonlymode.enabled", honoured, jvmOnly, nil}}
	for _, name := range strings.Fields("initLimit syncLimit peerType quorumListenOnAllIPs sslQuorumReloadCertFiles") {
		keys = append(keys, key{name, honoured, 0, nil})
	}
	for _, name := range strings.Fields(`
		server.* dynamicConfigFile paddock.observeZooKeeper standaloneEnabled paddock.clusterName paddock.peerSecret paddock.peerSecretFile sslQuorum
		ssl.quorum.keyStore.location ssl.quorum.keyStore.password ssl.quorum.keyStore.passwordPath ssl.quorum.keyStore.type
		ssl.quorum.trustStore.location ssl.quorum.trustStore.password ssl.quorum.trustStore.passwordPath ssl.quorum.trustStore.type
		ssl.quorum.hostnameVerification ssl.quorum.clientHostnameVerification ssl.quorum.allowReverseDnsLookup`) {
		keys = append(keys, key{name, honoured, guarded, nil})
	}
	keys = append(keys, key{learnerSectionKey, honoured, 0, nil}, key{quorumPrincipalKey, honoured, 0, nil})
	for _, name := range append(strings.Fields("ssl.quorum.crl ssl.quorum.ocsp ssl.quorum.enabledProtocols ssl.quorum.ciphersuites"), peerSASLKeys...) {
		keys = append(keys, key{name, honoured, guarded | optIn, nil})
	}
	return keys
}

func refusedKeys() table {
	const (
		groups = "hierarchical quorums"
	)
	refuse := func(name, feature string, harmless ...string) key {
		return key{name, refused, guarded, refuseUnless(feature, harmless)}
	}
	return table{
		refuse("group.*", groups),
		refuse("weight.*", groups),
		refuse("oraclePath", "a quorum oracle"),
		refuse("ssl.quorum.*", "an unknown or Java-only setting of TLS between members", off...),

		refuse("ssl.authProvider", "another authentication scheme for certificates", "x509"),
		refuse("ssl.*", "an unknown or Java-only setting of TLS for clients", off...),
		refuse("audit.impl.class", "an audit log in a Java class", "org.apache.zookeeper.audit.Slf4jAuditLogger"),

		refuse("emulate353TTLNodes", "the TTL nodes of ZooKeeper 3.5.3", off...),
	}
}

func unsupportedKeys() table {
	return table{
		{"connection_throttle_tokens", unsupported, 0, warnUnlessOff("has no effect: Paddock does not limit the rate of new sessions")},
		{"requireClientAuthScheme", unsupported, 0, warnUnlessOff(
			"protects nothing, here or in ZooKeeper: sessionRequireClientSASLAuth=true makes SASL compulsory")},
	}
}

// ignoredNames are, by paragraph: tuning of ZooKeeper's own protocol between
// members; choices that TLS between members does not offer; details of a
// feature that another key turns on; tuning of ZooKeeper's own threads, queues
// and caches; the JVM and its diagnostics; and what only a client reads.
const ignoredNames = `
	connectToLearnerMasterLimit electionAlg electionPortBindRetry
	syncEnabled quorum.cnxn.threads.size quorumCnxnTimeoutMs cnxTimeout
	tcpKeepAlive leaderServes leaderConnectDelayDuringRetryMs observerMasterPort
	observerMaster.sizeLimit localSessionsEnabled localSessionsUpgradingEnabled
	forceSnapshotSync snapshotSizeFactor enableEagerACLCheck
	forward_learner_requests_to_commit_processor_disabled commitProcessor.* fastleader.*
	follower.* leader.* learner.* observer.* multiAddress.* messageTracker.*

	portUnification ssl.quorum.protocol ssl.quorum.clientAuth ssl.quorum.handshakeDetectionTimeoutMillis

	jaasLoginRenew kerberos.* kinit requireKerberosConfig
	quorum.auth.server.saslLoginContext
	fips-mode ssl.sslProvider ssl.handshakeDetectionTimeoutMillis
	IPAuthenticationProvider.usexforwardedfor connection_throttle_*

	serverCnxnFactory netty.* nio.directBufferBytes nio.numSelectorThreads nio.numWorkerThreads
	nio.shutdownTimeout clientPortListenBacklog clientTcpKeepAlive globalOutstandingLimit
	flushDelay maxBatchSize maxWriteQueuePollTime largeRequestMaxBytes largeRequestThreshold
	request_stale_* request_throttle_* request_throttler.shutdownTimeout throttled_op_wait_time
	maxResponseCacheSize maxGetChildrenResponseCacheSize intBufferStartingSizeBytes
	jute.maxbuffer.extrasize watchManagerName bitHashCacheSize maxInProcessingDeadWatchers
	watcherCleanIntervalInSeconds watcherCleanThreadsNum watcherCleanThreshold

	jvm.pause.* jmx.* pathStats.* com.sun.management.* sun.* user.* file.encoding networkaddress.* io.netty.*
	java.awt.* java.io.* java.net.* java.rmi.* java.util.* java.library.path java.security.egd
	log.* root.logger console.threshold tracelog.* log4j.* log4j2.* logback.* kafka.logs.dir

	clientCnxnSocket client.secure disableAutoWatchReset request.timeout sasl.client
	sasl.client.* sasl.clientconfig server.principal server.realm
`

func ignoredKeys() table {
	var keys table
	for _, name := range strings.Fields(ignoredNames) {
		keys = append(keys, key{name: name, support: ignored})
	}
	return keys
}
