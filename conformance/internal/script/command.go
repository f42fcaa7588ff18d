package script

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/paddock-zk/paddock/core"
)

const maxRepeats = 100_000

func (s *Script) parseCommand(words []string) (action, error) {
	a := &args{words: words}
	times := 1
	if len(words) > 0 && words[0] == "repeat" {
		a.next("repeat")
		times = a.number(a.next("a count"), 1, maxRepeats)
	}
	verb := a.next("a command")
	do := parseEngineCommand(verb, a)
	if do == nil {
		do = parseClientCommand(verb, a)
	} else {
		s.NeedsEngine = true
	}
	return repeated(times, do), a.done()
}

// repeated gives the outcomes of the last time. The times before it must succeed.
func repeated(times int, do action) action {
	return func(p *player) ([]outcome, error) {
		for range times - 1 {
			if err := p.perform(do, nil); err != nil {
				return nil, err
			}
		}
		return do(p)
	}
}

func parseClientCommand(verb string, a *args) action {
	switch verb {
	case "connect":
		name, timeoutMs := a.next("a client's name"), a.milliseconds(a.option("timeout", "30s"))
		return func(p *player) ([]outcome, error) { return p.connect(name, int32(min(timeoutMs, math.MaxInt32))) }
	case "reconnect":
		name, wrongPassword := a.next("a client's name"), a.flag("wrong-password")
		return as(name, func(p *player, c *scriptClient) ([]outcome, error) { return p.reconnect(c, wrongPassword) })
	case "disconnect":
		return as(a.next("a client's name"), func(_ *player, c *scriptClient) ([]outcome, error) {
			c.disconnect()
			return succeeded, nil
		})
	}
	name := verb
	switch {
	case slices.Equal(a.words, []string{"events"}):
		a.rest()
		return as(name, (*player).events)
	case slices.Equal(a.words, []string{"replies"}):
		a.rest()
		return as(name, (*player).replies)
	case len(a.words) > 0 && a.words[0] == "send":
		a.next("send")
		request := a.request()
		return as(name, func(p *player, c *scriptClient) ([]outcome, error) { return succeeded, p.send(c, request) })
	}
	request := a.request()
	return as(name, func(p *player, c *scriptClient) ([]outcome, error) { return p.ask(c, request) })
}

func as(name string, do func(*player, *scriptClient) ([]outcome, error)) action {
	return func(p *player) ([]outcome, error) {
		if p.clients[name] == nil {
			return nil, fmt.Errorf("there is no client %q: connect it first", name)
		}
		return do(p, p.clients[name])
	}
}

// parseEngineCommand returns nil if verb is not one of the commands that need an engine.
func parseEngineCommand(verb string, a *args) action {
	switch verb {
	case "set":
		return parseSettings(a)
	case "advance":
		ms := a.milliseconds(a.next("a duration"))
		return whileUp(func(m *machine) error { return m.advance(ms) })
	case "hold", "release":
		lane := a.choice(a.next("commits or snapshots"), map[string]int32{"commits": int32(core.Commits), "snapshots": int32(core.Background)})
		return whileUp(func(m *machine) error {
			m.held[lane] = verb == "hold"
			return m.settle()
		})
	case "stop":
		return whileUp((*machine).stop)
	case "crash":
		return whileUp((*machine).crash)
	case "restart":
		return func(p *player) ([]outcome, error) { return p.machine.restart() }
	case "expire":
		return as(a.next("a client's name"), func(p *player, c *scriptClient) ([]outcome, error) { return p.machine.expire(c.session.SessionID) })
	case "report":
		return func(p *player) ([]outcome, error) { return p.machine.report() }
	case "files":
		return func(p *player) ([]outcome, error) {
			names, err := p.machine.fileNames()
			return only(names...), err
		}
	case "remove":
		name := a.next("a file's name")
		return func(p *player) ([]outcome, error) {
			return p.machine.changeFiles(func(d *Dir) error { return d.remove(name) })
		}
	case "damage":
		name, offset := a.next("a file's name"), a.number(a.next("an offset"), 0, math.MaxInt32)
		return func(p *player) ([]outcome, error) {
			return p.machine.changeFiles(func(d *Dir) error { return d.damage(name, int64(offset)) })
		}
	}
	return nil
}

func whileUp(do func(*machine) error) action {
	return func(p *player) ([]outcome, error) {
		if err := p.machine.ensureUp(); err != nil {
			return nil, err
		}
		return succeeded, do(p.machine)
	}
}

// parseSettings reads key=value words, by the JSON names of core.Settings.
func parseSettings(a *args) action {
	var members []string
	for _, word := range a.rest() {
		key, value, _ := strings.Cut(word, "=")
		if !json.Valid([]byte(value)) {
			value = strconv.Quote(value)
		}
		members = append(members, strconv.Quote(key)+":"+value)
	}
	apply := func(settings *core.Settings) error {
		decoder := json.NewDecoder(strings.NewReader("{" + strings.Join(members, ",") + "}"))
		decoder.DisallowUnknownFields()
		return decoder.Decode(settings)
	}
	if err := apply(&core.Settings{}); err != nil {
		a.fail("bad setting: %w", err)
	}
	return func(p *player) ([]outcome, error) { return succeeded, apply(&p.machine.settings) }
}
