package launch

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"
)

const paddockPackage = "github.com/paddock-zk/paddock/hosts/cmd/paddock"

var binaryDir string

// Main is the TestMain of a package that uses Paddock. It gives the binary a place for the length of the run.
func Main(m *testing.M) {
	var err error
	binaryDir, err = os.MkdirTemp("", "paddock-binary")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(binaryDir) }()
	m.Run()
}

var buildPaddock = sync.OnceValues(func() (string, error) {
	if binaryDir == "" {
		return "", errors.New("call launch.Main from TestMain")
	}
	if output, err := exec.Command("go", "build", "-o", binaryDir, paddockPackage).CombinedOutput(); err != nil {
		return "", fmt.Errorf("building paddock: %w\n%s", err, output)
	}
	return exec.LookPath(filepath.Join(binaryDir, "paddock"))
})

// Paddock is `paddock serve` with the given flags, built from this checkout.
func Paddock(t testing.TB, flags ...string) Program {
	t.Helper()
	binary, err := buildPaddock()
	must(t, err)
	return PaddockAt(binary, flags...)
}

// PaddockAt is Paddock for a binary that is already built, such as an earlier release's.
func PaddockAt(binary string, flags ...string) Program {
	return Program{
		Name:      "Paddock",
		readyMark: " msg=ready ",
		command: func(zooCfg string, properties []string) *exec.Cmd {
			args := slices.Concat([]string{"serve", zooCfg}, flags)
			for _, property := range properties {
				args = append(args, "-D", property)
			}
			return exec.Command(binary, args...)
		},
	}
}

// Deployment is one way to run Paddock that clients must not be able to tell from the others.
type Deployment struct {
	Name string
	// Start returns the address for clients.
	Start func(t testing.TB, config Config) string
}

// Deployments lists them all. The tests with real clients run against each.
func Deployments() []Deployment {
	return []Deployment{standalone("standalone"), wasmDeployment, followerDeployment}
}

func standalone(name string, flags ...string) Deployment {
	return Deployment{Name: name, Start: func(t testing.TB, config Config) string {
		t.Helper()
		return Paddock(t, flags...).Start(t, config).Addr
	}}
}

// PaddockCommand is the paddock binary with any arguments.
func PaddockCommand(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	binary, err := buildPaddock()
	must(t, err)
	return exec.CommandContext(t.Context(), binary, args...)
}
