// Package explorer serves the explorer's page to one user of this machine, or writes it out for a static host.
package explorer

import (
	"bytes"
	"crypto/rand"
	"crypto/subtle"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/pkg/errors"
	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/core/store"
)

const (
	moduleName = "paddock.wasm"
	sourceName = "source.json"

	// index.html has the same policy, for static hosts. Only a header applies to the worker, or forbids framing.
	policy = "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; style-src 'self'; img-src 'self'; " +
		"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)

// A Site serves the page under a secret path. Any user of a machine can reach its loopback, and any web page can try to.
type Site struct {
	token  string
	routes http.Handler
}

// New returns a Site that shows source, or the playground if that is nil. Only the playground and dropped folders need the module.
func New(readModule func() ([]byte, error), source Source) *Site {
	s, routes := &Site{token: rand.Text()}, http.NewServeMux()
	for folder, files := range staticFiles() {
		routes.Handle("GET "+folder, http.StripPrefix(strings.TrimSuffix(folder, "/"), http.FileServerFS(files)))
	}
	var described *description
	if source != nil {
		described = new(source.describe())
		for name, method := range source.methods() {
			routes.Handle("POST /api/"+name, method)
		}
	}
	routes.HandleFunc("GET /"+sourceName, func(w http.ResponseWriter, _ *http.Request) { writeJSON(w, described) })
	routes.HandleFunc("GET /"+moduleName, func(w http.ResponseWriter, r *http.Request) {
		module, err := readModule()
		if err != nil {
			http.Error(w, err.Error(), http.StatusNotFound)
			return
		}
		http.ServeContent(w, r, moduleName, time.Time{}, bytes.NewReader(module))
	})
	s.routes = http.NewCrossOriginProtection().Handler(http.StripPrefix("/"+s.token, routes))
	return s
}

// Path is where the page is. Whoever knows it can read the data, and make any change that the source allows.
func (s *Site) Path() string { return "/" + s.token + "/" }

func (s *Site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", policy)
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", "no-store")

	// Any other name may belong to another site, and resolve to loopback. The port may differ, for tunnels.
	host := (&url.URL{Host: r.Host}).Hostname()
	token, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	switch {
	case host != "127.0.0.1" && host != "localhost", subtle.ConstantTimeCompare([]byte(token), []byte(s.token)) != 1:
		http.Error(w, "open the whole address that paddock explore printed", http.StatusForbidden)
	case r.URL.Path == "/"+token:
		http.Redirect(w, r, s.Path(), http.StatusFound)
	default:
		s.routes.ServeHTTP(w, r)
	}
}

// Export writes the page and the module, and no data, to a folder that is empty or missing.
func Export(module []byte, to string) error {
	if err := store.CheckEmpty(afero.NewOsFs(), to); err != nil {
		return err
	}
	const mode fs.FileMode = 0o644
	for folder, files := range staticFiles() {
		if err := os.CopyFS(filepath.Join(to, folder), files); err != nil {
			return errors.Wrap(err, "cannot write the page")
		}
	}
	err := os.WriteFile(filepath.Join(to, moduleName), module, mode)
	if err == nil {
		err = os.WriteFile(filepath.Join(to, sourceName), []byte("null\n"), mode)
	}
	return errors.Wrap(err, "cannot write the page")
}
