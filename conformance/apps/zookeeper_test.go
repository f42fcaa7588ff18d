//go:build apps

package apps

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/conformance/internal/launch"
)

var quick = flag.Bool("quick", false, "give ZooKeeper only the tests that Paddock fails")

// clientClasses are the tests of org.apache.zookeeper that reach one server through a socket.
var clientClasses = strings.Fields(`
	GetAllChildrenNumberTest GetEphemeralsTest RemoveWatchesCmdTest RemoveWatchesTest ZKUtilTest ZooKeeperTest
	server.CreateTTLTest test.AuthSHA2Test test.AuthSHA3Test test.ClientSkipACLTest
	test.ACLRootTest test.AsyncOpsTest test.AuthTest test.BufferSizeTest test.CheckTest test.ChrootAsyncTest test.ChrootClientTest
	test.ChrootTest test.ClientHammerTest test.ClientRetryTest test.ClientTest test.CreateTest test.DigestAuthDisabledTest
	test.DisconnectedWatcherTest test.EnforceQuotaTest test.EnsembleAuthTest test.FourLetterWordsTest test.GetChildren2Test
	test.MaxCnxnsTest test.MultiAsyncTransactionTest test.MultiOperationTest test.NullDataTest test.PersistentRecursiveWatcherTest
	test.PersistentWatcherACLTest test.PersistentWatcherTest test.SaslAuthDesignatedClientTest test.SaslAuthDesignatedServerTest
	test.SaslAuthFailTest test.SaslAuthRequiredFailNoSASLTest test.SaslAuthRequiredFailWrongSASLTest test.SaslAuthRequiredMultiClientTest
	test.SaslAuthRequiredTest test.SaslSuperUserTest test.SessionInvalidationTest test.SessionTest test.SessionTimeoutTest
	test.StatTest test.SyncCallTest test.WatcherFuncTest test.WatcherTest test.ZooKeeperQuotaTest`)

// racyTest reads its list of events before its watcher has added the last, so it sometimes fails with any server.
const racyTest = "testSessionStateNoDupStateReporting"

// TestZooKeepersOwnTests counts a test only if it passes on a ZooKeeper in another process, since many look inside the server.
// Such a test must pass on Paddock, unless docs/compatibility.md names it.
func TestZooKeepersOwnTests(t *testing.T) {
	documented, err := os.ReadFile("../../docs/compatibility.md")
	must(t, err)
	jars, reference := compileRunner(t), launch.ZooKeeperAt("ZooKeeper", classpath(t, "zookeeper39"))
	var run, passed, counted, passedAndCounted atomic.Int64
	t.Cleanup(func() {
		t.Logf("Paddock passes %d of %d tests. Of those that ZooKeeper was given, it passes %d, and Paddock %d of these",
			passed.Load(), run.Load(), counted.Load(), passedAndCounted.Load())
	})
	for _, class := range clientClasses {
		t.Run(class, func(t *testing.T) {
			t.Parallel()
			got := runClass(t, jars, launch.Paddock(t), class)
			delete(got, racyTest)
			var again []string
			for test, failure := range got {
				run.Add(1)
				if failure == "" {
					passed.Add(1)
				} else {
					t.Logf("Paddock fails %s: %s", test, failure)
				}
				if failure != "" || !*quick {
					again = append(again, methodOf(test))
				}
			}
			t.Logf("Paddock has run %d tests", len(got))
			if again == nil {
				return
			}
			want := runClass(t, jars, reference, class, again...)
			for _, test := range slices.Sorted(maps.Keys(want)) {
				failure, ran := got[test]
				if want[test] != "" {
					t.Logf("not counted: %s: %s", test, want[test])
					continue
				}
				counted.Add(1)
				if ran && failure == "" {
					passedAndCounted.Add(1)
				} else if strings.Contains(string(documented), "`"+class[strings.LastIndex(class, ".")+1:]+"."+methodOf(test)+"`") {
					t.Logf("a known difference: %s", test)
				} else {
					t.Errorf("%s: %s", test, failure)
				}
			}
		})
	}
}

// methodOf leaves out the number of a test that has parameters.
func methodOf(test string) string {
	method, _, _ := strings.Cut(test, "[")
	return method
}

// compileRunner returns a classpath that starts with testdata/outside, one of whose classes hides ZooKeeper's.
func compileRunner(t *testing.T) string {
	classes, jars := t.TempDir(), classpath(t, "zookeeper-tests")
	sources, err := filepath.Glob("testdata/outside/*.java")
	must(t, err)
	if output, err := exec.Command("javac", append([]string{"-J-XX:TieredStopAtLevel=1", "-proc:none", "-cp", jars, "-d", classes}, sources...)...).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return classes + string(os.PathListSeparator) + jars
}

// runClass gives each class its own JVM, because they set properties. It returns each test's failure, or "".
func runClass(t *testing.T, jars string, program launch.Program, class string, onlyMethods ...string) map[string]string {
	ownPorts := fmt.Sprint("-Dzookeeper.junit.threadid=", 1+slices.Index(clientClasses, class)) // of 128 ranges, whose first half is below launch's
	runner := startJVM(t, jars, "-Dtest.junit.threads=128", ownPorts, "-Dbuild.test.dir="+t.TempDir(), "outside.Runner", "org.apache.zookeeper."+class, strings.Join(onlyMethods, ","))
	results, servers := map[string]string{}, map[string]*launch.Server{}
	for runner.lines.Scan() {
		switch fields := strings.Split(runner.lines.Text(), "\t"); fields[0] {
		case "start":
			port, err := strconv.Atoi(fields[1])
			must(t, err)
			server := program.Spawn(t, launch.Config{Port: port, DataDir: fields[2]}.With(fields[3:]...))
			servers[fields[1]] = server
			runner.tell(t, awaitStart(t, server))
		case "stop":
			servers[fields[1]].Kill()
			runner.tell(t, "")
		case "result":
			results[fields[1]] = fields[2]
		}
	}
	for _, server := range servers {
		server.Kill()
	}
	if len(results) == 0 {
		t.Fatal("no test ran")
	}
	return results
}

// awaitStart returns why the server did not start, or "". That fails only the Java test.
func awaitStart(t *testing.T, server *launch.Server) string {
	for !server.IsReady(t) {
		if log := server.Log(t); server.Exited() {
			return fmt.Sprintf("%q", log[max(0, len(log)-300):])
		}
		time.Sleep(20 * time.Millisecond)
	}
	return ""
}
