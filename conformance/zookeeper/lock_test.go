//go:build compare && unix

package zookeeper

import (
	"bufio"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/conformance/internal/client"
	"github.com/paddock-zk/paddock/conformance/internal/launch"
)

func curatorClasspath(t *testing.T) string {
	var jars []string
	for _, name := range []string{"slf4j-nop", "curator-client", "curator-framework", "curator-recipes"} {
		jars = append(jars, "/usr/share/java/"+name+".jar")
		if _, err := os.Stat(jars[len(jars)-1]); err != nil {
			launch.Missing(t, "Debian's libcurator-recipes-java and libslf4j-java")
		}
	}
	if _, err := exec.LookPath("javac"); err != nil {
		launch.Missing(t, "a JDK")
	}
	return strings.Join(jars, ":")
}

func TestCuratorLockHasOneHolderThroughKillsAndPauses(t *testing.T) {
	t.Parallel()
	classpath := curatorClasspath(t)
	members := subject(t).StartEnsemble(t, launch.EnsembleConfigs(t, 3, launch.Config{}.With("tickTime=250", "initLimit=100", "preAllocSize=256")))
	contenders := exec.CommandContext(t.Context(), "java", "-Xmx256m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", classpath,
		"testdata/LockHolders.java", members[0].Addr+","+members[1].Addr+","+members[2].Addr)
	output, err := contenders.StdoutPipe()
	must(t, err)
	contenders.Stderr = contenders.Stdout
	must(t, contenders.Start())

	turns, ended := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		for lines := bufio.NewScanner(output); lines.Scan(); {
			switch line := lines.Text(); {
			case line == "turn":
				select {
				case turns <- struct{}{}:
				default: // only turns that someone waits for count
				}
			case strings.HasPrefix(line, "TWO HOLDERS"):
				t.Error(line)
			default:
				t.Log(line)
			}
		}
	}()
	t.Cleanup(func() {
		<-ended
		_ = contenders.Wait() // the test's context has killed it
	})
	launch.Disturb(t, members, func() {
		for range 30 {
			select {
			case <-turns:
			case <-ended:
				t.Fatal("the contenders have ended")
			case <-time.After(2 * client.Patience):
				t.Fatal("nobody gets the lock")
			}
		}
	})
}
