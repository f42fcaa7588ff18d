package admin

import (
	"fmt"
	"net/http"

	"github.com/paddock-zk/paddock/core/monitor"
)

// live does not wait for the engine, which a restore can hold for long.
func (s *Server) live(w http.ResponseWriter, _ *http.Request) {
	if node := s.node.Load(); node != nil {
		select {
		case <-(*node).Done():
			http.Error(w, "stopped", http.StatusServiceUnavailable)
			return
		default:
		}
	}
	fmt.Fprintln(w, "live")
}

func (s *Server) ready(w http.ResponseWriter, _ *http.Request) {
	switch report := s.report(0); {
	case report == nil:
		http.Error(w, "not ready: starting or stopping", http.StatusServiceUnavailable)
	case !isReady(report):
		http.Error(w, "not ready: no quorum", http.StatusServiceUnavailable)
	default:
		fmt.Fprintln(w, "ready:", report.Mode)
	}
}

// isReady reports whether the server can take writes.
func isReady(r *monitor.Report) bool {
	return r != nil && r.Mode != monitor.NotServing && r.Mode != monitor.ReadOnly
}
