package kerberos

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jcmturner/gokrb5/v8/config"
	"github.com/pkg/errors"
	"github.com/spf13/afero"
)

// SystemConfig is where krb5.conf is, unless something names another.
const SystemConfig = "/etc/krb5.conf"

const (
	defaultClockSkew = 5 * time.Minute
	maxConfigFiles   = 256 // which also ends a loop of includes
	maxFileBytes     = 16 << 20
)

// A Config is a krb5.conf with all that it includes. The zero value is an empty one.
//
// gokrb5's own reader follows no include, and fails on lines that distributions ship, such as dns_canonicalize_hostname = fallback.
type Config struct {
	relations []relation
	files     int
}

// A relation is one key = value, with the section and the braces that it is in.
type relation struct{ section, group, key, value string }

var includedName = regexp.MustCompile(`^([\w-]+|[^.].*\.conf)$`)

// Read adds a file. Of two values for one key, the first counts. Lines that it does not understand are passed over.
func (c *Config) Read(fs afero.Fs, path string) error {
	c.files++
	if c.files > maxConfigFiles {
		return errors.Errorf("more than %d files are included: look for one that includes itself", maxConfigFiles)
	}
	content, err := readFile(fs, path)
	if err != nil {
		return err
	}
	var section string
	var groups []string
	for line := range strings.Lines(strings.TrimPrefix(string(content), "\uFEFF")) {
		line = strings.TrimSpace(line)
		key, value, isRelation := strings.Cut(line, "=")
		key, value = strings.TrimSpace(key), strings.Trim(strings.TrimSpace(value), `"'`)
		words := strings.Fields(line)
		switch {
		case line == "" || line[0] == '#' || line[0] == ';':
		case len(words) > 1 && !isRelation && (words[0] == "include" || words[0] == "includedir"):
			if err := c.include(fs, words[0], strings.TrimSpace(line[len(words[0]):])); err != nil {
				return err
			}
		case line[0] == '[':
			section, _, _ = strings.Cut(line[1:], "]")
			groups = nil
		case line[0] == '}':
			groups = groups[:max(len(groups)-1, 0)]
		case isRelation && (value == "" || value[0] == '{') && section != "domain_realm":
			if value != "" || section == "realms" && len(groups) == 0 { // whose brace may be on the next line
				groups = append(groups, key)
			}
		case isRelation && len(groups) <= 1:
			c.relations = append(c.relations, relation{section, strings.Join(groups, ""), key, value})
		}
	}
	return nil
}

func (c *Config) include(fs afero.Fs, directive, path string) error {
	if directive == "include" {
		return c.Read(fs, path)
	}
	files, _ := afero.ReadDir(fs, path) // Java too passes over a directory that is not there
	for _, file := range files {
		if file.IsDir() || !includedName.MatchString(file.Name()) {
			continue
		}
		if err := c.Read(fs, filepath.Join(path, file.Name())); err != nil {
			return err
		}
	}
	return nil
}

func readFile(fs afero.Fs, path string) ([]byte, error) {
	file, err := fs.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // only read
	content, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if len(content) > maxFileBytes {
		return nil, fmt.Errorf("%q is over %d MiB", path, maxFileBytes>>20)
	}
	return content, err
}

// Default returns a value of the section libdefaults, or "".
func (c *Config) Default(key string) string {
	for _, r := range c.relations {
		if r.section == "libdefaults" && r.group == "" && r.key == key {
			return r.value
		}
	}
	return ""
}

// ClockSkew is how far a client's clock may be from the server's.
func (c *Config) ClockSkew() time.Duration {
	text := c.Default("clockskew")
	if _, err := strconv.Atoi(text); err == nil {
		text += "s"
	}
	if skew, err := time.ParseDuration(text); err == nil && skew > 0 {
		return skew
	}
	return defaultClockSkew
}

// forClient gives gokrb5 what it needs to find a KDC.
func (c *Config) forClient() *config.Config {
	result := config.New()
	defaults := &result.LibDefaults
	defaults.DefaultRealm, defaults.Clockskew = c.Default("default_realm"), c.ClockSkew()
	defaults.DNSLookupKDC = !slices.Contains([]string{"false", "no", "n", "off", "0"}, strings.ToLower(c.Default("dns_lookup_kdc")))
	defaults.DefaultTktEnctypeIDs, defaults.DefaultTGSEnctypeIDs = aesTypes, aesTypes
	if limit, err := strconv.Atoi(c.Default("udp_preference_limit")); err == nil {
		defaults.UDPPreferenceLimit = max(limit, 1)
	}
	kdcs := map[string][]string{}
	for _, r := range c.relations {
		if r.section == "domain_realm" {
			result.DomainRealm[r.key] = cmp.Or(result.DomainRealm[r.key], r.value)
		} else if r.section == "realms" && r.key == "kdc" {
			if _, _, err := net.SplitHostPort(r.value); err != nil {
				r.value += ":88"
			}
			kdcs[r.group] = append(kdcs[r.group], r.value)
		}
	}
	for realm, addresses := range kdcs {
		result.Realms = append(result.Realms, config.Realm{Realm: realm, KDC: addresses})
	}
	return result
}
