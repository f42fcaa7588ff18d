// Package show writes ZooKeeper's values as text for a person. No result holds a raw control character.
package show

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/paddock-zk/paddock/core/inspect"
	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/wire"
)

// PermLetters names Perms, in the order in which zkCli prints them.
const PermLetters = "cdrwa"

// Perms are the permissions that PermLetters names.
var Perms = [...]wire.Perm{wire.PermCreate, wire.PermDelete, wire.PermRead, wire.PermWrite, wire.PermAdmin}

// Time is in UTC, and in a form that a MOMENT accepts.
func Time(ms int64) string { return time.UnixMilli(ms).UTC().Format("2006-01-02T15:04:05.000Z") }

// Session writes a session id.
func Session(id int64) string { return fmt.Sprintf("%#x", uint64(id)) }

// Count writes a number and its noun.
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// ACL writes entries as zkCli's setAcl takes them, but without password hashes.
func ACL(list []inspect.ACL) string {
	entries := make([]string, len(list))
	for i, entry := range list {
		if user, _, hasHash := strings.Cut(entry.ID, ":"); hasHash && entry.Scheme == "digest" {
			entry.ID = user + ":x"
		}
		entries[i] = entry.Scheme + ":" + entry.ID + ":"
		for j, perm := range Perms {
			if entry.Perms&perm != 0 {
				entries[i] += PermLetters[j : j+1]
			}
		}
	}
	return monitor.Printable(strings.Join(entries, ","))
}
