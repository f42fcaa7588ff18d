package acl

import "unicode/utf8"

// javaText decodes UTF-8 as Java does, with one U+FFFD for each broken sequence. ZooKeeper
// hashes the decoded text, so a password in another encoding matches its stored id only this way.
func javaText(raw []byte) string {
	text := make([]byte, 0, len(raw))
	for len(raw) > 0 {
		r, size := utf8.DecodeRune(raw)
		if r == utf8.RuneError && size == 1 {
			size = brokenSize(raw)
		}
		text, raw = utf8.AppendRune(text, r), raw[size:]
	}
	return string(text)
}

// brokenSize returns how far raw goes on like a character. To Java, a surrogate does so to its end.
func brokenSize(raw []byte) int {
	var start [utf8.UTFMax]byte
	n := copy(start[:], raw)
	if start[0] == 0xed {
		start[0] = 0xec // the same length, without surrogates
	}
	size := 1
	for size < n && (!utf8.FullRune(start[:size+1]) || utf8.Valid(start[:size+1])) && !utf8.FullRune(start[:size]) {
		size++
	}
	return size
}
