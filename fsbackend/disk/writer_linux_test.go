package disk_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/paddock-zk/paddock/fsbackend"
	"github.com/paddock-zk/paddock/fsbackend/disk"
)

func TestFindWriter(t *testing.T) {
	finder := disk.New().(fsbackend.WriterFinder)
	for flag, want := range map[int]bool{os.O_RDONLY: false, os.O_WRONLY: true, os.O_RDWR: true} {
		held, namesake := filepath.Join(t.TempDir(), "log.1"), filepath.Join(t.TempDir(), "log.1")
		must(os.Create(namesake)).Close()
		file := must(os.OpenFile(held, flag|os.O_CREATE, 0o600))
		holder := exec.Command("cat")
		holder.ExtraFiles = []*os.File{file}
		input := must(holder.StdinPipe())
		if err := holder.Start(); err != nil {
			t.Fatal(err)
		}
		file.Close()

		writer, found := finder.FindWriter(held)
		if found != want || found && !strings.Contains(writer, fmt.Sprint(holder.Process.Pid)) {
			t.Errorf("with flag %d: %q, %v", flag, writer, found)
		}
		if writer, found := finder.FindWriter(namesake); found {
			t.Errorf("another file of that name has the writer %s", writer)
		}
		input.Close()
		_ = holder.Wait()
		if writer, found := finder.FindWriter(held); found {
			t.Errorf("%s has ended", writer)
		}
	}
}

// The search of /proc leaves out this process, so it stands for one in another container.
func TestFindWriterThatProcDoesNotShow(t *testing.T) {
	file := must(os.Create(filepath.Join(t.TempDir(), "log.1")))
	defer file.Close()
	if _, err := unix.FcntlInt(file.Fd(), unix.F_GETLEASE, 0); err != nil && os.Getenv("CI") == "" {
		t.Skipf("this kernel has no leases: %v", err)
	}
	if _, found := disk.New().(fsbackend.WriterFinder).FindWriter(file.Name()); !found {
		t.Error("no writer was found")
	}
}
