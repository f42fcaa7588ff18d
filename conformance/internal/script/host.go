package script

import (
	"bytes"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/paddock-zk/paddock/conformance/internal/proto"
	"github.com/paddock-zk/paddock/conformance/internal/treedump"
	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/fsbackend/mem"
	"github.com/paddock-zk/paddock/hosts/server"
)

// A Host is a way to open an engine on a filesystem.
type Host struct {
	// NewDir returns an empty directory.
	NewDir func() *Dir
	Open   func(core.Options) (server.Engine, error)
}

// Reference is the native engine in memory.
func Reference() Host {
	return Host{NewDir: func() *Dir { return &Dir{mem.New(), "/"} }, Open: server.OpenNative}
}

// A result is all that an engine put out during a script.
type result struct {
	files      Files
	transcript []byte
}

// Play plays a script on a new directory, and returns the files that a clean stop then leaves.
// The replies and the files must also be the same, to the byte, as the Reference's.
func (s *Script) Play(host Host) (Files, error) {
	dir := host.NewDir()
	_, cutsPower := dir.Fs.(*mem.Fs)
	got, err := s.playOn(newMachine(host, dir), cutsPower)
	if err != nil {
		return nil, err
	}
	// The two kinds of crash leave different padding, so the reference has the same kind.
	want, err := s.playOn(newMachine(Reference(), Reference().NewDir()), cutsPower)
	if err != nil {
		return nil, fmt.Errorf("on the native engine in memory: %w", err)
	}
	return got.files, got.compare(want)
}

func (s *Script) playOn(m *machine, cutsPower bool) (*result, error) {
	defer m.abandon()
	p := newPlayer(m.dial)
	p.machine, m.cutsPower = m, cutsPower
	if err := p.play(s); err != nil {
		return nil, err
	}
	if m.engine != nil {
		if err := m.stop(); err != nil {
			return nil, fmt.Errorf("stopping after the last line: %w", err)
		}
	}
	files, err := m.dir.read()
	return &result{files, m.transcript}, err
}

func (r *result) compare(reference *result) error {
	if err := compareBytes("the stream of replies", r.transcript, reference.transcript); err != nil {
		return err
	}
	got, want := r.files.stored(), reference.files.stored()
	if !slices.Equal(got, want) {
		return fmt.Errorf("the files are %q, and the reference's %q", got, want)
	}
	for _, name := range want {
		if err := compareBytes(name, r.files[name], reference.files[name]); err != nil {
			return err
		}
	}
	return nil
}

// stored lists all but the lock, which only some filesystems have.
func (f Files) stored() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(f)), func(name string) bool { return path.Ext(name) == ".lock" })
}

func compareBytes(what string, got, want []byte) error {
	if bytes.Equal(got, want) {
		return nil
	}
	at := 0
	for at < min(len(got), len(want)) && got[at] == want[at] {
		at++
	}
	return fmt.Errorf("%s differs from the reference at offset %d: got %.32x of %d bytes, want %.32x of %d",
		what, at, got[at:], len(got), want[at:], len(want))
}

// Tree starts an engine on a copy of the files, and reads all that it serves.
func (h Host) Tree(files Files) (tree treedump.Tree, err error) {
	dir, err := h.newDirWith(files)
	if err != nil {
		return nil, err
	}
	m := newMachine(h, dir)
	defer m.abandon()
	m.settings.SkipACL = true
	p := newPlayer(m.dial)
	err = p.asAdmin(func(admin *scriptClient) (err error) {
		tree, err = treedump.Walk(func(requests ...proto.Request) ([]proto.Reply, error) { return p.exchange(admin, requests...) })
		return err
	})
	if err != nil {
		return nil, err
	}
	return tree, m.stop()
}
