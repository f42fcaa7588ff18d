package revocation

import (
	"errors"
	"sync"
	"time"
)

const (
	refetchAfter = 30 * time.Second // as Java does with a CRL
	retryAfter   = 2 * time.Second
	maxAnswers   = 4096
)

// A source is where an answer comes from, and what it is about.
type source struct {
	address string
	issuer  string // its certificate
	serial  string // empty for a CRL
}

// A cache keeps a crowd of clients that reconnect from each asking the issuer.
type cache struct {
	mu      sync.Mutex
	entries map[source]*entry
}

type entry struct {
	mu      sync.Mutex // held during a fetch
	answer  *answer
	err     error
	fetchAt time.Time
}

// get goes on giving the last answer while fetching fails, for as long as its issuer said that it holds.
func (c *cache) get(from source, fetch func() (*answer, error)) (*answer, error) {
	e := c.entryFor(from)
	e.mu.Lock()
	defer e.mu.Unlock()
	if !time.Now().Before(e.fetchAt) {
		fresh, err := fetch()
		e.err, e.fetchAt = err, time.Now().Add(refetchAfter)
		if err == nil && (e.answer == nil || !fresh.thisUpdate.Before(e.answer.thisUpdate)) { // an older one may be a replay
			e.answer = fresh
		}
		if e.answer == nil || !e.answer.isCurrent(time.Now()) {
			e.answer, e.fetchAt = nil, time.Now().Add(retryAfter)
		}
	}
	switch {
	case e.answer != nil:
		return e.answer, nil
	case e.err != nil:
		return nil, e.err
	}
	return nil, errors.New("its answer is out of date, or this machine's clock is wrong")
}

func (c *cache) entryFor(from source) *entry {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries[from] == nil {
		if c.entries == nil || len(c.entries) >= maxAnswers {
			c.entries = map[source]*entry{}
		}
		c.entries[from] = new(entry)
	}
	return c.entries[from]
}
