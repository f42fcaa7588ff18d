package core

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/paddock-zk/paddock/core/activity"
	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/wire"
)

const (
	// surveyWaitMs is how long a client waits for a silent member.
	surveyWaitMs = 2000
	// maxSurveys is how many may be collecting answers. Later ones wait.
	maxSurveys = 8
)

// A survey is a client's question, while the other members answer it. Its connection takes no request meanwhile.
type survey struct {
	activity.Survey
	conn    *conn
	request request
	serial  int64
	awaited []int64
}

// A memberQuestion is what each member is asked.
type memberQuestion struct {
	Serial   int64           `json:"serial"`
	Super    bool            `json:"super"`
	Load     bool            `json:"load"`
	Sessions *activity.Range `json:"sessions"`
	// Authors are further sessions to describe, which may have ended.
	Authors []int64 `json:"authors"`
	Expire  int64   `json:"expire"`
}

type memberAnswer struct {
	Serial int64           `json:"serial"`
	Member activity.Member `json:"member"`
}

func (e *Engine) showsClients(toSuper bool) bool {
	return toSuper || monitor.Allows(e.settings.FourLetterWords, "cons")
}

// takeSurvey reports false if the request has to wait.
func (e *Engine) takeSurvey(c *conn, r request, body []byte) bool {
	var q activity.Question
	d, super := wire.NewDecoder(body), c.Identity.IsSuper()
	switch {
	case json.Unmarshal(d.Buffer(), &q) != nil:
		e.conns.endReply(c, c.beginReply(r, e.db.State.LastZxid), wire.MarshallingError)
	case !e.showsClients(super) || (q.Expire != 0 && !super):
		e.conns.endReply(c, c.beginReply(r, e.db.State.LastZxid), wire.NoAuth)
	case len(e.surveys) >= maxSurveys:
		return e.conns.awaitCommit(c)
	default:
		e.beginSurvey(c, r, &q)
	}
	return true
}

func (e *Engine) beginSurvey(c *conn, r request, q *activity.Question) {
	// A time, so that an answer to the last process does not pass for one to this.
	e.lastSurvey = max(e.lastSurvey+1, e.clock.WallMs())
	s := &survey{conn: c, request: r, serial: e.lastSurvey}
	question := memberQuestion{Serial: s.serial, Super: c.Identity.IsSuper(), Load: q.Load, Expire: q.Expire}
	if q.Sessions != nil {
		s.Sessions, s.More = listSessions(&e.db, *q.Sessions)
		if len(s.Sessions) > 0 {
			question.Sessions = &activity.Range{From: s.Sessions[0].ID, To: s.Sessions[len(s.Sessions)-1].ID}
		}
	}
	if q.History != "" {
		s.History = recentHistory(e.db.Recent, e.clients.released.Items(), []byte(q.History))
		for _, change := range s.History.Changes {
			question.Authors = append(question.Authors, change.Session)
		}
	}
	if q.Expire != 0 {
		e.logger.Info("the super user asks to end a session", "client", c.peer.String(), "session", monitor.Hex(q.Expire))
	}
	own := e.describeMember(&question)
	var unreachable []int64
	own.ID, s.awaited, unreachable = e.replicator.Ask(mustJSON(question))
	s.Members = append(s.Members, own)
	s.addProblem(unreachable, "the member that was asked has no link to it")
	if len(s.awaited) == 0 {
		e.answerSurvey(s)
		return
	}
	c.surveying, e.surveys = true, append(e.surveys, s)
}

func (s *survey) addProblem(members []int64, problem string) {
	for _, id := range members {
		s.Members = append(s.Members, activity.Member{ID: id, Role: "unreachable", Problem: problem})
	}
}

func (e *Engine) answerSurvey(s *survey) {
	s.addProblem(s.awaited, "it did not answer in time")
	slices.SortFunc(s.Members, func(a, b activity.Member) int { return cmp.Compare(a.ID, b.ID) })
	c := s.conn
	c.surveying = false
	if c.phase != closed {
		reply := c.beginReply(s.request, e.db.State.LastZxid)
		c.output = wire.AppendBuffer(c.output, mustJSON(s.Survey))
		e.conns.endFrame(c, reply.mark) // not timed, since a silent member would look like a slow server
		e.conns.account(c)
	}
}

// endSurveys answers those that have nothing left to wait for.
func (e *Engine) endSurveys() {
	before := len(e.surveys)
	e.surveys = slices.DeleteFunc(e.surveys, func(s *survey) bool {
		ended := len(s.awaited) == 0 || e.clock.ElapsedMs()-s.request.arrivedMs >= surveyWaitMs
		if ended {
			e.answerSurvey(s)
		}
		return ended
	})
	if len(e.surveys) < before {
		e.resumeWaiting()
	}
}

func (r replicated) Answer(encoded []byte) []byte {
	var question memberQuestion
	if json.Unmarshal(encoded, &question) != nil {
		return nil
	}
	return mustJSON(memberAnswer{question.Serial, r.e.describeMember(&question)})
}

func (r replicated) TakeAnswer(from int64, encoded []byte) {
	var answer memberAnswer
	if json.Unmarshal(encoded, &answer) != nil {
		return
	}
	answer.Member.ID = from
	for _, s := range r.e.surveys {
		if i := slices.Index(s.awaited, from); i >= 0 && s.serial == answer.Serial {
			s.awaited, s.Members = slices.Delete(s.awaited, i, i+1), append(s.Members, answer.Member)
		}
	}
}

func mustJSON(plainData any) []byte {
	encoded, _ := json.Marshal(plainData) // which cannot fail
	return encoded
}
