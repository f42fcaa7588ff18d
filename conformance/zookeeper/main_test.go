//go:build compare

package zookeeper

import (
	"flag"
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/conformance/internal/launch"
	"github.com/paddock-zk/paddock/conformance/internal/workload"
)

var (
	serveFlags = flag.String("serve-flags", "", "more flags for `paddock serve`, except in the tests with real clients")
	long       = flag.Bool("long", false, "also run the long tests of observing and swapping")
	control    = flag.Bool("control", false, "put a second ZooKeeper in Paddock's place, to check the tests themselves")
)

func TestMain(m *testing.M) { launch.Main(m) }

// subject is the server under test.
func subject(t *testing.T) launch.Program {
	t.Helper()
	if *control {
		return launch.ZooKeeper39(t)
	}
	return launch.Paddock(t, strings.Fields(*serveFlags)...)
}

// faultlessSubject is subject for the tests that ZooKeeper fails: 3.9.4 logs multis that 3.8.0 drops,
// and wrong digests for a create whose flags do not fit its opcode.
func faultlessSubject(t *testing.T) launch.Program {
	t.Helper()
	if *control {
		t.Skip("ZooKeeper does not pass this test")
	}
	return subject(t)
}

// baseConfig stops everything that the clock would change, and keeps the files small.
func baseConfig() launch.Config {
	return launch.Config{}.With(workload.Settings()...).With("preAllocSize=256")
}

// startBoth starts the reference and the subject, each on an empty directory.
func startBoth(t *testing.T, config launch.Config) (reference, paddock *launch.Server) {
	t.Helper()
	return launch.ZooKeeper39(t).Start(t, config), subject(t).Start(t, config)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
