package core

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/core/acl"
	"github.com/paddock-zk/paddock/core/snapshot"
	"github.com/paddock-zk/paddock/core/store"
	"github.com/paddock-zk/paddock/core/txn"
)

// resolve checks the settings, and fills in those that follow from others.
func (s Settings) resolve() (Settings, error) {
	if s.DataDir == "" {
		return s, errors.New("dataDir is not set: name the directory for the server's files")
	}
	s.MinSessionTimeoutMs = cmp.Or(s.MinSessionTimeoutMs, 2*s.TickMs)
	s.MaxSessionTimeoutMs = cmp.Or(s.MaxSessionTimeoutMs, 20*s.TickMs)
	for _, setting := range []struct {
		key          string
		value, least int
	}{
		{"tickTime", s.TickMs, 1},
		{"minSessionTimeout", s.MinSessionTimeoutMs, 1},
		{"maxSessionTimeout", s.MaxSessionTimeoutMs, s.MinSessionTimeoutMs},
		{"jute.maxbuffer", s.MaxFrameBytes, 1},
		{"nio.sessionlessCnxnTimeout", s.HandshakeTimeoutMs, 1},
		{"paddock.maxWatchesPerConnection", s.MaxWatchesPerConn, 1},
		{"preAllocSize", int(s.PreAllocKB), 0},
		{"snapCount", s.SnapCount, 2},
		{"commitLogCount", s.CommitLogCount, 1},
		{"autopurge.snapRetainCount", s.RetainSnapshots, 3},
		{"znode.container.checkIntervalMs", s.ReapIntervalMs, 1},
		{"znode.container.maxPerMinute", s.MaxReapsPerMinute, 1},
	} {
		if setting.value < setting.least || setting.value > math.MaxInt32 {
			return s, fmt.Errorf("%s is %d: make it from %d to %d", setting.key, setting.value, setting.least, math.MaxInt32)
		}
	}
	if !snapshot.Compression(s.SnapshotCompression).Valid() {
		return s, fmt.Errorf("snapshot.compression.method is %q: make it gz, snappy or empty", s.SnapshotCompression)
	}
	return s, nil
}

func (s *Settings) policy() (policy acl.Policy, err error) {
	policy = acl.Policy{SkipChecks: s.SkipACL, SuperDigest: s.SuperDigest, Providers: s.Security.Providers}
	if s.DigestAuth {
		policy.DigestHash, err = acl.DigestHash(s.DigestAlgorithm)
	}
	return policy, cmp.Or(err, s.Security.check(&policy))
}

// maxPayloadBytes is the largest transaction that ZooKeeper reads with the same jute.maxbuffer, once it is marked.
func (s *Settings) maxPayloadBytes() int {
	return min(s.MaxFrameBytes+max(s.MaxFrameBytes, 1024), math.MaxInt32) - txn.MarkSize
}

func (s *Settings) storeOptions(fs afero.Fs) store.Options {
	return store.Options{
		Dir:                store.NewDir(fs, s.DataDir, s.DataLogDir),
		Restore:            store.RestoreOptions{TrustEmptySnapshot: s.TrustEmptySnapshot, SkipDigests: !s.WriteDigests},
		CreateDirs:         s.CreateDirs,
		RequireData:        !s.CreateDatabase,
		ForceSync:          s.ForceSync,
		PreAllocBytes:      s.PreAllocKB << 10,
		SnapCount:          s.SnapCount,
		SnapBytes:          s.SnapSizeLimitKB << 10,
		LogBytes:           s.LogSizeLimitKB << 10,
		Format:             s.SnapshotFormat(),
		RetainSnapshots:    s.RetainSnapshots,
		PurgeAfterSnapshot: s.PurgeAfterSnapshot,
	}
}

// SnapshotFormat returns how these settings have snapshots written.
func (s *Settings) SnapshotFormat() snapshot.Format {
	return snapshot.Format{Compression: snapshot.Compression(s.SnapshotCompression), WithDigest: s.WriteDigests, WithZxid: s.WriteSnapshotZxid}
}
