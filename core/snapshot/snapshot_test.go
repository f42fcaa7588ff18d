package snapshot

import (
	"bytes"
	"io"
	"maps"
	"testing"
	"testing/iotest"

	"github.com/paddock-zk/paddock/core/acl"
	"github.com/paddock-zk/paddock/core/internal/model"
	"github.com/paddock-zk/paddock/core/state"
	"github.com/paddock-zk/paddock/core/tree"
)

var compressions = []Compression{Plain, Gzip, Snappy}

func advance(s *state.State, h *model.History, txns int) *state.State {
	for range txns {
		_, _ = s.Apply(h.Next())
	}
	return s
}

func encode(t testing.TB, s *state.State, format Format) []byte {
	var file bytes.Buffer
	if err := Write(&file, s, format); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func TestSnapshotIsAsOfItsZxidWhileWritesGoOn(t *testing.T) {
	h, s := model.NewHistory(1), state.New()
	for i := range 36 {
		format := Format{compressions[i%3], i&1 == 0, i&2 == 0}
		advance(s, h, 20)
		nodes, sessions := maps.Clone(h.Nodes), maps.Clone(h.Sessions)
		want := Summary{Sessions: len(sessions), Nodes: len(nodes)}
		if format.WithDigest {
			want.Digest, want.DigestZxid, want.Reach = nodes.Digest(), s.LastZxid, s.LastZxid
		}
		if format.WithZxid {
			want.Zxid = s.LastZxid
		}
		for _, n := range nodes {
			want.Reach = max(want.Reach, n.Meta.Mzxid, n.Meta.Pzxid)
		}

		var file bytes.Buffer
		var chunk []byte
		encoder := NewEncoder(s)
		writer := encoder.NewWriter(&file, format)
		for last := false; !last; {
			chunk, last = encoder.Step(100, chunk)
			advance(s, h, 2)
			if err := writer.Write(chunk); err != nil {
				t.Fatal(err)
			}
		}
		if err := writer.Finish(); err != nil {
			t.Fatal(err)
		}

		got, summary, err := Read(iotest.HalfReader(&file), format.Compression)
		if err != nil {
			t.Fatalf("%+v: %v", format, err)
		}
		if diff := model.NodesOf(got.Tree).Diff(nodes); diff != "" || summary != want || !maps.Equal(got.Sessions, sessions) {
			t.Fatalf("%+v: %+v and %v, want %+v and %v; %s", format, summary, got.Sessions, want, sessions, diff)
		}
	}
}

func TestNodeLargerThanAnyBufferRoundTrips(t *testing.T) {
	s := state.New()
	s.Tree.Create([]byte("/big"), bytes.Repeat([]byte("0123456"), readSize), []byte(acl.Open), 0, 1, tree.Stamp{Zxid: 1})
	for _, compression := range compressions {
		got, _, err := Read(bytes.NewReader(encode(t, s, Format{Compression: compression})), compression)
		if err != nil || model.NodesOf(got.Tree).Diff(model.NodesOf(s.Tree)) != "" {
			t.Errorf("%q gave another tree, or %v", compression, err)
		}
	}
}

func TestEmptyFileIsExplained(t *testing.T) {
	for _, compression := range compressions {
		if _, err := Check(bytes.NewReader(nil), compression); err == nil || err.Error() == io.EOF.Error() {
			t.Errorf("%q: got %v", compression, err)
		}
	}
}

func TestDamageIsRefusedOrHarmless(t *testing.T) {
	s := state.New()
	s.Sessions[1] = 1000
	for _, compression := range compressions {
		file := encode(t, s, Format{compression, true, true})
		for i := range file {
			flipped := bytes.Clone(file)
			flipped[i] ^= 1 << (i % 8)
			for _, damaged := range [][]byte{flipped, file[:i]} {
				got, _, err := Read(bytes.NewReader(damaged), compression)
				if err == nil && (model.NodesOf(got.Tree).Diff(model.NodesOf(s.Tree)) != "" || !maps.Equal(got.Sessions, s.Sessions)) {
					t.Fatalf("%q, damaged at %d, gives another state", compression, i)
				}
			}
		}
	}
}

// withChecksum makes a snapshot of all that comes before the first checksum, so that fuzzing gets past the checksum.
func withChecksum(body []byte) io.Reader {
	var file bytes.Buffer
	w := (&Encoder{}).NewWriter(&file, Format{})
	_, _ = w.Write(body), w.Finish()
	return &file
}

// Whatever loads is a whole tree, which can be written and loaded again.
func FuzzRead(f *testing.F) {
	s := advance(state.New(), model.NewHistory(3), 8)
	body, _ := NewEncoder(s).Step(1<<20, nil)
	f.Add(body, uint8(len(compressions)))
	for i, compression := range compressions {
		f.Add(encode(f, s, Format{compression, true, true}), uint8(i))
	}
	f.Fuzz(func(t *testing.T, input []byte, kind uint8) {
		file, compression := withChecksum(input), Plain
		if int(kind) < len(compressions) {
			file, compression = bytes.NewReader(input), compressions[kind]
		}
		first, _, err := Read(file, compression)
		if err != nil {
			return
		}
		second, _, err := Read(bytes.NewReader(encode(t, first, Format{})), Plain)
		if err != nil {
			t.Fatal(err)
		}
		if nodes := model.NodesOf(first.Tree); nodes.Diff(model.NodesOf(second.Tree)) != "" || nodes.Digest() != second.Tree.Digest() {
			t.Fatalf("%q came back changed", nodes.Paths())
		}
	})
}
