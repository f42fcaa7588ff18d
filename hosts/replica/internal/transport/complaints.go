package transport

import (
	"errors"
	"log/slog"
	"sync"
	"time"
)

const (
	complaintPeriod     = time.Minute
	complaintsPerPeriod = 64
)

// A refusal is an error whose text is the same at each attempt, and is all that an operator needs.
type refusal string

func (r refusal) Error() string { return string(r) }

func isRefusal(err error) bool { return errors.As(err, new(refusal)) }

// complaints logs each distinct failure once a period, since it recurs at every dial.
type complaints struct {
	logger *slog.Logger

	mu    sync.Mutex
	since time.Time
	made  map[complaint]bool
}

type complaint struct {
	message, address string
	reason           refusal // empty for the network's errors, whose texts vary
}

func (c *complaints) warn(message, address string, err error, attributes ...any) {
	key := complaint{message: message, address: address}
	errors.As(err, &key.reason)
	c.mu.Lock()
	if time.Since(c.since) > complaintPeriod {
		c.since, c.made = time.Now(), map[complaint]bool{}
	}
	isNew := !c.made[key] && len(c.made) < complaintsPerPeriod
	if isNew {
		c.made[key] = true
	}
	c.mu.Unlock()
	if isNew {
		c.logger.Warn(message, append(attributes, "address", address, "reason", err.Error())...)
	}
}
