package monitor

import "fmt"

// Hex is how logs show a zxid or a session id.
func Hex(v int64) string { return fmt.Sprintf("%#x", uint64(v)) }

// Abbreviate keeps a client's text from swelling a log line.
func Abbreviate(text string) string {
	const most = 200
	if len(text) > most {
		return text[:most] + "..."
	}
	return text
}
