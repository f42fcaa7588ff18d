package launch

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

const debianZooKeeper38 = "/usr/share/java/zookeeper.jar:/usr/share/java/slf4j-simple.jar"

// javaFlags favour a quick start, and send the log to stderr with either of the two logging libraries.
var (
	javaFlags      = append([]string{"-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"}, plainJavaFlags...)
	plainJavaFlags = []string{"-Dfile.encoding=UTF-8", "-Dlog4j2.loggerContextFactory=org.apache.logging.log4j.simple.SimpleLoggerContextFactory"}
)

// Missing skips a test that lacks a tool, or fails it in CI.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("needs %s", what)
	}
	t.Skipf("needs %s", what)
}

// Shared returns the path of an entry in the folder of reference material that PADDOCK_SHARED names.
func Shared(t testing.TB, entry string) string {
	t.Helper()
	dir := os.Getenv("PADDOCK_SHARED")
	path := filepath.Join(dir, entry)
	if _, err := os.Stat(path); dir == "" || err != nil {
		Missing(t, entry+" in the folder $PADDOCK_SHARED")
	}
	return path
}

// ZooKeeper39 is Apache ZooKeeper 3.9.4, the reference, from PADDOCK_ZK39_CLASSPATH.
func ZooKeeper39(t testing.TB) Program {
	t.Helper()
	return zooKeeper("ZooKeeper 3.9.4", classpath39(t), javaFlags)
}

// ZooKeeper39AtFullSpeed is ZooKeeper39 with the JVM's own choice of compilers, collector and heap.
func ZooKeeper39AtFullSpeed(t testing.TB) Program {
	t.Helper()
	return zooKeeper("ZooKeeper 3.9.4", classpath39(t), plainJavaFlags)
}

// ZooKeeper38 is Apache ZooKeeper 3.8.0, from PADDOCK_ZK38_CLASSPATH or else from Debian's packages.
func ZooKeeper38(t testing.TB) Program {
	t.Helper()
	classpath := os.Getenv("PADDOCK_ZK38_CLASSPATH")
	if classpath == "" {
		classpath = debianZooKeeper38
		for jar := range strings.SplitSeq(classpath, ":") {
			if _, err := os.Stat(jar); err != nil {
				Missing(t, "Debian's libzookeeper-java and libslf4j-java, or ZooKeeper 3.8.0 in $PADDOCK_ZK38_CLASSPATH")
			}
		}
	}
	needJava(t)
	return zooKeeper("ZooKeeper 3.8.0", classpath, javaFlags)
}

// ZkCli returns the command for ZooKeeper 3.9.4's shell, connected to addr.
func ZkCli(t testing.TB, addr string) *exec.Cmd {
	t.Helper()
	return Java(t, classpath39(t), "org.apache.zookeeper.ZooKeeperMain", "-server", addr)
}

func classpath39(t testing.TB) string {
	t.Helper()
	classpath := os.Getenv("PADDOCK_ZK39_CLASSPATH")
	if classpath == "" {
		Missing(t, "ZooKeeper 3.9.4's classpath in $PADDOCK_ZK39_CLASSPATH")
	}
	needJava(t)
	return classpath
}

func needJava(t testing.TB) {
	t.Helper()
	if _, err := exec.LookPath("java"); err != nil {
		Missing(t, "java")
	}
}

func zooKeeper(name, classpath string, flags []string) Program {
	return Program{
		Name:      name,
		readyMark: "Using checkIntervalMs=", // from the container reaper, the last part to start
		termCode:  128 + int(syscall.SIGTERM),
		command: func(zooCfg string, properties []string) *exec.Cmd {
			args := slices.Concat(flags, []string{"-Dlog4j2.simplelogLevel=INFO", "-Dzookeeper.jmx.log4j.disable=true"})
			for _, property := range properties {
				args = append(args, "-D"+property)
			}
			args = append(args, "-cp", classpath, "org.apache.zookeeper.server.quorum.QuorumPeerMain", zooCfg)
			return exec.Command("java", args...)
		},
	}
}
