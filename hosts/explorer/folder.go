package explorer

import (
	"encoding/json"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"github.com/paddock-zk/paddock/core/inspect"
	"github.com/paddock-zk/paddock/core/store"
)

// A folder serves a directory's logs and snapshots, and nothing else: the files beside them hold secrets.
// They are served as they were at the last listing, so that a running server's writes do not look like damage.
type folder struct {
	dir *store.Dir // nil for none

	mu    sync.Mutex
	view  *inspect.View
	paths map[string]string // by name
}

type listing struct {
	Name  string   `json:"name"`
	Files []string `json:"files"`
	// Report is made here, since it depends on the files that are not served.
	Report *inspect.Report `json:"report"`
}

func (f *folder) list() (*listing, error) {
	if f.dir == nil {
		return nil, nil
	}
	view, err := inspect.Open(*f.dir, inspect.Options{})
	if err != nil {
		return nil, err
	}
	report, err := view.Verify()
	if err != nil {
		view.Close()
		return nil, err
	}
	l, paths, files := &listing{f.dir.SnapshotDir, []string{}, report}, map[string]string{}, view.Files()
	for _, file := range slices.Concat(files.Snapshots, files.Logs) {
		name := filepath.Base(file.Path)
		l.Files, paths[name] = append(l.Files, name), file.Path
	}
	f.replace(view, paths)
	return l, nil
}

func (f *folder) close() { f.replace(nil, nil) }

func (f *folder) replace(view *inspect.View, paths map[string]string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.view != nil {
		f.view.Close()
	}
	f.view, f.paths = view, paths
}

func (f *folder) serveListing(w http.ResponseWriter, _ *http.Request) {
	l, err := f.list()
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(l) // it fails only if the page has closed
}

func (f *folder) serveFile(w http.ResponseWriter, r *http.Request) {
	f.mu.Lock()
	defer f.mu.Unlock()
	path, listed := f.paths[r.PathValue("name")]
	if !listed {
		http.Error(w, "the directory has no such log or snapshot: reload the page", http.StatusNotFound)
		return
	}
	file, err := f.view.Dir().Fs.Open(path)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	defer file.Close() //nolint:errcheck // only read
	info, err := file.Stat()
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Length", strconv.FormatInt(info.Size(), 10))
	_, _ = io.Copy(w, file) // a truncated body fails in the page
}
