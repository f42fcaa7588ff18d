// Package config turns a zoo.cfg and the command's flags into a server's settings.
//
// A file means what it means to ZooKeeper. A value that ZooKeeper passes over causes a warning,
// and a misspelt key that would cost data or security an error. Messages name the
// key and its line; the only values they quote are directories.
package config

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/hosts/internal/kerberos"
	"github.com/paddock-zk/paddock/hosts/internal/observing"
	"github.com/paddock-zk/paddock/hosts/replica"
	"github.com/paddock-zk/paddock/hosts/server"
)

// Options are the command's arguments. All are optional.
type Options struct {
	File       string   // a zoo.cfg
	Listen     string   // host:port; overrides the file
	DataDir    string   // overrides the file
	Observe    []string // the quorum ports of a ZooKeeper ensemble, as host:port
	Properties []string // each -D key=value
}

// Config is what a server needs in order to start.
type Config struct {
	Listen     string      // host:port, where an empty host means every interface; empty if there is only the secure port
	TLS        *server.TLS // nil without secureClientPort
	Engine     core.Settings
	Ensemble   *replica.Ensemble   // nil for a standalone server or an observer of ZooKeeper
	Observed   *observing.Ensemble // nil unless the server is only an observer of ZooKeeper
	Unswapped  observing.Ensemble  // the other members of Ensemble, for as long as they run ZooKeeper
	Kerberos   *kerberos.Acceptor  // nil unless the JAAS file asks for it
	Monitoring Monitoring
	Warnings   []string // single lines, safe to print
	// Differences are the ways in which the server will not act as ZooKeeper does on the same input.
	Differences []string
}

// Load reads the options, and the files that they name. It writes nothing.
// The error lists the problems found, one to a line. The Config then holds
// what could be read, which is good only for finding more of them.
func Load(fs afero.Fs, o Options) (Config, error) {
	fromFile, err := readFile(fs, o.File)
	if err != nil {
		return Config{}, err
	}
	fromFlags, err := readProperties(o.Properties)
	if err != nil {
		return Config{}, err
	}

	l := &loader{fs: fs, options: o, given: map[string][]entry{}}
	l.Engine = defaults(o)
	l.keys = keysOf(&l.Engine)
	l.applyAll(append(fromFlags, fromFile...))
	l.chooseDirectories()
	l.chooseAddress(l.chooseRole())
	l.chooseTLS()
	l.chooseAuthentication()
	l.chooseMonitoring()
	l.allowIsro()
	l.listDifferences()
	if l.Engine.DataDir != "" {
		l.problems = append(l.problems, l.Engine.Check())
	}
	return l.Config, errors.Join(l.problems...)
}

func defaults(o Options) core.Settings {
	s := core.DefaultSettings()
	// A file may go back to ZooKeeper, which deletes TTL nodes unless the file allows them.
	s.AllowTTL = o.File == ""
	if o.File == "" {
		s.DataDir = "./paddock-data"
		s.ClientPort = 2181
		s.TickMs = 2000
		s.PurgeAfterSnapshot = true
		s.SnapSizeLimitKB = 256 << 10
	}
	return s
}

// A loader builds one Config, and gathers all that is wrong with its input.
type loader struct {
	Config
	fs       afero.Fs
	options  Options
	keys     table
	given    map[string][]entry // by key; the last one counts
	misspelt []string           // the keys that were meant, which must not be reported again as missing
	problems []error

	asksForKerberos bool // even if Kerberos is nil because of a problem
}

func (l *loader) warn(e entry, format string, args ...any) {
	l.Warnings = append(l.Warnings, e.String()+" "+fmt.Sprintf(format, args...))
}

func (l *loader) refuse(e entry, format string, args ...any) {
	l.fail("%s %s", e, fmt.Sprintf(format, args...))
}

func (l *loader) fail(format string, args ...any) {
	l.problems = append(l.problems, fmt.Errorf(format, args...))
}

// lack reports that a key is missing.
func (l *loader) lack(name, format string, args ...any) {
	if !slices.Contains(l.misspelt, name) {
		l.fail(format, args...)
	}
}

// has reports whether a key is given, and is neither empty nor off.
func (l *loader) has(name string) bool {
	e, _ := l.effective(name)
	return !emptyOrAmong(e.value, off)
}

// effective returns the entry that decides a key's value.
func (l *loader) effective(name string) (entry, bool) {
	entries := l.given[name]
	if len(entries) == 0 {
		return entry{}, false
	}
	return entries[len(entries)-1], true
}

// applyAll takes the -D entries and then the file's, which is the order in
// which ZooKeeper lets one replace another.
func (l *loader) applyAll(entries []entry) {
	var names []string
	for _, e := range entries {
		if _, known := l.keys.find(e.key); !known {
			l.reportUnknown(e)
			continue
		}
		if len(l.given[e.key]) == 0 {
			names = append(names, e.key)
		}
		l.given[e.key] = append(l.given[e.key], e)
	}
	for _, name := range names {
		k, _ := l.keys.find(name)
		if k.traits&jvmOnly != 0 || name == "dataLogDir" && l.options.DataDir != "" {
			l.given[name] = flagsLast(l.given[name])
		}
		last, _ := l.effective(name)
		for _, e := range l.given[name] {
			if e.value != last.value {
				l.warn(e, "is overridden by another value, from %s", last.origin())
			}
		}
		l.apply(k, last)
	}
}

func flagsLast(entries []entry) []entry {
	flags := 0
	for flags < len(entries) && !entries[flags].inFile() {
		flags++
	}
	return append(entries[flags:], entries[:flags]...)
}

func (l *loader) apply(k key, e entry) {
	if k.set == nil {
		if e.afterBOM && slices.Contains(relaxingKeys, e.key) {
			l.refuseAfterBOM(e)
		}
		return
	}
	before := l.Engine
	warning, err := k.set(e.value)
	hint := ""
	if strings.ContainsFunc(e.value, func(r rune) bool { return r > unicode.MaxASCII }) {
		hint = " (the value has a character outside ASCII, perhaps an invisible one)"
	}
	switch {
	case err != nil:
		l.Engine = before // later steps compute with it
		l.refuse(e, "%v%s", err, hint)
	case e.afterBOM && k.traits&loosens != 0 && !reflect.DeepEqual(before, l.Engine):
		l.refuseAfterBOM(e)
	case warning != "":
		l.warn(e, "%s%s", warning, hint)
	}
}

// relaxingKeys can turn off a check or replace a password. They have no setter whose effect apply could see.
var relaxingKeys = strings.Fields(`
	ssl.clientAuth ssl.hostnameVerification ssl.crl ssl.quorum.hostnameVerification ssl.quorum.clientHostnameVerification ssl.quorum.crl
	metricsProvider.ssl.need.client.auth SASLAuthenticationProvider.superPassword`)

func (l *loader) refuseAfterBOM(e entry) {
	l.refuse(e, "follows a byte order mark, which hides it from ZooKeeper, and it can make "+
		"this server less safe: remove the line, or save the file without the mark")
}
