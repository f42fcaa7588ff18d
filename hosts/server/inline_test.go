package server

import (
	"testing"

	"github.com/paddock-zk/paddock/core"
)

type alwaysReady struct{ *core.Engine }

func (alwaysReady) Begin(core.Lane) func() { return func() {} }

// Close and Reopen wait for the lane to be idle, and then count on it to stay so.
func TestInlineCommitBeginsOnlyWhileIdleAndServing(t *testing.T) {
	for name, change := range map[string]func(*Server){
		"idle":      func(*Server) {},
		"working":   func(s *Server) { s.working[core.Commits] = true },
		"stopping":  (*Server).requestStop,
		"reopening": func(s *Server) { s.reopening++ },
	} {
		s := &Server{engine: alwaysReady{}, stop: make(chan struct{})}
		change(s)
		if began := s.beginInlineCommit(&conn{}) != nil; began != (name == "idle") {
			t.Errorf("%s: began is %t", name, began)
		}
	}
}
