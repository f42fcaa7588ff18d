package config

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/paddock-zk/paddock/core/roster"
	"github.com/paddock-zk/paddock/hosts/replica"
)

const serverPrefix = "server."

// chooseEnsemble sets Ensemble if the server lines define one. It returns this server's own line, if it has one.
func (l *loader) chooseEnsemble() (own roster.Server) {
	standalone, e := true, new(replica.Ensemble)
	l.read("standaloneEnabled", strictBoolean(&standalone))
	before := len(l.problems)
	e.Roster = l.readRoster(&e.DynamicConfigFile)
	switch voters := len(e.Roster.Voters()); {
	case voters == 0 && len(l.problems) > before:
		return own
	case voters == 0 && !standalone:
		l.fail("standaloneEnabled is false, and there is no server line: add one for each member, or remove the key")
		return own
	case voters == 0:
		return own
	case voters == 1 && standalone && len(e.Roster.Servers) > 1:
		l.fail("there are observers, and a single participant runs standalone: add standaloneEnabled=false, or more participants")
		return own
	case voters == 1 && standalone:
		return e.Roster.Servers[0]
	}

	l.Ensemble, e.AllowLoneVoter = e, !standalone
	l.readTicks("initLimit", &e.InitLimit, 10)
	l.readTicks("syncLimit", &e.SyncLimit, 5)
	l.read("readonlymode.enabled", boolean(&e.ReadOnlyMode))
	l.read("quorumListenOnAllIPs", strictBoolean(&e.ListenOnAllIPs))
	l.choosePeerAuth(e)
	if err := e.Roster.CheckSessionIDs(); err != nil {
		l.fail("%v", err)
	}
	if l.Engine.DataDir != "" {
		own = l.findOwnLine(e.Roster)
	}
	e.ID = own.ID
	l.read("peerType", peerType(own))
	return own
}

// read applies a key that is not read by the table, and reports whether it was given.
func (l *loader) read(name string, set setter) bool {
	e, given := l.effective(name)
	if given {
		l.apply(key{set: set}, e)
	}
	return given
}

func (l *loader) readTicks(name string, field *int, usual int) {
	if !l.read(name, between(field, decimal, 1, maxInt/int64(l.Engine.TickMs))) {
		l.fail("an ensemble needs %s: add %s=%d", name, name, usual)
	}
}

func peerType(own roster.Server) setter {
	return func(value string) (string, error) {
		switch observer := strings.EqualFold(value, "observer"); {
		case !observer && !strings.EqualFold(value, "participant"):
			return "", errors.New("must be observer or participant, with no quotes or comment")
		case observer != own.Observer && own.Host != "":
			return fmt.Sprintf("disagrees with server.%d, which decides, as in ZooKeeper", own.ID), nil
		}
		return "", nil
	}
}

// readRoster returns the zero Roster if there is no server line.
func (l *loader) readRoster(dynamicFile *string) roster.Roster {
	var version int64
	dynamic, _ := l.effective("dynamicConfigFile")
	if dynamic.value != "" {
		for _, e := range l.serverLines() {
			l.refuse(e, "cannot be here, since there is a dynamicConfigFile: move it to that file")
		}
		*dynamicFile = pathCandidates(dynamic)[0]
		version = l.readDynamicFile(dynamic, *dynamicFile)
	}
	var servers []roster.Server
	for _, e := range l.serverLines() {
		s, err := roster.ParseServer(e.key + "=" + e.value)
		if err != nil {
			l.refuse(e, "must be of the form server.N=host:port:port[:observer][;[host:]clientPort], with no quotes or comment")
			continue
		}
		if len(s.Addresses()) > 1 && !l.has("multiAddress.enabled") {
			l.warn(e, "has several addresses, which would stop ZooKeeper: add multiAddress.enabled=true")
		}
		servers = append(servers, s)
	}
	if len(servers) == 0 || len(servers) < len(l.serverLines()) {
		return roster.Roster{}
	}
	members, err := roster.New(servers, version)
	if err != nil {
		l.fail("%v", err)
	}
	return members
}

func (l *loader) serverLines() (lines []entry) {
	for _, name := range slices.Sorted(maps.Keys(l.given)) {
		if k, _ := l.keys.find(name); k.name == serverPrefix+"*" {
			e, _ := l.effective(name)
			lines = append(lines, e)
		}
	}
	return lines
}

var versionComment = regexp.MustCompile(`(?m)^\x{FEFF}?` + replica.VersionComment + `(\w+)`)

// readDynamicFile takes in the file's server lines, and returns the highest version that it has.
func (l *loader) readDynamicFile(named entry, path string) (version int64) {
	content, ok := l.readNamedFile(named, path)
	if !ok {
		return 0
	}
	entries, err := parseFile(path, content)
	if err != nil {
		l.problems = append(l.problems, err)
		return 0
	}
	raise := func(hex string) bool {
		n, err := strconv.ParseUint(hex, 16, 63)
		if err == nil {
			version = max(version, int64(n))
		}
		return err == nil
	}
	raise(strings.TrimPrefix(filepath.Ext(path), "."))
	if match := versionComment.FindStringSubmatch(content); match != nil {
		raise(match[1])
	}
	var members []entry
	for _, e := range entries {
		switch k, _ := l.keys.find(e.key); {
		case k.name == serverPrefix+"*" || k.name == "group.*" || k.name == "weight.*":
			members = append(members, e)
		case e.key != "version":
			l.refuse(e, "cannot be in a dynamicConfigFile, which holds only server lines: move it to zoo.cfg")
		case raise(e.value):
			l.warn(e, "would stop ZooKeeper, which takes the version from the end of the file's name")
		default:
			l.refuse(e, "must be a number in hex, with no 0x, quotes or comment")
		}
	}
	l.applyAll(members)
	return version
}

func (l *loader) readMyID() (id roster.ID, ok bool) {
	path := filepath.Join(l.Engine.DataDir, "myid")
	content, err := readBounded(l.fs, path)
	if err != nil {
		l.fail("cannot read %q (%v): a member needs that file to hold the N of its own server.N line, as echo 1 > myid writes it", path, cause(err))
		return 0, false
	}
	first, rest, _ := strings.Cut(strings.TrimSpace(lineEndings.Replace(decodeText(content))), "\n")
	id, err = roster.ParseID(first)
	if err != nil {
		l.fail("%q must hold one number and nothing else: the N of this member's own server.N line", path)
		return 0, false
	}
	if slices.ContainsFunc(strings.Fields(rest), func(word string) bool { return word != strings.TrimSpace(first) }) {
		l.Warnings = append(l.Warnings, fmt.Sprintf("%q has lines that differ; the first counts, as in ZooKeeper, so the id is %d", path, id))
	}
	return id, true
}

func (l *loader) findOwnLine(members roster.Roster) (own roster.Server) {
	id, ok := l.readMyID()
	if !ok {
		return own
	}
	path := filepath.Join(l.Engine.DataDir, "myid")
	own, listed := members.Find(id)
	switch {
	case !listed:
		l.fail("%q holds %d, and there is no server.%d: add that line, or correct the file", path, id, id)
	case !id.FitsSessionID(l.Engine.AllowTTL):
		l.fail("%q holds %d, and with TTL nodes ZooKeeper allows only ids up to 254: give this member such a number, "+
			"there and in the server lines, or set extendedTypesEnabled=false", path, id)
	}
	return own
}

// decodeText reads a file as a shell or an editor may have saved it: PowerShell's > writes UTF-16.
func decodeText(content string) string {
	text, _, _ := transform.String(unicode.BOMOverride(transform.Nop), content) // it replaces what it cannot decode
	return text
}
