package explorer

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
)

// maxQueryBytes holds a node's data in base64, at 16 times the usual limit.
const maxQueryBytes = 24 << 20

// A Source is what the command reads for the page: a directory or a server.
type Source interface {
	Close()
	describe() description
	methods() map[string]method
}

type description struct {
	Directory string `json:"directory,omitempty"`
	Server    string `json:"server,omitempty"`
	Chroot    string `json:"chroot"`
	Writable  bool   `json:"writable"`
}

// A method answers a POST to api/NAME.
type method func(context.Context, *query) (any, error)

// A query has the arguments of every method. The page sends 64-bit numbers as strings.
type query struct {
	Path     string   `json:"path"`
	Paths    []string `json:"paths"`
	Search   string   `json:"search"`
	Expanded []string `json:"expanded"`
	Zxid     int64    `json:"zxid,string"`
	From     int64    `json:"from,string"`
	To       int64    `json:"to,string"`
	Ms       int64    `json:"ms,string"`
	Limit    int      `json:"limit"`
	Sort     string   `json:"sort"`

	// Czxid and the versions are those of the node as the page showed it.
	Czxid       int64  `json:"czxid,string"`
	Version     int32  `json:"version"`
	Aversion    int32  `json:"aversion"`
	Data        []byte `json:"data"`
	ACL         string `json:"acl"`
	Fingerprint string `json:"fingerprint"`
}

type answer struct {
	Result   any    `json:"result"`
	Error    string `json:"error,omitempty"`
	Conflict bool   `json:"conflict,omitempty"`
}

// A conflictError refuses a write that would undo a change which the user has not seen.
type conflictError string

func (e conflictError) Error() string { return string(e) }

func (m method) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var q query
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxQueryBytes)).Decode(&q); err != nil {
		http.Error(w, "cannot read the request: "+err.Error(), http.StatusBadRequest)
		return
	}
	result, err := m(r.Context(), &q)
	if err != nil {
		writeJSON(w, answer{Error: err.Error(), Conflict: errors.As(err, new(conflictError))})
		return
	}
	writeJSON(w, answer{Result: result})
}

func writeJSON(w http.ResponseWriter, value any) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(value) // it fails only if the page has closed
}
