//go:build !linux

package server

// loops is empty here: every connection has a goroutine.
type loops struct{}

func (*loops) stop() {}

func (*conn) lendToLoop() (lent bool) { return false }
