// Package roster names the members of an ensemble, for replica.Start. It is the
// stable part of the core's package of that name.
package roster

import "github.com/paddock-zk/paddock/core/roster"

type (
	// ID is the N of server.N, and the number in a member's myid file.
	ID = roster.ID
	// A Server is one server.N line.
	Server = roster.Server
	// A Roster is one version of the membership.
	Roster = roster.Roster
)

// New checks and orders a list of servers.
func New(servers []Server, version int64) (Roster, error) { return roster.New(servers, version) }

// Parse reads server.N lines and an optional version line, separated by newlines or commas.
func Parse(text string) (Roster, error) { return roster.Parse(text) }
