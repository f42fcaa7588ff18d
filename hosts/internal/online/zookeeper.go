package online

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/pkg/errors"

	"github.com/paddock-zk/paddock/core/activity"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/core/zpath"
	"github.com/paddock-zk/paddock/hosts/internal/client"
)

// ZooKeeper takes no survey, so each of its members is asked for srvr and cons.

const (
	// firstRateWait is the time between the two readings that the first rates need.
	firstRateWait = time.Second
	// staleReading is the age from which a reading says little of the present.
	staleReading = time.Minute
	wordRefusal  = "is not executed because it is not in the whitelist"
)

var consLine = regexp.MustCompile(`(?m)^ /(\S+)\[\d+\]\(queued=\d+,recved=(\d+),sent=\d+,sid=0x([0-9a-f]+),.*?,to=(\d+)`)

// A consRow is a connection that has a session.
type consRow struct {
	activity.Client
	member    string
	received  int64
	timeoutMs int32
}

func parseCons(answer, member string) (rows []consRow) {
	for _, match := range consLine.FindAllStringSubmatch(answer, -1) {
		received, _ := strconv.ParseInt(match[2], 10, 64) // the pattern leaves only overflow, which gives the largest value
		id, _ := strconv.ParseUint(match[3], 16, 64)
		timeoutMs, _ := strconv.ParseInt(match[4], 10, 32)
		rows = append(rows, consRow{activity.Client{Session: int64(id), Address: match[1]}, member, received, int32(timeoutMs)})
	}
	return rows
}

// parseDump counts the ephemeral nodes of each session that dump names. It returns nil for any other answer.
func parseDump(answer string) map[int64]int {
	sessions, rest, found := strings.Cut(answer, "ephemeral nodes dump:")
	if !found {
		return nil
	}
	ephemerals, _, _ := strings.Cut(rest, "\nConnections dump:")
	counts, owner := map[int64]int{}, int64(0)
	for line := range strings.Lines(sessions + ephemerals) {
		if id, err := strconv.ParseUint(strings.Trim(line, "\t:\r\n"), 0, 64); err == nil {
			owner = int64(id)
			counts[owner] += 0
		} else if strings.HasPrefix(line, "\t/") {
			counts[owner]++
		}
	}
	return counts
}

type wordAnswers struct {
	members []*member
	rows    []consRow
	Gaps
}

func (e *Ensemble) askSrvr(ctx context.Context) (*wordAnswers, error) {
	session, err := e.Connect(ctx)
	if err != nil {
		return nil, err
	}
	options, config := *e.remote.loaded, client.Reply{Err: errors.New("a chroot hides " + zpath.Config)}
	if options.Chroot == "" {
		config = session.Do(ctx, wire.Request{Op: wire.OpGetData}, zpath.Config)
	}
	members, note := askMembers(ctx, options, config.Data, config.Err)
	a := &wordAnswers{members: members}
	if note != "" {
		a.Notes = append(a.Notes, note)
	}
	return a, nil
}

func (e *Ensemble) askCons(ctx context.Context) (*wordAnswers, error) {
	a, err := e.askSrvr(ctx)
	if err != nil {
		return nil, err
	}
	options, members, answers := e.remote.loaded, a.members, make([]string, len(a.members))
	var asking sync.WaitGroup
	for i, m := range members {
		if m.Problem != "" {
			continue
		}
		asking.Go(func() {
			answer, _, err := options.Ask(ctx, m.Server, "cons")
			answers[i] = answer
			if err != nil {
				m.Problem = err.Error()
			} else if strings.Contains(answer, wordRefusal) {
				m.Problem = "it does not show its clients: add cons to its 4lw.commands.whitelist"
			}
		})
	}
	asking.Wait()
	for i, m := range members {
		a.rows = append(a.rows, parseCons(answers[i], m.Server)...)
		if m.Problem != "" {
			a.Problems = append(a.Problems, m.Server+": "+m.Problem)
		}
	}
	if len(a.Problems) == len(members) {
		return nil, errors.New(strings.Join(a.Problems, "; "))
	}
	return a, nil
}

func (e *Ensemble) sessionsByWords(ctx context.Context, ids activity.Range) (*Sessions, error) {
	a, err := e.askCons(ctx)
	if err != nil {
		return nil, err
	}
	// Only a leader lists the sessions that have neither a connection nor a node.
	asked := slices.IndexFunc(a.members, func(m *member) bool { return m.Problem == "" && m.Role == "leader" })
	if asked < 0 {
		asked = slices.IndexFunc(a.members, func(m *member) bool { return m.Problem == "" })
	}
	dump, _, _ := e.remote.loaded.Ask(ctx, a.members[asked].Server, "dump") // the note below covers a failure
	ephemerals, byID := parseDump(dump), map[int64]Session{}
	for id := range ephemerals {
		byID[id] = Session{ID: id}
	}
	for _, row := range a.rows {
		byID[row.Session] = Session{ID: row.Session, Member: row.member, Address: row.Address, Connected: true, TimeoutMs: &row.timeoutMs}
	}
	list := &Sessions{Sessions: []Session{}, Gaps: a.Gaps}
	for _, id := range slices.Sorted(maps.Keys(byID)) {
		s := byID[id]
		if ephemerals != nil {
			s.Ephemerals = new(ephemerals[id])
		}
		if ids.From <= id && id <= ids.To {
			list.Sessions = append(list.Sessions, s)
		}
	}
	list.Notes = append(list.Notes, "this server does not tell identities or watches")
	if ephemerals == nil {
		list.Notes = append(list.Notes, "for ephemeral nodes, and sessions with no connection, add dump to 4lw.commands.whitelist")
	}
	return list, nil
}

// receivedCounts is the last reading of how many requests each connection has sent.
type receivedCounts struct {
	at       time.Time
	byClient map[activity.Client]int64
}

func (e *Ensemble) topByWords(ctx context.Context) (*Top, error) {
	a, err := e.askCons(ctx)
	if err != nil {
		return nil, err
	}
	now := receivedCounts{time.Now(), map[activity.Client]int64{}}
	for _, row := range a.rows {
		now.byClient[row.Client] = row.received
	}
	e.mu.Lock()
	before := e.received
	e.received = now
	e.mu.Unlock()
	if now.at.Sub(before.at) > staleReading {
		select {
		case <-time.After(firstRateWait):
			return e.topByWords(ctx)
		case <-ctx.Done():
			return nil, errors.New("interrupted")
		}
	}
	top, totals := &Top{Gaps: a.Gaps}, map[string]float64{}
	for _, row := range a.rows {
		rate := float64(max(row.received-before.byClient[row.Client], 0)) / max(now.at.Sub(before.at), time.Millisecond).Seconds()
		totals[row.member] += rate
		top.Sessions = append(top.Sessions, SessionLoad{row.Client, row.member, Rates{Requests: rate}})
	}
	slices.SortFunc(top.Sessions, func(a, b SessionLoad) int { return cmp.Compare(a.Session, b.Session) })
	for _, m := range a.members {
		row := m.load()
		if m.Problem == "" {
			row.Rates = &Rates{Requests: totals[m.Server]}
		}
		top.Members = append(top.Members, row)
	}
	top.Notes = append(top.Notes, fmt.Sprintf("this server tells only each connection's requests, pings included: for the rest %v", errNoSurvey))
	return top, nil
}

func (m *member) load() MemberLoad {
	return MemberLoad{Member: m.Server, Role: m.Role, Zxid: m.Zxid, Lag: m.Lag, Connections: m.Connections}
}

// Members returns the part of Top that every server shows to anyone.
func (e *Ensemble) Members(ctx context.Context) (*Top, error) {
	a, err := e.askSrvr(ctx)
	if err != nil {
		return nil, err
	}
	top := &Top{Gaps: a.Gaps}
	for _, m := range a.members {
		top.Members = append(top.Members, m.load())
	}
	return top, nil
}
