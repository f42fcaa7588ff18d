package disk_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/fsbackend"
	"github.com/paddock-zk/paddock/fsbackend/disk"
	"github.com/paddock-zk/paddock/fsbackend/fstest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func lock(name string) (io.Closer, error) { return disk.New().(fsbackend.Locker).Lock(name) }

func TestContract(t *testing.T) {
	fstest.Run(t, func(t *testing.T) (afero.Fs, string) { return disk.New(), t.TempDir() })
}

const lockHolderEnv = "PADDOCK_TEST_HOLD_LOCK"

func TestLockEndsWithItsProcess(t *testing.T) {
	if name := os.Getenv(lockHolderEnv); name != "" {
		defer must(lock(name)).Close()
		fmt.Println("locked")
		must(io.ReadAll(os.Stdin))
		return
	}

	name := filepath.Join(t.TempDir(), "lock")
	holder := exec.CommandContext(t.Context(), must(os.Executable()), "-test.run=^"+t.Name()+"$")
	holder.Env = append(os.Environ(), lockHolderEnv+"="+name)
	defer must(holder.StdinPipe()).Close()
	output := bufio.NewReader(must(holder.StdoutPipe()))
	if err := holder.Start(); err != nil {
		t.Fatal(err)
	}
	if line, err := output.ReadString('\n'); line != "locked\n" {
		t.Fatalf("the holder said %q, %v", line, err)
	}
	if _, err := lock(name); !errors.Is(err, fsbackend.ErrLocked) {
		t.Fatalf("Lock beside its holder: got %v, want ErrLocked", err)
	}

	if err := holder.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	_ = holder.Wait() // reports the kill
	must(lock(name)).Close()
}
