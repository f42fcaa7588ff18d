package core_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/paddock-zk/paddock/"

// eachSourceFile parses the files below a top-level folder, for all platforms, except tests.
func eachSourceFile(t *testing.T, folder string, visit func(name string, file *ast.File)) {
	root := os.DirFS("..")
	err := fs.WalkDir(root, folder, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == "testdata" || entry.Name() == "node_modules":
			return fs.SkipDir
		case !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), path.Join("..", name), nil, parser.SkipObjectResolution)
		if err == nil {
			visit(name, file)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func importPath(spec *ast.ImportSpec) string { return strings.Trim(spec.Path.Value, `"`) }

func TestImportsRunOneWay(t *testing.T) {
	for folder, allowed := range map[string][]string{
		"core":      {"core"},
		"fsbackend": {"fsbackend"},
		"wasm":      {"wasm", "core", "fsbackend"},
		"hosts":     {"hosts", "core", "fsbackend", "wasm/abi"},
	} {
		eachSourceFile(t, folder, func(name string, file *ast.File) {
			for _, spec := range file.Imports {
				own, isOwn := strings.CutPrefix(importPath(spec), module)
				if isOwn && !slices.ContainsFunc(allowed, func(top string) bool { return strings.HasPrefix(own+"/", top+"/") }) {
					t.Errorf("%s imports %s", name, own)
				}
			}
		})
	}
}

var (
	impureImport = regexp.MustCompile(`^(C|net|net/.*|os/.*|io/ioutil|log|crypto/rand|math/rand|context|sync/.*|golang.org/x/sys/.*)$`)
	// pureNames has, for each package that is only partly pure, the names that are.
	pureNames = map[string]string{
		"time":     "Duration|Time|Unix.*|.*[sS]econd|Minute|Hour",
		"os":       "O_.*|Err.*|File(Info|Mode)|SameFile",
		"syscall":  "E[A-Z]+",
		"sync":     "Mutex",
		"atomic":   "Int64|Bool",
		"runtime":  "GOOS|GOARCH",
		"rand":     "New.*|Rand|ChaCha8|PCG",
		"filepath": "Base|Clean|Dir|Ext|IsAbs|Join|Rel|Separator|Split|ToSlash|FromSlash",
		"slog":     "Logger|New|NewLogLogger|DiscardHandler|Level.*",
		"afero":    "Fs|File|Read(All|Dir|File)|WriteFile|Walk|Exists|DirExists|NewReadOnlyFs",
	}
)

func TestCoreIsPure(t *testing.T) {
	eachSourceFile(t, "core", func(name string, file *ast.File) {
		imported := map[string]bool{}
		for _, spec := range file.Imports {
			from := importPath(spec)
			base := path.Base(strings.TrimSuffix(from, "/v2"))
			imported[base] = true
			if (impureImport.MatchString(from) && from != "net/netip" && from != "sync/atomic") || (spec.Name != nil && pureNames[base] != "") {
				t.Errorf("%s imports %s, or renames it", name, from)
			}
		}
		ast.Inspect(file, func(node ast.Node) bool {
			switch node := node.(type) {
			case *ast.GoStmt:
				t.Errorf("%s starts a goroutine", name)
			case *ast.SelectorExpr:
				from, ok := node.X.(*ast.Ident)
				if ok && imported[from.Name] && pureNames[from.Name] != "" && !regexp.MustCompile("^("+pureNames[from.Name]+")$").MatchString(node.Sel.Name) {
					t.Errorf("%s uses %s.%s", name, from.Name, node.Sel.Name)
				}
			}
			return true
		})
	})
}
