package launch

import (
	"os/exec"
	"slices"
	"testing"
)

// Java returns the command for a Java program that starts quickly, and is killed when the test ends.
func Java(t testing.TB, classpath string, args ...string) *exec.Cmd {
	t.Helper()
	needJava(t)
	command := exec.CommandContext(t.Context(), "java", slices.Concat(javaFlags, []string{"-cp", classpath}, args)...)
	command.SysProcAttr = dieWithParent()
	return command
}

// ZooKeeperAt is any release of Apache ZooKeeper.
func ZooKeeperAt(name, classpath string) Program { return zooKeeper(name, classpath, javaFlags) }
