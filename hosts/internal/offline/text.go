package offline

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/paddock-zk/paddock/core/inspect"
	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/hosts/internal/show"
)

// previewBytes is how much of a node's data a line of text shows.
const previewBytes = 60

func printable(text string) string { return monitor.Printable(text) }

// timeText is for a transaction's time, which a marker may lack.
func timeText(ms int64) string {
	if ms == 0 {
		return "-"
	}
	return show.Time(ms)
}

func sizeText(bytes int64) string {
	if bytes < 1024 {
		return fmt.Sprintf("%d B", bytes)
	}
	size, unit := float64(bytes)/1024, 0
	for ; size >= 1024; unit++ {
		size /= 1024
	}
	return fmt.Sprintf("%.1f %ciB", size, "KMGTPE"[unit])
}

func summaryText(s inspect.Summary) string {
	return fmt.Sprintf("zxid %#x, with %s and %s", s.Zxid, show.Count(s.Nodes, "node"), show.Count(s.Sessions, "session"))
}

// dataText quotes the start of text, and only measures anything else.
func dataText(data []byte) string {
	if data == nil {
		return "null"
	}
	start := data[:min(len(data), previewBytes)]
	for len(start) < len(data) && len(start) > previewBytes-utf8.UTFMax && !utf8.RuneStart(data[len(start)]) {
		start = start[:len(start)-1]
	}
	switch {
	case !utf8.Valid(start):
		return fmt.Sprintf("(%s, binary)", sizeText(int64(len(data))))
	case len(start) < len(data):
		return fmt.Sprintf("%s... (%s)", strconv.QuoteToGraphic(string(start)), sizeText(int64(len(data))))
	}
	return strconv.QuoteToGraphic(string(start))
}

// attributesText lists how a node differs from a persistent one that is open to all.
func attributesText(lifetime inspect.Lifetime, owner int64, list []inspect.ACL) (text string) {
	switch {
	case lifetime.TTLMs != 0:
		text = "  ttl=" + (time.Duration(lifetime.TTLMs) * time.Millisecond).String()
	case owner != 0:
		text = "  ephemeral=" + show.Session(owner)
	case lifetime.Kind != "":
		text = "  " + lifetime.Kind
	}
	if len(list) != 1 || list[0] != (inspect.ACL{Scheme: "world", ID: "anyone", Perms: wire.PermAll}) {
		text += "  acl=" + show.ACL(list)
	}
	return text
}

func nodeText(n *inspect.Node) string {
	return printable(n.Path) + "  " + dataText(n.Data) + attributesText(n.Lifetime, n.Stat.EphemeralOwner, n.ACL)
}

func gapText(gap inspect.Gap) string {
	place := fmt.Sprintf("between zxids %#x and %#x", gap.After, gap.Before)
	if gap.Before == 0 {
		place = fmt.Sprintf("after zxid %#x", gap.After)
	}
	if gap.File == "" {
		return fmt.Sprintf("transactions %s: %s", place, gap.Problem)
	}
	return fmt.Sprintf("%s, %s: %s at offset %d", printable(gap.File), place, gap.Problem, gap.Offset)
}

var plainWord = regexp.MustCompile(`^[\w./:=+,@-]+$`)

// shellWord quotes an argument of a command that the reader may paste.
func shellWord(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return printable("'" + strings.ReplaceAll(word, "'", `'\''`) + "'")
}
