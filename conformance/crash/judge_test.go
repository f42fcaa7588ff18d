package crash

import (
	"bytes"
	"fmt"
	"log/slog"
	"reflect"
	"strings"

	"github.com/pkg/errors"

	"github.com/paddock-zk/paddock/conformance/internal/client"
	"github.com/paddock-zk/paddock/conformance/internal/direct"
	"github.com/paddock-zk/paddock/conformance/internal/treedump"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/fsbackend/mem"
)

// tryCrashes recovers copies of the filesystem, as each kind of crash would leave it now.
func (w *world) tryCrashes(luck uint64, everyKind bool) error {
	if _, err := w.judge(w.fs.Clone().Crash(luck), w.seen); err != nil {
		return errors.Wrap(err, "after a power cut")
	}
	if !everyKind {
		return nil
	}
	if _, err := w.judge(w.fs.Clone().CrashLosingAll(), w.seen); err != nil {
		return errors.Wrap(err, "after a power cut that lost all that was unsynced")
	}
	killed := w.fs.Clone().Kill()
	served, err := w.judge(killed, w.seen)
	if err != nil {
		return errors.Wrap(err, "after a kill")
	}
	_, err = w.judge(killed.CrashLosingAll(), served)
	return errors.Wrap(err, "after a kill, a restart and a power cut")
}

// judge starts a server, which must serve a moment of the history from seen on. It returns that moment's zxid.
func (w *world) judge(fs *mem.Fs, seen int64) (int64, error) {
	w.tally.crashes++
	var warnings bytes.Buffer
	host, err := direct.Open(withoutCalls(fs, w.plan.skip), w.settings, [32]byte{1}, slog.New(slog.NewTextHandler(&warnings, &slog.HandlerOptions{Level: slog.LevelWarn})))
	if err != nil {
		return 0, errors.Wrap(err, "the start was refused")
	}
	// A crash may tear the last batch. Anything else that restore has to step over might stop ZooKeeper.
	for line := range strings.Lines(warnings.String()) {
		if !strings.Contains(line, "dropping an interrupted write") {
			return 0, fmt.Errorf("the start warned: %s", line)
		}
		w.tally.tornTails++
	}
	want, err := w.momentOf(host, seen)
	if err != nil {
		return 0, err
	}
	// Resuming a session writes nothing, and shows that its password still holds.
	request, oldest := client.NewSession(), want.zxid+1
	for s := range want.sessions {
		if s.SessionID != 0 && s.openedAt < oldest {
			request, oldest = client.Resume(s.ConnectResponse), s.openedAt
		}
	}
	if oldest > want.zxid {
		return w.judgeWithNewSession(fs, want)
	}
	return want.zxid, expectTree(host, request, want)
}

// judgeWithNewSession works on a copy, since the history has no place for that session.
func (w *world) judgeWithNewSession(fs *mem.Fs, want *moment) (int64, error) {
	host, err := direct.Open(fs.Clone(), w.settings, [32]byte{1}, nil)
	if err != nil {
		return 0, errors.Wrap(err, "the second start was refused")
	}
	return want.zxid, expectTree(host, client.NewSession(), want)
}

func (w *world) momentOf(host *direct.Host, seen int64) (*moment, error) {
	report := host.Engine.Report(0, host.Now)
	if sent := w.history.last().zxid; report.Zxid < seen || report.Zxid > sent {
		return nil, fmt.Errorf("restored to zxid %#x, but clients had seen %#x and sent %#x", report.Zxid, seen, sent)
	}
	m := w.history[report.Zxid]
	if report.SessionCount != len(m.sessions) {
		return nil, fmt.Errorf("restored %d sessions at zxid %#x, and the model has %d", report.SessionCount, m.zxid, len(m.sessions))
	}
	return m, nil
}

func expectTree(host *direct.Host, request wire.ConnectRequest, want *moment) error {
	conn, err := host.Join(request)
	if err != nil {
		return err
	}
	got, err := treedump.Walk(conn.Do)
	if err == nil && !reflect.DeepEqual(want.nodes, got) {
		return fmt.Errorf("at zxid %#x: %s", want.zxid, treedump.Diff(want.nodes, got))
	}
	return err
}
