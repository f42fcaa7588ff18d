package explorer

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/store"
	"github.com/paddock-zk/paddock/fsbackend/mem"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newSite(t *testing.T) (*Site, store.Dir) {
	files, settings := mem.New(), core.DefaultSettings()
	settings.DataDir = "/data"
	if err := must(core.Open(core.Options{Settings: settings, Fs: files})).Close(core.Time{}); err != nil {
		t.Fatal(err)
	}
	dir := store.NewDir(files, settings.DataDir, "")
	return siteOf(t, must(OpenDirectory(dir))), dir
}

func siteOf(t *testing.T, source Source) *Site {
	t.Cleanup(source.Close)
	return New(func() ([]byte, error) { return []byte("module"), nil }, source)
}

func request(site *Site, method, host, path string) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	site.ServeHTTP(response, httptest.NewRequest(method, "http://"+host+path, nil))
	return response
}

func get(site *Site, name string) *httptest.ResponseRecorder {
	return request(site, http.MethodGet, "127.0.0.1:1", site.Path()+name)
}

// post calls a method, and returns the body of its answer.
func post(site *Site, name, query string, header ...string) string {
	response, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "http://127.0.0.1:1"+site.Path()+"api/"+name, strings.NewReader(query))
	if len(header) > 0 {
		r.Header.Set(header[0], header[1])
	}
	site.ServeHTTP(response, r)
	return response.Body.String()
}

func wantText(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Fatalf("got %s, want it to hold %s", got, want)
	}
}

func TestOnlyThePrintedAddressIsAnswered(t *testing.T) {
	site, _ := newSite(t)
	other, _ := newSite(t)
	for _, c := range []struct {
		method, host, path string
		want               int
	}{
		{"GET", "127.0.0.1:1", site.Path(), http.StatusOK},
		{"GET", "127.0.0.1:1", site.Path() + "explorer/page/main.js", http.StatusOK},
		{"GET", "127.0.0.1:1", site.Path() + "js/src/browser.js", http.StatusOK},
		{"GET", "localhost:2", site.Path() + moduleName, http.StatusOK},
		{"GET", "localhost", strings.TrimSuffix(site.Path(), "/"), http.StatusFound},
		{"GET", "localhost.example:1", site.Path(), http.StatusForbidden},
		{"GET", "127.0.0.1:1", "/", http.StatusForbidden},
		{"GET", "127.0.0.1:1", "/" + sourceName, http.StatusForbidden},
		{"GET", "127.0.0.1:1", other.Path() + sourceName, http.StatusForbidden},
		{"POST", "127.0.0.1:1", site.Path(), http.StatusMethodNotAllowed},
	} {
		if got := request(site, c.method, c.host, c.path).Code; got != c.want {
			t.Errorf("%+v: got status %d", c, got)
		}
	}
}

func TestADirectoryIsReadAgainAtEachLoadAndNoFileIsServed(t *testing.T) {
	site, dir := newSite(t)
	wantText(t, post(site, "node", `{"path":"/"}`), "reload the page")
	wantText(t, post(site, "open", "{}"), `"verdict":"sound"`)
	wantText(t, post(site, "tree", `{"zxid":"0","expanded":["/"]}`), `"paths":["/","/zookeeper"]`)
	wantText(t, post(site, "open", "{}", "Sec-Fetch-Site", "cross-site"), "cross-origin")
	for _, name := range []string{"files/snapshot.0", "files/paddock.state", "paddock.state"} {
		if get(site, name).Code != http.StatusNotFound {
			t.Errorf("%q was served", name)
		}
	}
	if err := afero.WriteFile(dir.Fs, dir.StatePath(), []byte("damaged"), 0o600); err != nil {
		t.Fatal(err)
	}
	wantText(t, post(site, "open", "{}"), `"verdict":"refused"`)
}

func TestThePageCarriesThePolicyForStaticHosts(t *testing.T) {
	if want := strings.TrimSuffix(policy, "; frame-ancestors 'none'"); !strings.Contains(string(must(fs.ReadFile(index, "index.html"))), `"`+want+`"`) {
		t.Errorf("index.html lacks the policy %q", want)
	}
}

func TestExportOverwritesNothing(t *testing.T) {
	to := filepath.Join(t.TempDir(), "site")
	if err := Export([]byte("first"), to); err != nil {
		t.Fatal(err)
	}
	err := Export([]byte("second"), to)
	if kept := must(os.ReadFile(filepath.Join(to, moduleName))); err == nil || string(kept) != "first" {
		t.Errorf("got %v, and the module is %q", err, kept)
	}
}
