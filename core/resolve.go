package core

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/core/acl"
	"github.com/paddock-zk/paddock/core/prepare"
	"github.com/paddock-zk/paddock/core/snapshot"
	"github.com/paddock-zk/paddock/core/store"
	"github.com/paddock-zk/paddock/core/txn"
)

// A Setting is a field of Settings that one key gives.
type Setting struct {
	Key   string
	Value reflect.Value
	Tag   reflect.StructTag

	index       int
	least, most int64
	choices     []string
}

// parsedTags has each Setting without its Value. Parsing them for each engine would be much of a start on the JVM.
var parsedTags = parseTags()

func parseTags() (all []Setting) {
	for field := range reflect.TypeFor[Settings]().Fields() {
		if field.Type.Kind() == reflect.Struct {
			continue
		}
		s := Setting{Key: field.Tag.Get("json"), Tag: field.Tag, index: field.Index[0]}
		s.least, s.most = s.Number("min", math.MinInt64), s.Number("max", math.MaxInt32)
		if list, limited := s.Tag.Lookup("oneOf"); limited {
			s.choices = strings.Split(list, ",")
		}
		all = append(all, s)
	}
	return all
}

// All returns the settings, through which s can be read and changed.
func (s *Settings) All() []Setting {
	all, fields := slices.Clone(parsedTags), reflect.ValueOf(s).Elem()
	for i := range all {
		all[i].Value = fields.Field(all[i].index)
	}
	return all
}

// Bounds returns the least and the most that a number may be.
func (s Setting) Bounds() (least, most int64) { return s.least, s.most }

// Number returns the value of a numeric tag.
func (s Setting) Number(tag string, ifAbsent int64) int64 {
	number, err := strconv.ParseInt(s.Tag.Get(tag), 10, 64)
	if err != nil {
		return ifAbsent
	}
	return number
}

// Choices returns the values that a string may have, or nil if it may have any.
func (s Setting) Choices() []string { return slices.Clone(s.choices) }

func (s Setting) resolve() error {
	if s.Value.CanInt() {
		number := s.Value.Int()
		if least, most := s.Bounds(); number < least || number > most {
			return fmt.Errorf("%s is %d: make it from %d to %d", s.Key, number, max(least, 0), most)
		}
		s.Value.SetInt(max(number, 0))
	}
	if s.choices != nil && !slices.Contains(s.choices, s.Value.String()) {
		return fmt.Errorf("%s is %q: make it one of %q", s.Key, s.Value.String(), s.choices)
	}
	return nil
}

// Check returns the first fault that Open would find in the values of the settings.
func (s Settings) Check() error {
	_, err := s.resolve()
	return err
}

// resolve checks the settings, and fills in those that follow from others.
func (s Settings) resolve() (Settings, error) {
	if s.DataDir == "" {
		return s, errors.New("dataDir is not set: name the directory for the server's files")
	}
	for _, setting := range s.All() {
		if err := setting.resolve(); err != nil {
			return s, err
		}
	}
	s.MinSessionTimeoutMs = cmp.Or(s.MinSessionTimeoutMs, 2*s.TickMs)
	s.MaxSessionTimeoutMs = cmp.Or(s.MaxSessionTimeoutMs, 20*s.TickMs)
	if s.MinSessionTimeoutMs > s.MaxSessionTimeoutMs {
		return s, fmt.Errorf("minSessionTimeout (%d ms) is above maxSessionTimeout (%d ms): "+
			"set both, as they default to 2 and 20 times tickTime", s.MinSessionTimeoutMs, s.MaxSessionTimeoutMs)
	}
	return s, nil
}

func (s *Settings) policy(hostHasSASL bool) (policy acl.Policy, err error) {
	policy = acl.Policy{SkipChecks: s.SkipACL, SuperDigest: s.SuperDigest, Providers: s.Security.Providers}
	if s.DigestAuth {
		policy.DigestHash, err = acl.DigestHash(s.DigestAlgorithm)
	}
	return policy, cmp.Or(err, s.Security.check(&policy, hostHasSASL))
}

// maxPayloadBytes is the largest transaction that ZooKeeper reads with the same jute.maxbuffer, once it is marked.
func (s *Settings) maxPayloadBytes() int {
	return min(s.MaxFrameBytes+max(s.MaxFrameBytes, 1024), math.MaxInt32) - txn.MarkSize
}

func (s *Settings) rules(policy *acl.Policy) prepare.Rules {
	return prepare.Rules{
		Policy: policy, MaxPayloadBytes: s.maxPayloadBytes(),
		AllowTTL: s.AllowTTL, EnforceQuota: s.EnforceQuota, ReconfigEnabled: s.ReconfigEnabled,
		WriteDigests: s.WriteDigests, ListClosedEphemerals: s.ListClosedEphemerals,
		ReapIntervalMs: s.ReapIntervalMs, MaxReapsPerMinute: s.MaxReapsPerMinute, UnusedContainerMs: s.UnusedContainerMs,
	}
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
