package main

import (
	"log/slog"
	"net"
	"os"
	"time"
)

// notifyTimeout keeps a service manager that has stopped reading from holding the server up.
const notifyTimeout = 5 * time.Second

// notifySystemd reports a state, such as READY=1, if the process runs in a unit of Type=notify.
func notifySystemd(logger *slog.Logger, state string) {
	socket := os.Getenv("NOTIFY_SOCKET")
	if socket == "" {
		return
	}
	conn, err := net.Dial("unixgram", socket) // Go, like systemd, reads a leading @ as the abstract namespace
	if err == nil {
		defer conn.Close()                                       //nolint:errcheck // a datagram is sent whole or not at all
		_ = conn.SetWriteDeadline(time.Now().Add(notifyTimeout)) // fails only once closed
		_, err = conn.Write([]byte(state))
	}
	if err != nil {
		logger.Warn("cannot notify systemd; outside a unit, unset NOTIFY_SOCKET", "state", state, "error", err)
	}
}
