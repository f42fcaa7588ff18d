package core_test

import (
	"encoding/json"
	"math"
	"testing"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/activity"
	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/wire"
)

func allowCons(s *core.Settings) { s.FourLetterWords, s.MaxConnsPerAddress = []string{"cons"}, 0 }

func (c *client) survey(question activity.Question) (survey activity.Survey) {
	c.t.Helper()
	encoded, _ := json.Marshal(question)
	c.send(request{activity.OpSurvey, wire.AppendBuffer(nil, encoded)})
	d := c.nextFrame()
	if code := d.ReplyHeader().Err; code != wire.OK || json.Unmarshal(d.Buffer(), &survey) != nil {
		c.t.Fatalf("the survey gave %v", code)
	}
	return survey
}

func TestEachWayToReadOrWriteIsCounted(t *testing.T) {
	h := newHost(t, allowCons)
	c := h.connect()
	c.do("OK, OK, NodeDataChanged /, OK", getData("/"), watch("/"), setData("/", 100))
	h.ReceiveReads(c.id, c.encode(getData("/")), 0, h.now, func(core.Output) {})
	const paths, stats, lengths, data = 5, 3 * 68, 2 * 4, 2 * 100
	want := activity.Counts{Reads: 3, Writes: 1, WatchEvents: 1, Bytes: paths + stats + lengths + data}
	if load := c.survey(activity.Question{Load: true}).Members[0].Load; load.Paths[0].Counts != want || load.Sessions[0].Counts != want {
		t.Errorf("got %+v, want %+v", load, want)
	}
	c.do("MarshallingError", request{activity.OpSurvey, []byte("junk")})
}

func TestADeadHolderIsTracedToItsAddress(t *testing.T) {
	h := newHost(t, allowCons)
	holder := h.connect()
	id := holder.session.SessionID
	h.wantLogged("a session has opened", "192.0.2.1:4000", monitor.Hex(id))
	holder.do("OK, OK", auth("digest"), create("/lock", wire.ModeEphemeral))
	h.Disconnect(holder.id)

	asker := h.connect()
	got := asker.survey(activity.Question{Sessions: &activity.Range{From: id, To: id}})
	if c := got.Members[0].Clients[0]; got.Sessions[0].Ephemerals != 1 || c.Open || c.Client != (activity.Client{Session: id, Address: "192.0.2.1:4000", User: "user"}) {
		t.Errorf("got %+v", got)
	}
	asker.do("OK, closed", closeSession)
	h.wantLogged("a session has ended", "192.0.2.1:4000", monitor.Hex(asker.session.SessionID), "reason=closed")
	h.advance(2 * sessionTimeoutMs)
	h.settle()
	h.wantLogged("a session has ended", "192.0.2.1:4000", monitor.Hex(id), "reason=expired user=user ephemerals=1")
}

func TestManySessionsComeInPages(t *testing.T) {
	h := newHost(t, allowCons)
	for range 1000 {
		h.dial().write(hello(wire.ConnectResponse{}))
	}
	c, all := h.connect(), activity.Range{From: math.MinInt64, To: math.MaxInt64}
	first := c.survey(activity.Question{Sessions: &all})
	all.From = first.Sessions[len(first.Sessions)-1].ID + 1
	second := c.survey(activity.Question{Sessions: &all})
	if !first.More || second.More || len(first.Members[0].Clients) != 1000 || len(second.Sessions) != 1 {
		t.Errorf("got %d sessions, and then %+v", len(first.Sessions), second)
	}
}
