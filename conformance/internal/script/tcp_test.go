package script

import (
	"errors"
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/fsbackend/mem"
	"github.com/paddock-zk/paddock/hosts/server"
)

func TestFailureOverTCPLeavesNothingBehind(t *testing.T) {
	settings := core.DefaultSettings()
	settings.DataDir, settings.AllowTTL = "/data", false
	running, err := server.Start(server.Options{Settings: settings, Fs: mem.New()})
	if err != nil {
		t.Fatal(err)
	}
	defer running.Close()
	scripts, err := Parse("test.txt", `== fails midway
		connect a
		connect b
		a login user:password
		a multi create /private acl=auth::rwcda; create /private/child; create /mine ephemeral
		disconnect a
		b send create /unanswered
		b create /lease ttl=1s
== locks the admin out
		connect a
		a create /sealed acl=world:anyone:r`)
	if err != nil {
		t.Fatal(err)
	}

	before := running.Report(0)
	if failure, cleanup := scripts[0].PlayOverTCP(running.Addr()); !errors.Is(failure, ErrNoTTL) || cleanup != nil {
		t.Errorf("got %v and %v, want ErrNoTTL and a cleanup", failure, cleanup)
	}
	if after := running.Report(0); after.NodeCount != before.NodeCount || after.SessionCount != 0 {
		t.Errorf("%d nodes and %d sessions are left", after.NodeCount-before.NodeCount, after.SessionCount)
	}

	_, cleanup := scripts[1].PlayOverTCP(running.Addr())
	if cleanup == nil || !strings.Contains(cleanup.Error(), "delete /paddock-conformance-") {
		t.Errorf("got %v, want the name of what is left", cleanup)
	}
}
