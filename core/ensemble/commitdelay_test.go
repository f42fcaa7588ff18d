package ensemble

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// A fakeTimer fires no sooner than a millisecond on, as Go's do in an idle process.
type fakeTimer struct{ now, wakeAt time.Duration }

func (t *fakeTimer) Elapsed() time.Duration { return t.now }
func (t *fakeTimer) WakeAfter(wait time.Duration) {
	t.wakeAt = cmp.Or(t.wakeAt, t.now+max(wait, time.Millisecond))
}

// A modelClient sends its next write think after an answer.
type modelClient struct {
	think     time.Duration
	pipelines bool // it keeps two writes in flight
	burst     int  // further writes that it sends at the start, and not again
	stopsAt   time.Duration

	answered    int
	longestHold time.Duration // of a batch with a write of its own
}

// runModel plays a leader whose syncs take syncTime, give or take a tenth, for 2,000 of those.
func runModel(mayHold bool, syncTime time.Duration, clients ...modelClient) []modelClient {
	type write struct {
		client int
		at     time.Duration
	}
	clients = slices.Clone(clients)
	timer, random, step := &fakeTimer{now: 1}, rand.New(rand.NewPCG(1, 2)), syncTime/20
	d := commitDelay{timer: timer}
	var due, gathered, syncing []write
	for i, c := range clients {
		due = append(due, write{i, time.Duration(i) * syncTime / 2})
		due = append(due, slices.Repeat(due[len(due)-1:], c.burst)...)
		if c.pipelines {
			due = append(due, write{i, syncTime * 3 / 4})
		}
	}
	var zxid, applied, proposed int64
	var syncEnds, freeSince time.Duration
	for ; timer.now < 2000*syncTime; timer.now += step {
		now, woken := timer.now, false
		if timer.wakeAt != 0 && now >= timer.wakeAt {
			timer.wakeAt, woken = 0, true
		}
		if syncing != nil && now >= syncEnds {
			d.written()
			for _, w := range syncing {
				c := &clients[w.client]
				c.answered++
				if c.answered <= c.burst {
					continue
				}
				if c.stopsAt == 0 || now < c.stopsAt {
					due = append(due, write{w.client, now + step + c.think})
				}
			}
			syncing, applied, freeSince, woken = nil, proposed, now, true
		}
		due = slices.DeleteFunc(due, func(w write) bool {
			if w.at <= now {
				zxid++
				d.gather(int64(w.client), zxid, applied)
				gathered, woken = append(gathered, write{w.client, now}), true
			}
			return w.at <= now
		})
		if !woken || syncing != nil || gathered == nil || (mayHold && d.holds()) {
			continue
		}
		for _, w := range gathered {
			clients[w.client].longestHold = max(clients[w.client].longestHold, now-max(w.at, freeSince))
		}
		d.proposed()
		syncing, gathered, proposed = gathered, nil, zxid
		syncEnds = now + syncTime*time.Duration(90+random.IntN(21))/100
	}
	return clients
}

// gain returns the writes that are answered with holding, as a share of those without.
func gain(syncTime time.Duration, clients ...modelClient) float64 {
	total := func(mayHold bool) (answered float64) {
		for _, c := range runModel(mayHold, syncTime, clients...) {
			answered += float64(c.answered)
		}
		return answered
	}
	return total(true) / total(false)
}

func TestSteadyWritersShareASync(t *testing.T) {
	for _, syncTime := range []time.Duration{200 * time.Microsecond, 5 * time.Millisecond} {
		for _, count := range []int{2, 3, 10} {
			if got := gain(syncTime, slices.Repeat([]modelClient{{think: syncTime / 5}}, count)...); got < 1.4 {
				t.Errorf("%d writers with syncs of %v gain %.2f", count, syncTime, got)
			}
		}
	}
}

func TestAWriterBecomesSteadyAfterABurst(t *testing.T) {
	if got := gain(time.Millisecond, modelClient{burst: 10}, modelClient{}); got < 1.4 {
		t.Errorf("the gain is %.2f", got)
	}
}

func TestUnequalWritersLoseLittle(t *testing.T) {
	for _, syncTime := range []time.Duration{200 * time.Microsecond, 5 * time.Millisecond} {
		for think := time.Duration(0); think < 6*syncTime; think += syncTime / 4 {
			if got := gain(syncTime, modelClient{}, modelClient{think: think}); got < 0.9 {
				t.Errorf("with syncs of %v, a writer that pauses for %v beside one that does not gives %.2f", syncTime, think, got)
			}
		}
	}
}

func TestWhoIsNeverHeld(t *testing.T) {
	const syncTime = 200 * time.Microsecond
	for name, clients := range map[string][]modelClient{
		"a lone writer": {{}},
		"a lone writer after two writes together":   {{burst: 1}},
		"an occasional writer among steady ones":    {{think: 20 * syncTime}, {}, {}},
		"a steady writer beside an occasional one":  {{}, {think: 20 * syncTime}},
		"a pipelining writer":                       {{pipelines: true}},
		"a pipelining writer beside steady writers": {{pipelines: true}, {}, {}},
	} {
		if c := runModel(true, syncTime, clients...)[0]; c.longestHold > 0 || c.answered == 0 {
			t.Errorf("%s was held for %v, and answered %d times", name, c.longestHold, c.answered)
		}
	}
}

func TestAWriterThatStopsHoldsUpOneBatch(t *testing.T) {
	for syncTime, want := range map[time.Duration]time.Duration{2 * time.Millisecond: 4 * time.Millisecond, 20 * time.Millisecond: maxHold} {
		staying := runModel(true, syncTime, modelClient{}, modelClient{stopsAt: 1000 * syncTime})[0]
		if (staying.longestHold-want).Abs() > want/4 || staying.answered < 1700 {
			t.Errorf("with syncs of %v the other was held for %v, and answered %d times", syncTime, staying.longestHold, staying.answered)
		}
	}
}
