package script

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/paddock-zk/paddock/conformance/internal/proto"
	"github.com/paddock-zk/paddock/core/wire"
)

// describe gives one outcome for each reply or event, and for each item of a multi.
func (p *player) describe(replies []proto.Reply) (outcomes []outcome) {
	for _, r := range replies {
		switch {
		case r.IsEvent():
			outcomes = append(outcomes, outcome{words: []string{r.Event.String(), p.root.strip(r.Path)}})
		case r.Err != wire.OK:
			outcomes = append(outcomes, outcome{words: []string{r.Err.String()}})
		case len(r.Items) > 0:
			outcomes = append(outcomes, p.describe(r.Items)...)
		default:
			outcomes = append(outcomes, outcome{words: []string{ok}, facts: p.factsOf(r)})
		}
	}
	return outcomes
}

func (p *player) factsOf(r proto.Reply) map[string]string {
	facts := map[string]string{}
	if r.Path != "" {
		facts["path"] = p.root.strip(r.Path)
	}
	switch r.Op {
	case wire.OpGetData:
		facts["data"] = string(r.Data)
		if r.Data == nil {
			facts["data"] = null
		}
	case wire.OpGetACL:
		facts["acl"] = formatACL(r.ACL)
	case wire.OpGetAllChildrenNumber:
		facts["count"] = fmt.Sprint(r.Number)
	case wire.OpGetChildren, wire.OpGetChildren2, wire.OpGetEphemerals:
		names := slices.Sorted(slices.Values(r.Names))
		for i, name := range names {
			names[i] = p.root.strip(name)
		}
		facts["names"] = strings.Join(names, ",")
	}
	if s := r.Stat; s != nil {
		for key, value := range map[string]any{
			"czxid": s.Czxid, "mzxid": s.Mzxid, "pzxid": s.Pzxid, "ctime": sinceStart(s.Ctime), "mtime": sinceStart(s.Mtime),
			"version": s.Version, "cversion": s.Cversion, "aversion": s.Aversion,
			"size": s.DataLength, "children": s.NumChildren, "owner": p.nameOf(s.EphemeralOwner),
		} {
			facts[key] = fmt.Sprint(value)
		}
	}
	return facts
}

func sinceStart(wallMs int64) time.Duration { return milliseconds(wallMs - startWallMs) }

func milliseconds(ms int64) time.Duration { return time.Duration(ms) * time.Millisecond }

func (p *player) nameOf(session int64) string {
	if session == 0 {
		return "none"
	}
	for name, c := range p.clients {
		if c.session.SessionID == session {
			return name
		}
	}
	return fmt.Sprintf("%#x", session)
}

func formatACL(acl []wire.ACL) string {
	entries := make([]string, len(acl))
	for i, entry := range acl {
		entries[i] = entry.Scheme + ":" + entry.ID + ":"
		for bit, letter := range permLetters {
			if entry.Perms&(1<<bit) != 0 {
				entries[i] += string(letter)
			}
		}
	}
	return strings.Join(entries, ",")
}
