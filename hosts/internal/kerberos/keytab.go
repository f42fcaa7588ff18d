package kerberos

import (
	"bytes"
	"cmp"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/jcmturner/gokrb5/v8/types"
	"github.com/spf13/afero"
)

// A serviceKey is one version, in one encryption type, of a principal's key.
type serviceKey struct {
	types.EncryptionKey
	version uint32
}

// A keySource gives the keys that a keytab has now.
type keySource struct {
	fs              afero.Fs
	path, principal string

	content   []byte       // of the file that keys came from
	keys      []serviceKey // the newest first
	complaint string       // the last that was logged
}

// load leaves the keys as they were if it fails. It compares contents, since two writes can have the same time and size.
func (s *keySource) load() error {
	content, err := readFile(s.fs, s.path)
	if err != nil || s.keys != nil && bytes.Equal(content, s.content) {
		return err
	}
	table, err := parseKeytab(s.path, content)
	if err != nil {
		return err
	}
	keys, err := keysOf(table, s.path, s.principal)
	if err != nil {
		return err
	}
	s.content, s.keys = content, keys
	return nil
}

func (s *keySource) current(logger *slog.Logger) []serviceKey {
	if err := s.load(); err == nil {
		s.complaint = ""
	} else if err.Error() != s.complaint {
		s.complaint = err.Error()
		logger.Warn("cannot reload the keytab, so the keys that were read before stay in use", "error", err)
	}
	return s.keys
}

// parseKeytab passes on no error of the library, because those quote the file's bytes.
func parseKeytab(path string, content []byte) (*keytab.Keytab, error) {
	table := keytab.New()
	if catchPanic(func() error { return table.Unmarshal(content) }) != nil {
		return nil, fmt.Errorf("%q is not a keytab, or is cut short: check it with klist -k", path)
	}
	return table, nil
}

func keysOf(table *keytab.Keytab, path, principal string) ([]serviceKey, error) {
	var keys []serviceKey
	var others []string
	for _, entry := range table.Entries {
		if name := entry.Principal.String(); name != principal {
			others = append(others, name)
		} else if _, err := crypto.GetEtype(entry.Key.KeyType); err == nil {
			keys = append(keys, serviceKey{entry.Key, entry.KVNO})
		}
	}
	if keys == nil {
		slices.Sort(others)
		others = slices.Compact(others)
		return nil, fmt.Errorf("%q has no AES key for %q: add one with kadmin's ktadd, or correct the principal (the file's others: %.100q)",
			path, principal, others[:min(len(others), 5)])
	}
	slices.SortStableFunc(keys, func(a, b serviceKey) int { return cmp.Compare(b.version, a.version) })
	return keys, nil
}

// keyFor falls back on the newest key of the type, as Java does: keytabs from Active Directory often have wrong versions.
func keyFor(keys []serviceKey, data types.EncryptedData) (key serviceKey, found bool) {
	for _, candidate := range keys {
		if candidate.KeyType != data.EType {
			continue
		}
		if candidate.version == uint32(data.KVNO) {
			return candidate, true
		}
		if !found {
			key, found = candidate, true
		}
	}
	return key, found
}

// filePath removes the type from the name of a keytab or a ticket cache that is a file.
func filePath(name string) string {
	if kind, path, _ := strings.Cut(name, ":"); strings.EqualFold(kind, "FILE") || kind == "WRFILE" {
		return path
	}
	return name
}
