// Package roster is the list of an ensemble's members, in the text form that
// zoo.cfg, reconfig and /zookeeper/config share.
package roster

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// A Roster is one version of the membership. Treat it as a value: Servers is never changed in place.
type Roster struct {
	Servers []Server // by ID
	// Version is the zxid of the reconfig that made it, or 0.
	Version int64
}

// New checks and orders a list of servers.
func New(servers []Server, version int64) (Roster, error) {
	r := Roster{slices.SortedFunc(slices.Values(servers), func(a, b Server) int { return cmp.Compare(a.ID, b.ID) }), version}
	byAddress := map[string]ID{}
	for i, s := range r.Servers {
		if i > 0 && s.ID == r.Servers[i-1].ID {
			return Roster{}, fmt.Errorf("server.%d is listed twice: keep one line", s.ID)
		}
		for _, a := range s.Addresses() {
			if other, taken := byAddress[a.PeerAddr()]; taken && other != s.ID {
				return Roster{}, fmt.Errorf("server.%d and server.%d both have the address %s: give each its own", other, s.ID, a.PeerAddr())
			}
			byAddress[a.PeerAddr()] = s.ID
		}
	}
	if len(r.Voters()) == 0 {
		return Roster{}, errors.New("no server is a participant: an ensemble needs at least one that is not an observer")
	}
	return r, nil
}

// CheckSessionIDs refuses two servers that could issue the same session id, which holds only the low byte of theirs.
// The others are those that serve beside r's for a time. New does not check this, since a stored roster must always open.
func (r Roster) CheckSessionIDs(others ...Server) error {
	byByte := map[uint8]ID{}
	for i, s := range slices.Concat(r.Servers, others) {
		other, taken := byByte[uint8(s.ID)]
		if taken && other != s.ID && (i < len(r.Servers) || !slices.ContainsFunc(others, func(o Server) bool { return o.ID == other })) {
			return fmt.Errorf("server.%d and server.%d could issue the same session id, since their numbers differ by a multiple of 256: "+
				"give one of them another number", other, s.ID)
		}
		if i < len(r.Servers) {
			byByte[uint8(s.ID)] = s.ID
		}
	}
	return nil
}

// Parse reads server lines and an optional version line, separated by newlines or commas.
func Parse(text string) (Roster, error) {
	var (
		servers []Server
		version uint64
	)
	for _, line := range items(text) {
		var err error
		if hex, isVersion := strings.CutPrefix(line, "version="); isVersion {
			version, err = strconv.ParseUint(hex, 16, 63)
		} else {
			servers = append(servers, Server{})
			servers[len(servers)-1], err = ParseServer(line)
		}
		if err != nil {
			return Roster{}, err
		}
	}
	return New(servers, int64(version))
}

func items(text string) (list []string) {
	for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == ',' }) {
		item = strings.TrimSpace(item)
		if item != "" {
			list = append(list, item)
		}
	}
	return list
}

// Amend applies an incremental reconfig: comma-separated server lines that join or change, and ids that leave.
func (r Roster) Amend(joining, leaving string) (Roster, error) {
	byID := map[ID]Server{}
	for _, s := range r.Servers {
		byID[s.ID] = s
	}
	for _, text := range items(leaving) {
		id, err := ParseID(text)
		if err != nil {
			return Roster{}, err
		}
		delete(byID, id)
	}
	for _, line := range items(joining) {
		s, err := ParseServer(line)
		if err != nil {
			return Roster{}, err
		}
		if s.ClientAddr == "" {
			return Roster{}, fmt.Errorf("%q has no client port: add one after a semicolon", line)
		}
		byID[s.ID] = s
	}
	return New(slices.Collect(maps.Values(byID)), r.Version)
}

// Find returns the server with that id.
func (r Roster) Find(id ID) (Server, bool) {
	i, found := slices.BinarySearchFunc(r.Servers, id, func(s Server, id ID) int { return cmp.Compare(s.ID, id) })
	if !found {
		return Server{}, false
	}
	return r.Servers[i], true
}

// Votes reports whether id is a participant.
func (r Roster) Votes(id ID) bool {
	s, found := r.Find(id)
	return found && !s.Observer
}

// Voters returns the participants' ids.
func (r Roster) Voters() (ids []ID) {
	for _, s := range r.Servers {
		if !s.Observer {
			ids = append(ids, s.ID)
		}
	}
	return ids
}

// Quorum returns how many participants make a majority.
func (r Roster) Quorum() int { return len(r.Voters())/2 + 1 }

// CountVoters returns the number of participants for which test is true.
func (r Roster) CountVoters(test func(ID) bool) int {
	return len(slices.DeleteFunc(r.Voters(), func(id ID) bool { return !test(id) }))
}

// String returns the text of /zookeeper/config.
func (r Roster) String() string {
	var text strings.Builder
	for _, s := range r.Servers {
		text.WriteString(s.String() + "\n")
	}
	return text.String() + "version=" + strconv.FormatInt(r.Version, 16)
}

// MarshalText gives String, or nothing for the zero Roster.
func (r Roster) MarshalText() ([]byte, error) {
	if len(r.Servers) == 0 {
		return nil, nil
	}
	return []byte(r.String()), nil
}

// UnmarshalText reads what MarshalText gives.
func (r *Roster) UnmarshalText(text []byte) (err error) {
	*r = (Roster{})
	if len(text) > 0 {
		*r, err = Parse(string(text))
	}
	return err
}
