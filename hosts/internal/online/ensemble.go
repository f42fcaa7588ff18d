package online

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"sync"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"

	"github.com/paddock-zk/paddock/core/activity"
	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/core/zpath"
	"github.com/paddock-zk/paddock/hosts/internal/client"
	"github.com/paddock-zk/paddock/hosts/internal/show"
)

var (
	errNoSurvey = errors.New("it needs Paddock 0.2.0 or later")
	errNoCons   = errors.New("the server does not show its clients: add cons to its 4lw.commands.whitelist, or give the super user in --user")
)

// An Ensemble tells what the servers behind the connection flags are doing. It is safe for concurrent use.
type Ensemble struct {
	remote *remote

	mu sync.Mutex
	// checked is the last connection whose server was asked for its version.
	checked      *client.Session
	takesSurveys bool
	received     receivedCounts
}

// NewEnsemble gives a command the connection flags, and returns what they lead to.
func NewEnsemble(command *cobra.Command) *Ensemble {
	e := &Ensemble{remote: &remote{}}
	e.remote.register(command)
	return e
}

// Connect returns the session, after opening or resuming it if need be.
func (e *Ensemble) Connect(ctx context.Context) (*client.Session, error) {
	return e.remote.connect(ctx)
}

// Target returns what the flags name. Connect must have succeeded.
func (e *Ensemble) Target() (servers []string, chroot string) {
	return e.remote.loaded.Servers, e.remote.loaded.Chroot
}

// SessionID is that of the latest session. Connect must have succeeded.
func (e *Ensemble) SessionID() int64 { return e.remote.sessionID() }

// Close ends the session.
func (e *Ensemble) Close() { e.remote.close() }

// survey returns errNoSurvey for a server that would close the connection over one.
func (e *Ensemble) survey(ctx context.Context, question activity.Question) (*activity.Survey, error) {
	session, err := e.Connect(ctx)
	if err != nil {
		return nil, err
	}
	if err := e.checkVersion(ctx, session); err != nil {
		return nil, err
	}
	encoded, _ := json.Marshal(question) // plain data cannot fail
	reply, survey := session.Survey(ctx, encoded), &activity.Survey{}
	switch {
	case reply.Code == wire.NoAuth && question.Expire != 0:
		return nil, errors.New("only the super user may end a session: give it in --user, as set by the server's DigestAuthenticationProvider.superDigest")
	case reply.Code == wire.NoAuth:
		return nil, errNoCons
	case reply.Err != nil:
		return nil, reply.Err
	}
	return survey, errors.Wrap(json.Unmarshal(reply.Data, survey), "cannot read the server's answer: use the same release of paddock")
}

func (e *Ensemble) checkVersion(ctx context.Context, session *client.Session) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.checked != session {
		var m member
		answer, _, err := e.remote.loaded.Ask(ctx, session.Server(), "srvr")
		m.read(answer, err)
		if m.Version == "" {
			return fmt.Errorf("%s: %s", m.Role, m.Problem)
		}
		e.checked, e.takesSurveys = session, strings.Contains(m.Version, "-paddock-") && !strings.HasSuffix(m.Version, "-paddock-0.1.0")
	}
	if !e.takesSurveys {
		return errNoSurvey
	}
	return nil
}

// problems names the members whose part of a survey is missing.
func problems(survey *activity.Survey) (found []string) {
	for _, m := range survey.Members {
		if m.Problem != "" {
			found = append(found, fmt.Sprintf("member %d: %s", m.ID, m.Problem))
		}
	}
	return found
}

func memberName(id int64) string {
	if id == 0 {
		return "standalone"
	}
	return fmt.Sprint(id)
}

// Gaps says what a result lacks.
type Gaps struct {
	// Problems name the members that gave nothing.
	Problems []string `json:"problems,omitempty"`
	// Notes say what this kind of server cannot tell.
	Notes []string `json:"notes,omitempty"`
}

// report prints the notes, and returns the error for the problems.
func (g *Gaps) report(r *run) error {
	for _, note := range g.Notes {
		r.note("%s", note)
	}
	if len(g.Problems) == 0 {
		return nil
	}
	return findingError(monitor.Printable(strings.Join(g.Problems, "; ")))
}

// A Session is an open one, with its last connection. A nil figure is not known.
type Session struct {
	ID int64 `json:"session"`
	// Member and Address are empty if no member that answered has had its client.
	Member     string   `json:"member"`
	Address    string   `json:"address"`
	Connected  bool     `json:"connected"`
	User       string   `json:"user,omitempty"`
	Identities []string `json:"identities"`
	TimeoutMs  *int32   `json:"timeoutMs"`
	Ephemerals *int     `json:"ephemerals"`
	Watches    *int     `json:"watches"`
	// Path is the node that it holds, in the result of Owner.
	Path string `json:"path,omitempty"`
}

// Sessions is a list of them, by id.
type Sessions struct {
	Sessions []Session `json:"sessions"`
	Gaps
}

// AllSessions is the range of every id.
var AllSessions = activity.Range{From: math.MinInt64, To: math.MaxInt64}

// Sessions lists those in a range.
func (e *Ensemble) Sessions(ctx context.Context, ids activity.Range) (*Sessions, error) {
	list := &Sessions{Sessions: []Session{}}
	for {
		survey, err := e.survey(ctx, activity.Question{Sessions: &ids})
		if errors.Is(err, errNoSurvey) {
			return e.sessionsByWords(ctx, ids)
		} else if err != nil {
			return nil, err
		}
		clients := clientsOf(survey)
		for _, s := range survey.Sessions {
			c := clients[s.ID]
			session := Session{
				ID: s.ID, Member: c.member, Address: c.Address, Connected: c.Open, User: c.User, Identities: append([]string{}, c.Identities...),
				TimeoutMs: new(cmp.Or(c.TimeoutMs, s.TimeoutMs)), Ephemerals: &s.Ephemerals,
			}
			if c.member != "" {
				session.Watches = &c.Watches
			}
			list.Sessions, ids.From = append(list.Sessions, session), s.ID+1
		}
		if found := problems(survey); len(found) > len(list.Problems) {
			list.Problems = found
		}
		if !survey.More || len(survey.Sessions) == 0 {
			return list, nil
		}
	}
}

type memberClient struct {
	activity.Connection
	member string
}

func clientsOf(survey *activity.Survey) map[int64]memberClient {
	clients := map[int64]memberClient{}
	for _, m := range survey.Members {
		for _, c := range m.Clients {
			if !clients[c.Session].Open { // a member that lags may not know that the session has moved
				clients[c.Session] = memberClient{c, memberName(m.ID)}
			}
		}
	}
	return clients
}

// Expire ends a session, and returns once that is committed.
func (e *Ensemble) Expire(ctx context.Context, id int64) error {
	survey, err := e.survey(ctx, activity.Question{Sessions: &activity.Range{From: id, To: id}, Expire: id})
	if err != nil {
		return errors.Wrap(err, "cannot end the session")
	}
	if len(survey.Sessions) == 0 {
		return fmt.Errorf("there is no session %s: paddock sessions lists them", show.Session(id))
	}
	session, err := e.Connect(ctx)
	if err == nil {
		err = session.Do(ctx, wire.Request{Op: wire.OpSync}, zpath.Root).Err
	}
	if err != nil {
		return errors.Wrap(err, "the session may or may not have ended")
	}
	left, err := e.Sessions(ctx, activity.Range{From: id, To: id})
	if err == nil && len(left.Sessions) > 0 {
		err = errors.New("the session is still open, since no leader could end it just now: try again")
	}
	return err
}
