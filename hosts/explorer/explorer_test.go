package explorer

import (
	"encoding/json"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/inspect"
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
	site := must(New([]byte("module"), &dir))
	t.Cleanup(site.Close)
	return site, dir
}

func request(site *Site, method, host, path string) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	site.ServeHTTP(response, httptest.NewRequest(method, "http://"+host+path, nil))
	return response
}

func get(site *Site, name string) *httptest.ResponseRecorder {
	return request(site, http.MethodGet, "127.0.0.1:1", site.Path()+name)
}

func list(t *testing.T, site *Site) (l listing) {
	if err := json.Unmarshal(get(site, listingName).Body.Bytes(), &l); err != nil {
		t.Fatal(err)
	}
	return l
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
		{"GET", "127.0.0.1:1", "/" + listingName, http.StatusForbidden},
		{"GET", "127.0.0.1:1", other.Path() + listingName, http.StatusForbidden},
		{"POST", "127.0.0.1:1", site.Path(), http.StatusMethodNotAllowed},
	} {
		if got := request(site, c.method, c.host, c.path).Code; got != c.want {
			t.Errorf("%+v: got status %d", c, got)
		}
	}
}

func TestOnlyLogsAndSnapshotsAreServed(t *testing.T) {
	site, dir := newSite(t)
	if got := list(t, site).Files; !slices.Equal(got, []string{"snapshot.0"}) {
		t.Fatalf("listed %q", got)
	}
	if got, want := get(site, "files/snapshot.0").Body.String(), must(afero.ReadFile(dir.Fs, dir.SnapshotDir+"/snapshot.0")); got != string(want) {
		t.Errorf("got %q, want %q", got, want)
	}
	must(dir.Fs.Stat(dir.StatePath()))
	for _, name := range []string{"paddock.state", "..%2Fversion-2%2Fpaddock.state", "snapshot.0/../paddock.state", ""} {
		if get(site, "files/"+name).Code == http.StatusOK {
			t.Errorf("%q was served", name)
		}
	}
}

func TestTheReportCoversFilesThatAreNotServed(t *testing.T) {
	site, dir := newSite(t)
	before := list(t, site).Report.Verdict
	if err := afero.WriteFile(dir.Fs, dir.StatePath(), []byte("damaged"), 0o600); err != nil {
		t.Fatal(err)
	}
	if after := list(t, site).Report.Verdict; before != inspect.Sound || after == inspect.Sound {
		t.Errorf("the verdict went from %q to %q", before, after)
	}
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
