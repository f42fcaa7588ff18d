package snapshot

import (
	"bytes"
	"errors"
	"io"

	"github.com/paddock-zk/paddock/core/state"
	"github.com/paddock-zk/paddock/core/tree"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/core/zpath"
)

const (
	nodeFixedSize = 68 // the ACL id and the metadata
	checksumSize  = 13
	zxidSize      = 8
)

// Summary is what a snapshot says about itself.
type Summary struct {
	Sessions, Nodes int
	// Reach is the highest zxid that the snapshot shows to have been applied.
	// Replay must get this far before the tree is one that ever existed.
	Reach int64
	// Digest is that of the tree at DigestZxid, which is 0 if there is no digest.
	Digest     uint64
	DigestZxid int64
	// Zxid is the one that the snapshot ends with, or 0 if it has no such section.
	Zxid int64
}

// Read loads a snapshot. The state's LastZxid is left for the caller, who knows the file's name.
func Read(file io.Reader, compression Compression) (*state.State, Summary, error) {
	p := parser{loader: tree.NewLoader(), sessions: map[int64]int32{}, repeated: map[int64]bool{}}
	if err := p.parse(file, compression); err != nil {
		return nil, Summary{}, err
	}
	loaded, err := p.loader.Finish()
	return &state.State{Tree: loaded, Sessions: p.sessions, ZooKeeperPasswords: p.repeated}, p.summary, err
}

// ReadBody loads a snapshot as ZooKeeper's leader sends it, with no header or checksum. It also returns what it has read past the end.
func ReadBody(stream io.Reader) (loaded *state.State, readAhead []byte, err error) {
	p := parser{source: newSource(stream), loader: tree.NewLoader(), sessions: map[int64]int32{}, repeated: map[int64]bool{}}
	p.parseBody()
	if p.err != nil {
		return nil, nil, p.err
	}
	nodes, err := p.loader.Finish()
	return &state.State{Tree: nodes, Sessions: p.sessions, ZooKeeperPasswords: p.repeated}, p.buf[p.next:], err
}

// Check reads a snapshot through and tests its checksums, without building the tree.
func Check(file io.Reader, compression Compression) (Summary, error) {
	p := parser{sessions: map[int64]int32{}, repeated: map[int64]bool{}}
	err := p.parse(file, compression)
	return p.summary, err
}

// IsUnfinished reports whether a plain snapshot of that size lacks the end of a checksum record. ZooKeeper
// leaves such a file when it stops while writing, and this saves loading it to find that out.
func IsUnfinished(file io.ReaderAt, size int64) bool {
	want := wire.AppendText(nil, endMark)
	got := make([]byte, len(want))
	n, _ := file.ReadAt(got, size-int64(len(got))) // Read reports what is too short or unreadable
	return n == len(got) && !bytes.Equal(got, want)
}

type parser struct {
	*source
	loader   *tree.Loader // nil when only checking
	sessions map[int64]int32
	repeated map[int64]bool // the sessions that are listed twice
	summary  Summary
}

func (p *parser) parse(file io.Reader, compression Compression) error {
	stream, err := compression.reader(file)
	if errors.Is(err, io.EOF) {
		return errors.New("the file is empty")
	} else if err != nil {
		return err
	}
	p.source = newSource(stream)
	if header := p.take(16); string(header.Take(len(magicAndVersion))) != magicAndVersion {
		p.fail(errors.New("the header is not a snapshot's"))
	}
	p.parseBody()
	p.parseChecksum()
	p.parseOptionalSections()
	return p.err
}

func (p *parser) parseBody() {
	p.parseSessions()
	p.parseACLs()
	for p.parseNode() {
		p.summary.Nodes++
	}
}

func (p *parser) parseSessions() {
	for n := p.count(); n > 0 && p.err == nil; n-- {
		d := p.take(12)
		id, timeoutMs := d.Int64(), d.Int32()
		if _, listed := p.sessions[id]; listed {
			p.repeated[id] = true
		}
		p.sessions[id] = timeoutMs
	}
	p.summary.Sessions = len(p.sessions)
}

func (p *parser) parseACLs() {
	for n := p.count(); n > 0 && p.err == nil; n-- {
		size := 12
		for entries := p.lengthAt(8); entries > 0 && p.err == nil; entries-- {
			size = p.pastBuffer(p.pastBuffer(size + 4))
		}
		if d := p.take(size); p.err == nil && p.loader != nil {
			p.loader.AddACL(d.Int64(), d.EncodedACLs())
		}
	}
}

func (p *parser) parseNode() (more bool) {
	pathEnd := p.pastBuffer(0)
	if path := p.peek(pathEnd); len(path) == 4+len(endMark) && string(path[4:]) == endMark {
		p.take(pathEnd)
		return false
	}
	d := p.take(p.pastBuffer(pathEnd) + nodeFixedSize)
	path, data, aclID := d.Buffer(), d.Buffer(), d.Int64()
	meta := tree.Meta{
		Czxid: d.Int64(), Mzxid: d.Int64(), Ctime: d.Int64(), Mtime: d.Int64(),
		Version: d.Int32(), Cversion: d.Int32(), Aversion: d.Int32(),
		Owner: tree.Owner(d.Int64()), Pzxid: d.Int64(),
	}
	if string(path) != zpath.Config { // whose mzxid can come from a config file
		p.summary.Reach = max(p.summary.Reach, meta.Mzxid, meta.Pzxid)
	}
	if p.err == nil && p.loader != nil {
		if err := p.loader.AddNode(path, data, aclID, meta); err != nil {
			p.fail(err)
		}
	}
	return p.err == nil
}

func (p *parser) parseChecksum() {
	want := int64(p.sum())
	if d := p.take(checksumSize); d.Int64() != want || string(d.Buffer()) != endMark {
		p.fail(errors.New("bad checksum"))
	}
}

// parseOptionalSections tells the sections apart by what is left, since they have no tags.
func (p *parser) parseOptionalSections() {
	const zxidSectionSize = zxidSize + checksumSize
	if len(p.peek(zxidSectionSize+1)) > zxidSectionSize {
		p.parseDigest()
		p.parseChecksum()
	}
	if len(p.peek(1)) > 0 {
		d := p.take(zxidSize)
		p.summary.Zxid = d.Int64()
		p.parseChecksum()
	}
	if len(p.peek(1)) > 0 {
		p.fail(errors.New("bytes follow the last section"))
	}
}

func (p *parser) parseDigest() {
	d := p.take(zxidSize + 4)
	zxid, version := d.Int64(), d.Int32()
	p.summary.Reach = max(p.summary.Reach, zxid)
	if version < txn.DigestVersion {
		p.take(p.pastBuffer(0)) // text, and computed in another way
		return
	}
	d = p.take(8)
	if version == txn.DigestVersion {
		p.summary.Digest, p.summary.DigestZxid = uint64(d.Int64()), zxid
	}
}
