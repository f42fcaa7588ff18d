package online

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/pkg/errors"

	"github.com/paddock-zk/paddock/core/activity"
)

// Rates are by the second. ZooKeeper gives only Requests.
type Rates struct {
	Requests float64 `json:"requests"`
	*activity.Counts
}

func ratesOf(counts activity.Counts) Rates { return Rates{counts.Reads + counts.Writes, &counts} }

// sortKeys are the columns that a Top can be sorted by.
var sortKeys = []string{"requests", "reads", "writes", "bytes", "events"}

func (r *Rates) of(key string) float64 {
	if r.Counts == nil {
		return r.Requests
	}
	return [...]float64{r.Requests, r.Reads, r.Writes, r.Bytes, r.WatchEvents}[max(slices.Index(sortKeys, key), 0)]
}

// A Top is what an ensemble is doing now.
type Top struct {
	Members  []MemberLoad  `json:"members"`
	Sessions []SessionLoad `json:"sessions"`
	Paths    []PathLoad    `json:"paths"`
	Gaps
}

// MemberLoad is one member's row.
type MemberLoad struct {
	Member      string `json:"member"`
	Role        string `json:"role"`
	Zxid        int64  `json:"zxid"`
	Lag         *int64 `json:"lag"` // nil without a leader of the same epoch
	Connections int64  `json:"connections"`
	*Rates             // nil if it did not tell
}

// SessionLoad is one connection's row.
type SessionLoad struct {
	activity.Client
	Member string `json:"member"`
	Rates
}

// PathLoad is one path's row, for all the members together.
type PathLoad struct {
	Path string `json:"path"`
	Rates
}

// Top returns the busiest sessions and paths by one of the sortKeys, up to limit of each.
func (e *Ensemble) Top(ctx context.Context, key string, limit int) (*Top, error) {
	survey, err := e.survey(ctx, activity.Question{Load: true})
	var top *Top
	if errors.Is(err, errNoSurvey) {
		top, err = e.topByWords(ctx)
	} else if err == nil {
		top = topOf(survey)
	}
	if err != nil {
		return nil, err
	}
	top.Sessions = busiest(top.Sessions, limit, func(s SessionLoad) float64 { return s.of(key) })
	top.Paths = busiest(top.Paths, limit, func(p PathLoad) float64 { return p.of(key) })
	return top, nil
}

func busiest[T any](rows []T, limit int, rate func(T) float64) []T {
	rows = slices.DeleteFunc(rows, func(row T) bool { return rate(row) == 0 })
	slices.SortStableFunc(rows, func(a, b T) int { return cmp.Compare(rate(b), rate(a)) })
	return append([]T{}, rows[:min(limit, len(rows))]...)
}

func topOf(survey *activity.Survey) *Top {
	top, paths := &Top{Gaps: Gaps{Problems: problems(survey)}}, map[string]activity.Counts{}
	members := make([]*member, len(survey.Members))
	for i, m := range survey.Members {
		members[i] = &member{Role: m.Role, Zxid: m.Zxid}
	}
	measureLag(members)
	for i, m := range survey.Members {
		row := MemberLoad{Member: memberName(m.ID), Role: m.Role, Zxid: m.Zxid, Lag: members[i].Lag, Connections: int64(m.Connections)}
		if m.Load != nil {
			row.Rates = new(ratesOf(m.Load.Total))
			for _, s := range m.Load.Sessions {
				top.Sessions = append(top.Sessions, SessionLoad{s.Client, row.Member, ratesOf(s.Counts)})
			}
			for _, p := range m.Load.Paths {
				p.Add(paths[p.Path])
				paths[p.Path] = p.Counts
			}
		}
		top.Members = append(top.Members, row)
	}
	for _, path := range slices.Sorted(maps.Keys(paths)) {
		top.Paths = append(top.Paths, PathLoad{path, ratesOf(paths[path])})
	}
	return top
}
