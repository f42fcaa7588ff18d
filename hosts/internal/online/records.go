package online

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/paddock-zk/paddock/core/inspect"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/core/zpath"
)

const maxLineBytes = 2 * maxDataBytes // room for base64

var openACL = []inspect.ACL{{Scheme: "world", ID: "anyone", Perms: wire.PermAll}}

// A record is a node to import.
type record struct {
	line      int
	path      string
	data      []byte
	acl       []inspect.ACL // nil leaves it alone, or open to all in a new node
	ephemeral bool
	counter   int64   // for sequential names, where the node was exported; 0 if the line has no Stat
	implied   bool    // the input lacks it, but has a node below it on that line, whose ACL it takes
	conflict  *record // of an implied record: a node below it with another ACL
}

// newACL returns the ACL with which the node is created.
func (c *record) newACL() []inspect.ACL {
	if c.acl == nil {
		return openACL
	}
	return c.acl
}

func (c *record) withLine(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("line %d: %w", c.line, err)
}

// readRecords returns the nodes of an export, sorted by path, which puts parents before their children.
func readRecords(input io.Reader) (records []*record, err error) {
	lines, number := bufio.NewScanner(asUTF8(input)), 1
	lines.Buffer(nil, maxLineBytes)
	for ; lines.Scan(); number++ {
		line := bytes.TrimSpace(lines.Bytes())
		if len(line) == 0 {
			continue
		}
		c := &record{line: number}
		if err := c.parse(line); err != nil {
			return nil, c.withLine(err)
		}
		records = append(records, c)
	}
	if err := lines.Err(); err != nil {
		return nil, fmt.Errorf("line %d: cannot read it, or it is over %d MiB: %w", number, maxLineBytes>>20, err)
	}
	if len(records) == 0 {
		return nil, errors.New("the input is empty: give what paddock export or paddock dump --json prints")
	}
	sortRecords(records)
	for i, c := range records[1:] {
		if c.path == records[i].path {
			return nil, c.withLine(fmt.Errorf("%s is on line %d too: keep one of the two", c.path, records[i].line))
		}
	}
	return records, nil
}

func sortRecords(records []*record) {
	slices.SortStableFunc(records, func(a, b *record) int { return strings.Compare(a.path, b.path) })
}

func (c *record) parse(line []byte) error {
	var node inspect.Node
	decoder := json.NewDecoder(bytes.NewReader(line))
	decoder.DisallowUnknownFields()
	switch err := decoder.Decode(&node); {
	case err != nil:
		return fmt.Errorf(`%w; a line is one object such as {"path":"/app","data":"aGk="}, with the data in base64`, err)
	case decoder.InputOffset() < int64(len(line)):
		return errors.New("more follows the object: put each on a line of its own")
	case !utf8.Valid(line):
		return errors.New("it is not UTF-8: save the file in that encoding")
	case !zpath.Valid([]byte(node.Path)):
		return fmt.Errorf("%q is not a znode's full path, such as /app/config", node.Path)
	case node.ACL != nil && len(node.ACL) == 0:
		return fmt.Errorf("%s: the ACL is empty: give it an entry, or leave it out", node.Path)
	}
	c.path, c.data, c.acl, c.ephemeral = node.Path, node.Data, node.ACL, node.Stat.EphemeralOwner != 0
	c.counter = counterOf(&node.Stat)
	return nil
}

// withParents adds an implied record for each ancestor that the sorted records lack.
func withParents(records []*record) []*record {
	byPath := make(map[string]*record, len(records))
	for _, c := range records {
		byPath[c.path] = c
		for path := c.path; path != zpath.Root; {
			path = parentOf(path)
			parent := byPath[path]
			if parent == nil {
				parent = &record{line: c.line, path: path, data: []byte{}, acl: c.acl, implied: true}
				byPath[path], records = parent, append(records, parent)
			}
			if !parent.implied {
				break
			}
			if parent.conflict == nil && !slices.Equal(parent.newACL(), c.newACL()) {
				parent.conflict = c
			}
		}
	}
	sortRecords(records)
	return records
}

// parentOf returns the root for the root.
func parentOf(path string) string { return path[:max(strings.LastIndexByte(path, '/'), 1)] }
