package core

// Settings configures an Engine. Start from DefaultSettings. The JSON names
// are the zoo.cfg keys, where ZooKeeper has one with the same meaning and unit.
//
// This struct is the one table of settings. Its tags serve the engine and the reader of zoo.cfg alike:
//
//	min, max   the bounds of a number. Without min, all below 0 means 0. Without max, it is 2^31-1.
//	oneOf      the values of a string
//	raise      a lower number in zoo.cfg is raised to this, as ZooKeeper does
//	cfg        how zoo.cfg's text is read: see settingKey in hosts/internal/config
type Settings struct {
	// DataDir holds version-2/ with the snapshots. It is a path in the engine's filesystem.
	DataDir string `json:"dataDir" cfg:"together,guarded"`
	// DataLogDir holds version-2/ with the logs. Empty means DataDir.
	DataLogDir string `json:"dataLogDir" cfg:"together,guarded"`
	// CreateDirs makes missing data directories, rather than refusing to start.
	CreateDirs bool `json:"datadir.autocreate" cfg:"guarded"`
	// CreateDatabase starts an empty tree in a directory that holds no data. Without it that takes a file named initialize in DataDir.
	CreateDatabase bool `json:"db.autocreate" cfg:"guarded"`
	// TrustEmptySnapshot allows a start on logs that have no snapshot.
	TrustEmptySnapshot bool `json:"snapshot.trust.empty" cfg:"loosens"`

	// TickMs is the granularity of session expiry. 20 ticks must fit a session timeout.
	TickMs int `json:"tickTime" min:"1" max:"107374182"`
	// MinSessionTimeoutMs is the shortest timeout granted. 0 means 2 ticks.
	MinSessionTimeoutMs int `json:"minSessionTimeout" min:"0" cfg:"minTimeout"`
	// MaxSessionTimeoutMs is the longest timeout granted. 0 means 20 ticks.
	MaxSessionTimeoutMs int `json:"maxSessionTimeout" min:"0" cfg:"maxTimeout"`
	// SessionPasswords is the form of password that a session gets when it opens or resumes: KeyedPasswords or ZooKeeperPasswords.
	SessionPasswords string `json:"paddock.sessionPasswords" oneOf:"keyed,zookeeper" cfg:"guarded,loosens"`

	// MaxFrameBytes is the largest request accepted.
	MaxFrameBytes int `json:"jute.maxbuffer" min:"1" cfg:"anyBase,jvmOnly"`
	// MaxConnsPerAddress limits the connections from one IP address. 0 means no limit.
	MaxConnsPerAddress int `json:"maxClientCnxns"`
	// MaxConns limits all connections together. 0 means no limit.
	MaxConns int `json:"maxCnxns" cfg:"anyBase"`
	// HandshakeTimeoutMs is how long a connection may stay without a session.
	HandshakeTimeoutMs int `json:"nio.sessionlessCnxnTimeout" min:"1" cfg:"anyBase"`
	// MaxWatchesPerConn limits the paths that one connection may watch.
	MaxWatchesPerConn int `json:"paddock.maxWatchesPerConnection" min:"1"`
	// MaxBufferBytes limits the buffers of all connections together. 0 means 256 MiB, or an eighth of MemoryLimitBytes if that is less.
	MaxBufferBytes int64 `json:"paddock.maxBufferBytes" min:"0" max:"9007199254740991"`
	// MemoryLimitBytes is how much memory the engine's host has for it. 0 means 4 GiB, unless the host can find out.
	MemoryLimitBytes int64 `json:"paddock.memoryLimitBytes" min:"0" max:"9223372036854775807"`

	// ForceSync syncs each transaction before its reply. Without it a power cut loses acknowledged writes.
	ForceSync bool `json:"forceSync" cfg:"yesOrNo,loosens"`
	// PreAllocKB is the step by which a log file grows. The space is really reserved, so its bound keeps bytes mistaken for KiB from filling a disk.
	PreAllocKB int64 `json:"preAllocSize" max:"4194304"`
	// SnapCount is the most transactions between two snapshots.
	SnapCount int `json:"snapCount" min:"2" raise:"2" cfg:"anyBase"`
	// SnapSizeLimitKB is the most log written between two snapshots. 0 or less means no limit.
	SnapSizeLimitKB int64 `json:"snapSizeLimitInKb" max:"9007199254740991" cfg:"anyBase"`
	// LogSizeLimitKB rolls a log that has grown past it. 0 or less means no limit.
	LogSizeLimitKB int64 `json:"txnLogSizeLimitInKb" max:"9007199254740991" cfg:"anyBase"`
	// SnapshotCompression is "", "gz" or "snappy".
	SnapshotCompression string `json:"snapshot.compression.method" oneOf:"gz,snappy," cfg:"compression"`
	// CommitLogCount is how many recent transactions stay in memory.
	CommitLogCount int `json:"commitLogCount" min:"1" raise:"500"`
	// WriteDigests stores the tree digest in logs and snapshots, and checks stored ones.
	WriteDigests bool `json:"digest.enabled" cfg:"loosens"`
	// ListClosedEphemerals lists a session's ephemerals in the transaction that closes it.
	ListClosedEphemerals bool `json:"closeSessionTxn.enabled"`
	// WriteSnapshotZxid ends each snapshot with its zxid.
	WriteSnapshotZxid bool `json:"serializeLastProcessedZxid.enabled"`

	// RetainSnapshots is how many snapshots a purge keeps; at least 3.
	RetainSnapshots int `json:"autopurge.snapRetainCount" min:"3" raise:"3"`
	// PurgeIntervalHours purges at the start and then this often. 0 means never.
	PurgeIntervalHours int `json:"autopurge.purgeInterval" max:"1000000"`
	// PurgeAfterSnapshot purges whenever a snapshot completes, which bounds disk use at any write rate.
	PurgeAfterSnapshot bool `json:"paddock.purgeAfterSnapshot" cfg:"strict"`

	// AllowTTL lets clients create TTL nodes. Stored ones keep their lifetime either way.
	AllowTTL bool `json:"extendedTypesEnabled"`
	// ReapIntervalMs is how often empty containers and lapsed TTL nodes are looked for.
	ReapIntervalMs int `json:"znode.container.checkIntervalMs" min:"1" cfg:"anyBase,jvmOnly"`
	// MaxReapsPerMinute paces their deletion.
	MaxReapsPerMinute int `json:"znode.container.maxPerMinute" min:"1" cfg:"anyBase,jvmOnly"`
	// UnusedContainerMs is the age at which a container that never had a child is reaped. 0 means never.
	UnusedContainerMs int64 `json:"znode.container.maxNeverUsedIntervalMs" min:"0" max:"9223372036854775807" cfg:"anyBase,jvmOnly"`
	// EnforceQuota refuses writes that pass a hard quota.
	EnforceQuota bool `json:"enforceQuota"`
	// ReconfigEnabled only changes the refusal that reconfig gets: a standalone server has no members.
	ReconfigEnabled bool `json:"reconfigEnabled" cfg:"strict"`

	// SkipACL grants every client every permission.
	SkipACL bool `json:"skipACL" cfg:"yesOrNo,guarded,loosens"`
	// DigestAuth offers the digest scheme.
	DigestAuth bool `json:"DigestAuthenticationProvider.enabled" cfg:"guarded"`
	// DigestAlgorithm is the digest scheme's hash, by its Java name, such as "SHA1" or "SHA-256".
	DigestAlgorithm string `json:"DigestAuthenticationProvider.digestAlg" cfg:"hashName,guarded"`
	// SuperDigest is the digest identity, "user:hash", that passes every ACL check.
	SuperDigest string `json:"DigestAuthenticationProvider.superDigest" cfg:"digestID,guarded,loosens"`
	// Security holds what several keys, and the files that they name, give together.
	Security Security `json:"security,omitzero"`

	// FourLetterWords lists the allowed words, or holds "*" for all. srvr is
	// always allowed. Nil means the words that show no path, session or secret.
	FourLetterWords []string `json:"4lw.commands.whitelist" cfg:"guarded,loosens"`
	// ClientPort is what the conf word reports. The host does the listening.
	ClientPort int `json:"clientPort" min:"0" max:"65535" cfg:"together"`
}

// DefaultSettings returns ZooKeeper's defaults, with TTL nodes allowed. DataDir is left to the caller.
func DefaultSettings() Settings {
	return Settings{
		CreateDirs:           true,
		CreateDatabase:       true,
		TickMs:               3000,
		SessionPasswords:     KeyedPasswords,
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

// The values of Settings.SessionPasswords.
const (
	// KeyedPasswords cannot be guessed, but ZooKeeper cannot check them.
	KeyedPasswords = "keyed"
	// ZooKeeperPasswords let sessions survive a move to ZooKeeper.
	ZooKeeperPasswords = "zookeeper"
)
