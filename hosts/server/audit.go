package server

import (
	"context"
	"log/slog"
	"os"
	"os/user"
	"strconv"

	"github.com/pkg/errors"

	"github.com/paddock-zk/paddock/core"
)

// An auditor logs the server's own start and stop. The engine logs the writes.
type auditor struct {
	logger *slog.Logger // nil if auditing is off
	user   string
}

// newAuditor fills in security.ServerUser.
func newAuditor(security *core.Security, logger *slog.Logger) (auditor, error) {
	if !security.Audit {
		return auditor{}, nil
	}
	if !logger.Enabled(context.Background(), slog.LevelInfo) {
		return auditor{}, errors.New("audit.enable writes to the log at level info, which is not shown: lower --log-level to info")
	}
	if security.ServerUser == "" {
		security.ServerUser = strconv.Itoa(os.Getuid()) // containers often have no name for it
		if current, err := user.Current(); err == nil {
			security.ServerUser = current.Username
		}
	}
	return auditor{logger, security.ServerUser}, nil
}

func (a auditor) log(operation, result string) {
	if a.logger != nil {
		a.logger.Info("audit", "user", a.user, "operation", operation, "result", result)
	}
}
