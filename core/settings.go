package core

// Settings configures an Engine. Start from DefaultSettings. The JSON names
// are the zoo.cfg keys, where ZooKeeper has one with the same meaning and unit.
type Settings struct {
	// DataDir holds version-2/ with the snapshots. It is a path in the engine's filesystem.
	DataDir string `json:"dataDir"`
	// DataLogDir holds version-2/ with the logs. Empty means DataDir.
	DataLogDir string `json:"dataLogDir"`
	// CreateDirs makes missing data directories, rather than refusing to start.
	CreateDirs bool `json:"datadir.autocreate"`
	// CreateDatabase starts an empty tree in a directory that holds no data. Without it that takes a file named initialize in DataDir.
	CreateDatabase bool `json:"db.autocreate"`
	// TrustEmptySnapshot allows a start on logs that have no snapshot.
	TrustEmptySnapshot bool `json:"snapshot.trust.empty"`

	// TickMs is the granularity of session expiry.
	TickMs int `json:"tickTime"`
	// MinSessionTimeoutMs is the shortest timeout granted. 0 means 2 ticks.
	MinSessionTimeoutMs int `json:"minSessionTimeout"`
	// MaxSessionTimeoutMs is the longest timeout granted. 0 means 20 ticks.
	MaxSessionTimeoutMs int `json:"maxSessionTimeout"`

	// MaxFrameBytes is the largest request accepted.
	MaxFrameBytes int `json:"jute.maxbuffer"`
	// MaxConnsPerAddress limits the connections from one IP address. 0 means no limit.
	MaxConnsPerAddress int `json:"maxClientCnxns"`
	// MaxConns limits all connections together. 0 means no limit.
	MaxConns int `json:"maxCnxns"`
	// HandshakeTimeoutMs is how long a connection may stay without a session.
	HandshakeTimeoutMs int `json:"nio.sessionlessCnxnTimeout"`
	// MaxWatchesPerConn limits the paths that one connection may watch.
	MaxWatchesPerConn int `json:"paddock.maxWatchesPerConnection"`

	// ForceSync syncs each transaction before its reply. Without it a power cut loses acknowledged writes.
	ForceSync bool `json:"forceSync"`
	// PreAllocKB is the step by which a log file grows.
	PreAllocKB int64 `json:"preAllocSize"`
	// SnapCount is the most transactions between two snapshots.
	SnapCount int `json:"snapCount"`
	// SnapSizeLimitKB is the most log written between two snapshots. 0 or less means no limit.
	SnapSizeLimitKB int64 `json:"snapSizeLimitInKb"`
	// LogSizeLimitKB rolls a log that has grown past it. 0 or less means no limit.
	LogSizeLimitKB int64 `json:"txnLogSizeLimitInKb"`
	// SnapshotCompression is "", "gz" or "snappy".
	SnapshotCompression string `json:"snapshot.compression.method"`
	// CommitLogCount is how many recent transactions stay in memory.
	CommitLogCount int `json:"commitLogCount"`
	// WriteDigests stores the tree digest in logs and snapshots, and checks stored ones.
	WriteDigests bool `json:"digest.enabled"`
	// ListClosedEphemerals lists a session's ephemerals in the transaction that closes it.
	ListClosedEphemerals bool `json:"closeSessionTxn.enabled"`
	// WriteSnapshotZxid ends each snapshot with its zxid.
	WriteSnapshotZxid bool `json:"serializeLastProcessedZxid.enabled"`

	// RetainSnapshots is how many snapshots a purge keeps; at least 3.
	RetainSnapshots int `json:"autopurge.snapRetainCount"`
	// PurgeIntervalHours purges at the start and then this often. 0 means never.
	PurgeIntervalHours int `json:"autopurge.purgeInterval"`
	// PurgeAfterSnapshot purges whenever a snapshot completes, which bounds disk use at any write rate.
	PurgeAfterSnapshot bool `json:"paddock.purgeAfterSnapshot"`

	// AllowTTL lets clients create TTL nodes. Stored ones keep their lifetime either way.
	AllowTTL bool `json:"extendedTypesEnabled"`
	// ReapIntervalMs is how often empty containers and lapsed TTL nodes are looked for.
	ReapIntervalMs int `json:"znode.container.checkIntervalMs"`
	// MaxReapsPerMinute paces their deletion.
	MaxReapsPerMinute int `json:"znode.container.maxPerMinute"`
	// UnusedContainerMs is the age at which a container that never had a child is reaped. 0 means never.
	UnusedContainerMs int64 `json:"znode.container.maxNeverUsedIntervalMs"`
	// EnforceQuota refuses writes that pass a hard quota.
	EnforceQuota bool `json:"enforceQuota"`
	// ReconfigEnabled only changes the refusal that reconfig gets: a standalone server has no members.
	ReconfigEnabled bool `json:"reconfigEnabled"`

	// SkipACL grants every client every permission.
	SkipACL bool `json:"skipACL"`
	// DigestAuth offers the digest scheme.
	DigestAuth bool `json:"DigestAuthenticationProvider.enabled"`
	// DigestAlgorithm is the digest scheme's hash, by its Java name, such as "SHA1" or "SHA-256".
	DigestAlgorithm string `json:"DigestAuthenticationProvider.digestAlg"`
	// SuperDigest is the digest identity, "user:hash", that passes every ACL check.
	SuperDigest string `json:"DigestAuthenticationProvider.superDigest"`
	// Security holds what several keys, and the files that they name, give together.
	Security Security `json:"security,omitzero"`

	// FourLetterWords lists the allowed words, or holds "*" for all. srvr is
	// always allowed. Nil means the words that show no path, session or secret.
	FourLetterWords []string `json:"4lw.commands.whitelist"`
	// ClientPort is what the conf word reports. The host does the listening.
	ClientPort int `json:"clientPort"`
}

// DefaultSettings returns ZooKeeper's defaults, with TTL nodes allowed. DataDir is left to the caller.
func DefaultSettings() Settings {
	return Settings{
		CreateDirs:           true,
		CreateDatabase:       true,
		TickMs:               3000,
		MaxFrameBytes:        0xfffff,
		MaxConnsPerAddress:   60,
		HandshakeTimeoutMs:   10_000,
		MaxWatchesPerConn:    4_000_000,
		ForceSync:            true,
		PreAllocKB:           64 << 10,
		SnapCount:            100_000,
		SnapSizeLimitKB:      4 << 20,
		CommitLogCount:       500,
		WriteDigests:         true,
		ListClosedEphemerals: true,
		WriteSnapshotZxid:    true,
		RetainSnapshots:      3,
		AllowTTL:             true,
		ReapIntervalMs:       60_000,
		MaxReapsPerMinute:    10_000,
		DigestAuth:           true,
		DigestAlgorithm:      "SHA1",
	}
}
