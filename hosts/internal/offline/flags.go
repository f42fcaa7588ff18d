package offline

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/paddock-zk/paddock/core/inspect"
	"github.com/paddock-zk/paddock/core/zpath"
)

// A momentFlag is a zxid or a time. Unset, it is the latest moment.
type momentFlag struct {
	inspect.Moment
	text   string
	isTime bool
	value  int64 // the zxid, or the time in milliseconds
}

func (f *momentFlag) String() string { return f.text }
func (f *momentFlag) Type() string   { return "moment" }

func (f *momentFlag) Set(text string) (err error) {
	*f, err = parseMoment(text, time.Now())
	return err
}

// isAfter is false unless both are set, and in the same terms.
func (f *momentFlag) isAfter(other *momentFlag) bool {
	return f.text != "" && other.text != "" && f.isTime == other.isTime && f.value > other.value
}

func parseMoment(text string, now time.Time) (momentFlag, error) {
	atTime := func(t time.Time) (momentFlag, error) {
		return momentFlag{inspect.AtTime(t.UnixMilli()), text, true, t.UnixMilli()}, nil
	}
	if zxid, err := parseID(text); err == nil && zxid >= 0 {
		return momentFlag{Moment: inspect.AtZxid(zxid), text: text, value: zxid}, nil
	}
	if age, isAge := strings.CutSuffix(text, " ago"); isAge {
		duration, err := time.ParseDuration(age)
		if err != nil || duration < 0 {
			return momentFlag{}, errors.New(`write an age in hours, minutes and seconds, such as "36h ago" or "1m30s ago"`)
		}
		return atTime(now.Add(-duration))
	}
	stamp := strings.Replace(text, " ", "T", 1)
	for _, layout := range []string{"2006-01-02T15:04:05", "2006-01-02T15:04"} {
		for _, zone := range []string{"Z07:00", "Z0700", " Z07:00", " Z0700"} {
			if t, err := time.Parse(layout+zone, stamp); err == nil {
				return atTime(t)
			}
		}
		if _, err := time.Parse(layout, stamp); err == nil {
			return momentFlag{}, errors.New("the time has no zone: end it with Z for UTC, or with an offset such as +01:00")
		}
	}
	return momentFlag{}, errors.New(`write a zxid (0x1c3 or 451), a time with its zone (2026-03-01T14:30:00Z), or an age ("15m ago")`)
}

// parseID reads a zxid or a session id, in hex after 0x and otherwise in decimal.
func parseID(text string) (int64, error) {
	if digits, isHex := strings.CutPrefix(strings.ToLower(text), "0x"); isHex {
		id, err := strconv.ParseUint(digits, 16, 64)
		return int64(id), err
	}
	return strconv.ParseInt(text, 10, 64)
}

// A pathFlag is a znode's path.
type pathFlag string

func (f *pathFlag) String() string { return string(*f) }
func (f *pathFlag) Type() string   { return "path" }

func (f *pathFlag) Set(text string) error {
	if len(text) > 1 {
		text = strings.TrimSuffix(text, "/")
	}
	*f = pathFlag(text)
	if !zpath.Valid([]byte(text)) {
		return errors.New("write a znode's full path, such as /app/config")
	}
	return nil
}

// A sessionsFlag gathers session ids.
type sessionsFlag []int64

func (f *sessionsFlag) String() string { return "" }
func (f *sessionsFlag) Type() string   { return "id" }

func (f *sessionsFlag) Set(text string) error {
	for word := range strings.SplitSeq(text, ",") {
		id, err := parseID(word)
		if err != nil {
			return errors.New("write a session id in hex after 0x, or in decimal")
		}
		*f = append(*f, id)
	}
	return nil
}
