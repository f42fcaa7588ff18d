package offline

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/spf13/afero"
	"github.com/spf13/cobra"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func execute(stdout, stderr io.Writer, args ...string) (exitCode int) {
	root := &cobra.Command{Use: "paddock", SilenceUsage: true, SilenceErrors: true}
	root.AddCommand(Commands()...)
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	if err := root.Execute(); err != nil {
		fmt.Fprint(stderr, err)
		return ExitCode(err)
	}
	return 0
}

// paddock runs a command that must end with that code, and returns its results.
func paddock(t testing.TB, want int, args ...string) string {
	t.Helper()
	var stdout, stderr strings.Builder
	if code := execute(&stdout, &stderr, args...); code != want {
		t.Fatalf("paddock %q exited with %d, want %d\n%s%s", args, code, want, &stdout, &stderr)
	}
	return stdout.String()
}

// unpack writes version-2 and expected.jsonl from one of ZooKeeper's archives.
func unpack(t testing.TB, archive, dir string) {
	t.Helper()
	packed, err := os.Open("../../../conformance/testdata/" + archive + ".tar.gz")
	must(t, err)
	defer packed.Close()
	unzipped, err := gzip.NewReader(packed)
	must(t, err)
	for entries := tar.NewReader(unzipped); ; {
		switch entry, err := entries.Next(); {
		case err == io.EOF:
			return
		case err != nil:
			t.Fatal(err)
		case entry.Typeflag == tar.TypeReg:
			must(t, afero.WriteReader(afero.NewOsFs(), filepath.Join(dir, entry.Name), entries))
		}
	}
}

func editFile(t testing.TB, path string, change func([]byte) []byte) {
	t.Helper()
	contents, err := os.ReadFile(path)
	must(t, err)
	must(t, os.WriteFile(path, change(contents), 0o644))
}

// fingerprint changes if anything below dir is written, made or removed.
func fingerprint(t testing.TB, dir string) string {
	var all bytes.Buffer
	must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		must(t, err)
		contents, _ := os.ReadFile(path)
		fmt.Fprintln(&all, path, info.ModTime(), crc32.ChecksumIEEE(contents))
		return nil
	}))
	return all.String()
}

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"paddock": func() { os.Exit(execute(os.Stdout, os.Stderr, os.Args[1:]...)) }})
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: "testdata", Cmds: map[string]func(*testscript.TestScript, bool, []string){
		// unpack ARCHIVE DIR
		"unpack": func(ts *testscript.TestScript, _ bool, args []string) { unpack(t, args[0], ts.MkAbs(args[1])) },
		// flip FILE OFFSET
		"flip": func(ts *testscript.TestScript, _ bool, args []string) {
			offset, err := strconv.Atoi(args[1])
			ts.Check(err)
			editFile(t, ts.MkAbs(args[0]), func(b []byte) []byte { b[offset] ^= 1; return b })
		},
		// exits CODE COMMAND...
		"exits": func(ts *testscript.TestScript, _ bool, args []string) {
			var exit *exec.ExitError
			if err := ts.Exec(args[1], args[2:]...); !errors.As(err, &exit) || strconv.Itoa(exit.ExitCode()) != args[0] {
				ts.Fatalf("ended with %v, want exit code %s", err, args[0])
			}
		},
	}})
}

func TestEveryArchiveDumpsAndRestoresAsExpectedAndIsLeftAlone(t *testing.T) {
	for _, archive := range []string{"standalone", "gzip", "snappy", "ensemble", "fuzzy", "fuzzy-acl"} {
		dir, copied := t.TempDir(), t.TempDir()
		unpack(t, archive, dir)
		want, err := os.ReadFile(filepath.Join(dir, "expected.jsonl"))
		must(t, err)
		before := fingerprint(t, dir)
		for _, args := range [][]string{{"verify"}, {"log"}, {"du"}, {"diff", dir}, {"restore", "--to", copied}, {"repair"}} {
			paddock(t, 0, append(args, dir)...)
		}
		for _, source := range []string{dir, copied} {
			if paddock(t, 0, "dump", source, "--json") != string(want) {
				t.Errorf("%s: the dump of %s is not expected.jsonl", archive, source)
			}
		}
		if fingerprint(t, dir) != before {
			t.Errorf("%s was changed", archive)
		}
	}
}
