package conformance

import (
	"encoding/json"
	"fmt"
	"path"
	"strings"
	"testing"

	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/conformance/internal/archive"
	"github.com/paddock-zk/paddock/conformance/internal/client"
	"github.com/paddock-zk/paddock/conformance/internal/proto"
	"github.com/paddock-zk/paddock/conformance/internal/treedump"
	"github.com/paddock-zk/paddock/core/roster"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/fsbackend/mem"
	"github.com/paddock-zk/paddock/hosts/replica"
)

// A release is the directories that an earlier Paddock wrote, and what they hold. README.md says how they were made.
type release struct {
	fs       afero.Fs
	tree     treedump.Tree
	sessions []struct {
		ID        int64
		Password  []byte
		Ephemeral string
	}
}

func unpackRelease(t *testing.T, name string) *release {
	t.Helper()
	r := &release{fs: mem.New()}
	r.tree = archive.Archive("testdata/"+name+".tar.gz").Unpack(t, r.fs, dataDir)
	must(t, json.Unmarshal(r.read(t, "sessions.json"), &r.sessions))
	if len(r.sessions) == 0 {
		t.Fatalf("%s has no sessions", name)
	}
	return r
}

func (r *release) read(t *testing.T, name string) []byte {
	t.Helper()
	text, err := afero.ReadFile(r.fs, path.Join(dataDir, name))
	must(t, err)
	return text
}

// expectWhole requires the tree and each session at addr.
func (r *release) expectWhole(t *testing.T, addr string) {
	t.Helper()
	if diff := treedump.Diff(r.tree, treedump.Fetch(t, addr, archive.Login)); diff != "" {
		t.Error(diff)
	}
	for _, session := range r.sessions {
		c := client.MustConnect(t, addr, client.Resume(wire.ConnectResponse{SessionID: session.ID, Password: session.Password, TimeoutMs: 3_600_000}))
		if c.Session.SessionID != session.ID {
			t.Fatalf("session %#x is lost", session.ID)
		}
		if owned := c.Must(t, proto.Request{Op: wire.OpGetEphemerals, Path: "/"}).Names; len(owned) != 1 || owned[0] != session.Ephemeral {
			t.Errorf("session %#x owns %q, and not %q", session.ID, owned, session.Ephemeral)
		}
		c.Close()
	}
}

func TestStandaloneDirectoryOfTheFirstRelease(t *testing.T) {
	t.Parallel()
	r := unpackRelease(t, "0.1.0/standalone")
	settings := defaultSettings()
	settings.PreAllocKB, settings.MaxSessionTimeoutMs = 64, 3_600_000
	for _, start := range []string{"first start", "second start"} {
		t.Run(start, func(t *testing.T) { r.expectWhole(t, serve(t, r.fs, settings)) })
	}
}

// Any majority must do, as it does when members are upgraded one at a time.
func TestEnsembleDirectoriesOfTheFirstRelease(t *testing.T) {
	t.Parallel()
	for name, ids := range map[string][]roster.ID{"ensemble": {1, 2, 3}, "reconfigured": {2, 3, 4}} {
		for late := range ids {
			t.Run(fmt.Sprintf("%s, server.%d last", name, ids[late]), func(t *testing.T) {
				t.Parallel()
				r := unpackRelease(t, "0.1.0/"+name)
				for _, start := range []string{"first start", "second start"} {
					t.Run(start, func(t *testing.T) {
						r.startEnsemble(t, name == "reconfigured", ids[(late+1)%3], ids[(late+2)%3], ids[late])
					})
				}
			})
		}
	}
}

// startEnsemble checks the first two members before it starts the third.
func (r *release) startEnsemble(t *testing.T, reconfig bool, ids ...roster.ID) {
	e := newInProcessEnsemble(t, strings.TrimPrefix(string(r.read(t, "servers")), "#"))
	start := func(id roster.ID) *replica.Replica {
		settings := defaultSettings()
		settings.DataDir, settings.ReconfigEnabled = fmt.Sprintf("%s/%d", dataDir, id), reconfig
		settings.MaxSessionTimeoutMs = 3_600_000
		return e.start(t, id, r.fs, settings)
	}
	majority := []*replica.Replica{start(ids[0]), start(ids[1])}
	awaitServing(t, majority...)
	for _, member := range majority {
		r.expectWhole(t, member.Addr())
	}
	last := start(ids[2])
	awaitServing(t, last)
	r.expectWhole(t, last.Addr())
	config := client.Open(t, last.Addr()).Must(t, proto.Request{Op: wire.OpGetData, Path: "/zookeeper/config"}).Data
	if !strings.HasPrefix(string(config), strings.Split(e.roster.String(), "version=")[0]+"version=") {
		t.Errorf("the membership is %q, and was %q", config, e.roster)
	}
}
