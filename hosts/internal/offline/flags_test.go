package offline

import (
	"strings"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/core/inspect"
	"github.com/paddock-zk/paddock/hosts/internal/show"
)

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

func TestMoments(t *testing.T) {
	after := func(d time.Duration) inspect.Moment { return inspect.AtTime(noon.Add(d).UnixMilli()) }
	for text, want := range map[string]inspect.Moment{
		"0": inspect.AtZxid(0), "010": inspect.AtZxid(10), "0x1C3": inspect.AtZxid(451),
		"2026-03-01T12:00:00Z": after(0), "2026-03-01T12:00:00.250Z": after(250 * time.Millisecond),
		"2026-03-01 13:00+01:00": after(0), "2026-03-01 07:00:05 -0500": after(5 * time.Second),
		"2026-03-01 12:00:00,500Z": after(500 * time.Millisecond), "1h30m ago": after(-90 * time.Minute),
	} {
		if got, err := parseMoment(text, noon); err != nil || got.Moment != want {
			t.Errorf("%q: %+v (%v), want %+v", text, got.Moment, err, want)
		}
	}
	for text, want := range map[string]string{
		"2026-03-01T12:00:00": "no zone", "2026-03-01 12:00": "no zone", "2026-03-01 12:00 CST": "with its zone",
		"2026-03-01": "with its zone", "1c3": "0x1c3", "-1": "a zxid", "0xffffffffffffffff": "a zxid", "": "a zxid",
		"2d ago": "36h ago", "-1h ago": "36h ago",
	} {
		if _, err := parseMoment(text, noon); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, want an error with %q", text, err, want)
		}
	}
}

// A time that the commands print must mean the same when it is given back.
func FuzzMoment(f *testing.F) {
	for _, seed := range []string{"0x1c3", "2026-03-01 13:00+01:00", "15m ago"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		m, err := parseMoment(text, noon)
		if year := time.UnixMilli(m.value).UTC().Year(); err != nil || !m.isTime || year < 0 || year > 9999 {
			return
		}
		if again, err := parseMoment(show.Time(m.value), noon); err != nil || again.Moment != m.Moment {
			t.Errorf("%q prints as %q, which is %+v (%v)", text, show.Time(m.value), again, err)
		}
	})
}

func TestProgressIsOnlyForATerminalAndLeavesNoTrace(t *testing.T) {
	var stderr strings.Builder
	out := newOutput(&strings.Builder{}, &stderr)
	out.progress.due = noon.AddDate(-50, 0, 0)
	out.progress.reading("/zk/log.1", 1024, 4096)
	if stderr.Len() > 0 {
		t.Fatalf("progress in a file: %q", &stderr)
	}
	out.progress.on = true
	out.progress.reading("/zk/log.1", 1024, 4096)
	out.note("done")
	const line = "reading log.1: 1.0 KiB of 4.0 KiB"
	if want := "\r" + line + "\r" + strings.Repeat(" ", len(line)) + "\rpaddock: done\n"; stderr.String() != want {
		t.Errorf("%q, want %q", &stderr, want)
	}
}
