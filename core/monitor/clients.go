package monitor

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/paddock-zk/paddock/core/acl"
	"github.com/paddock-zk/paddock/core/wire"
)

var shortOpNames = map[wire.Op]string{
	0: "NA", wire.OpCreateSession: "SESS", wire.OpCloseSession: "CLOS", wire.OpPing: "PING", wire.OpSync: "SYNC",
	wire.OpCreate: "CREA", wire.OpCreate2: "CREA", wire.OpCreateContainer: "CREA", wire.OpCreateTTL: "CREA",
	wire.OpDelete: "DELE", wire.OpSetData: "SETD", wire.OpSetACL: "SETA", wire.OpMulti: "MULT", wire.OpReconfig: "RECO",
	wire.OpExists: "EXIS", wire.OpGetData: "GETD", wire.OpGetACL: "GETA", wire.OpMultiRead: "MLTR",
	wire.OpGetChildren: "GETC", wire.OpGetChildren2: "GETC", wire.OpGetAllChildrenNumber: "GETACN",
	wire.OpGetEphemerals: "GETE", wire.OpWhoAmI: "HOMI", wire.OpSetWatches: "SETW", wire.OpSetWatches2: "STW2",
	wire.OpAddWatch: "ADDW", wire.OpCheckWatches: "CHKW", wire.OpRemoveWatches: "REMW",
}

// OpName returns ZooKeeper's short name for the last operation.
func (l LastReply) OpName() string { return shortOpNames[l.Op] }

// InterestOps is 1 while a session's requests are being read, as in Java's selection keys.
func (c *Connection) InterestOps() int {
	if c.Reading && c.SessionID != 0 {
		return 1
	}
	return 0
}

func socketAddress(peer netip.AddrPort) string {
	if peer.Addr().Is6() {
		return fmt.Sprintf("/[%s]:%d", acl.FormatAddress(peer.Addr()), peer.Port())
	}
	return "/" + peer.String()
}

func sessionName(id int64) string { return fmt.Sprintf("%#x", uint64(id)) }

// connectionBrief leaves its parenthesis open.
func connectionBrief(c *Connection) string {
	return fmt.Sprintf(" %s[%d](queued=%d,recved=%d,sent=%d", socketAddress(c.Peer), c.InterestOps(), c.Queued, c.Traffic.Received, c.Traffic.Sent)
}

func printConnections(p *printer, r *Report) {
	for i := range r.Connections {
		c := &r.Connections[i]
		text, latency := connectionBrief(c), c.Traffic.LatencyMs
		if c.SessionID != 0 {
			text += fmt.Sprintf(",sid=%s,lop=%s,est=%d,to=%d", sessionName(c.SessionID), c.Last.OpName(), c.OpenedWallMs, c.TimeoutMs)
			if c.Last.Cxid >= 0 {
				text += fmt.Sprintf(",lcxid=%#x", c.Last.Cxid)
			}
			text += fmt.Sprintf(",lzxid=%#x,lresp=%d,llat=%d,minlat=%d,avglat=%d,maxlat=%d",
				uint64(c.Last.Zxid), c.Last.WallMs, latency.Last, latency.Min, int64(latency.Mean()), latency.Max)
		}
		p.line("%s)", text)
	}
	p.line("")
}

func printDump(p *printer, r *Report) {
	sessions, connections, owners := map[int64][]string{}, map[int64][]string{}, 0
	for _, s := range r.Sessions {
		sessions[s.ExpiresWallMs] = append(sessions[s.ExpiresWallMs], sessionName(s.ID))
		owners += min(len(s.Ephemerals), 1)
	}
	for _, c := range r.Connections {
		connections[c.ExpiresWallMs] = append(connections[c.ExpiresWallMs],
			fmt.Sprintf("ip: %s sessionId: %s", socketAddress(c.Peer), sessionName(c.SessionID)))
	}
	p.line("SessionTracker dump:\nSession Sets (%d)/(%d):", len(sessions), len(r.Sessions))
	printExpiries(p, sessions)
	p.line("ephemeral nodes dump:\nSessions with Ephemerals (%d):", owners)
	for _, s := range r.Sessions {
		p.group(sessionName(s.ID)+":", s.Ephemerals)
	}
	p.line("Connections dump:\nConnections Sets (%d)/(%d):", len(connections), len(r.Connections))
	printExpiries(p, connections)
}

func printExpiries(p *printer, byWallMs map[int64][]string) {
	for _, at := range slices.Sorted(maps.Keys(byWallMs)) {
		date := time.UnixMilli(at).UTC().Format("Mon Jan 02 15:04:05 MST 2006")
		p.group(fmt.Sprintf("%d expire at %s:", len(byWallMs[at]), date), byWallMs[at])
	}
}

// group prints a heading and its items, indented, unless there are none.
func (p *printer) group(heading string, items []string) {
	if len(items) > 0 {
		p.line("%s", Printable(heading))
	}
	for _, item := range items {
		p.line("\t%s", Printable(item))
	}
}

func watchersByPath(r *Report) map[string][]string {
	byPath := map[string][]string{}
	for _, c := range r.Connections {
		for _, path := range c.DataWatches {
			byPath[path] = append(byPath[path], sessionName(c.SessionID))
		}
	}
	return byPath
}

func printWatchSummary(p *printer, r *Report) {
	watchers, total := 0, 0
	for _, c := range r.Connections {
		watchers, total = watchers+min(len(c.DataWatches), 1), total+len(c.DataWatches)
	}
	p.line("%d connections watching %d paths\nTotal watches:%d", watchers, len(watchersByPath(r)), total)
}

func printWatchesBySession(p *printer, r *Report) {
	for _, c := range r.Connections {
		p.group(sessionName(c.SessionID), c.DataWatches)
	}
	p.line("")
}

func printWatchesByPath(p *printer, r *Report) {
	byPath := watchersByPath(r)
	for _, path := range slices.Sorted(maps.Keys(byPath)) {
		p.group(path, byPath[path])
	}
	p.line("")
}
