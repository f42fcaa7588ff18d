// Package zpath holds the rules for znode paths.
package zpath

import (
	"bytes"
	"iter"
	"unicode/utf8"
)

// The nodes that every tree starts with, and that no client may delete.
const (
	Root     = "/"
	Reserved = "/zookeeper"
	Quota    = "/zookeeper/quota"
	Config   = "/zookeeper/config"
)

// IsBuiltIn reports whether path is one of the nodes that every tree starts with.
func IsBuiltIn(path []byte) bool {
	switch string(path) {
	case Root, Reserved, Quota, Config:
		return true
	}
	return false
}

// Valid reports whether a node may have this path: absolute, with no empty,
// "." or ".." segment and no character that ZooKeeper bans.
func Valid(path []byte) bool {
	if len(path) == 0 || path[0] != '/' {
		return false
	}
	if len(path) == 1 {
		return true
	}
	start := 1
	for i := 1; i < len(path); i++ {
		switch c := path[i]; {
		case c == '/':
			if !validName(path[start:i]) {
				return false
			}
			start = i + 1
		case c < ' ' || c >= 0x7f:
			r, size := utf8.DecodeRune(path[i:])
			if banned(r) {
				return false
			}
			i += size - 1
		}
	}
	return validName(path[start:])
}

func validName(name []byte) bool {
	return len(name) > 0 && string(name) != "." && string(name) != ".."
}

// banned covers broken UTF-8 too, which decodes to U+FFFD. ZooKeeper tests
// UTF-16 units, so its ban on surrogates takes in everything above U+FFFF.
func banned(r rune) bool {
	return r < ' ' || (r >= 0x7f && r <= 0x9f) || (r >= 0xd800 && r <= 0xf8ff) || r >= 0xfff0
}

// Split cuts path at its last slash. The root, as a parent, is the empty path.
func Split(path []byte) (parent, name []byte, ok bool) {
	slash := bytes.LastIndexByte(path, '/')
	if slash < 0 {
		return nil, nil, false
	}
	return path[:slash], path[slash+1:], true
}

// Lengths counts the lengths of the paths in some set. A search of the set for
// a path's ancestors then hashes only those that could be in it, which keeps a
// very deep path from costing quadratic time.
type Lengths map[int]int

// Add counts a path.
func (l Lengths) Add(length int) { l[length]++ }

// Remove undoes an Add.
func (l Lengths) Remove(length int) {
	l[length]--
	if l[length] == 0 {
		delete(l, length)
	}
}

// Lineage yields path and then its ancestors up to "/", leaving out those of a length not counted.
func (l Lengths) Lineage(path []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for end := len(path); end > 0 && len(l) > 0; {
			if l[end] > 0 && !yield(path[:end]) {
				return
			}
			if end == 1 {
				return
			}
			end = max(bytes.LastIndexByte(path[:end], '/'), 1)
		}
	}
}
