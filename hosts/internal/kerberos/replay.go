package kerberos

import (
	"crypto/sha256"
	"errors"
	"time"
)

// maxRemembered allows for 2,900 logins a second, without end, at the default clock skew.
const maxRemembered = 1 << 20

var (
	errReplay     = errors.New("the Kerberos token has been used before")
	errManyLogins = errors.New("there have been too many Kerberos logins to remember: try again in a few minutes")
)

// A replayCache holds each authenticator for as long as its time would be accepted.
// gokrb5's own has no bound, is shared by the whole process, and takes two logins in one microsecond for a replay.
type replayCache struct {
	byMinute map[int64]map[[16]byte]struct{} // of the authenticator's time
	size     int
}

// admit takes a decrypted authenticator, and the time in it. None from before oldest can come any more.
func (c *replayCache) admit(authenticator []byte, made, oldest time.Time) error {
	for minute, seen := range c.byMinute {
		if minute < oldest.Unix()/60 {
			c.size -= len(seen)
			delete(c.byMinute, minute)
		}
	}
	sum := sha256.Sum256(authenticator)
	minute, key := made.Unix()/60, [16]byte(sum[:])
	if _, repeated := c.byMinute[minute][key]; repeated {
		return errReplay
	}
	if c.size >= maxRemembered {
		return errManyLogins // to forget one would let it be replayed
	}
	if c.byMinute[minute] == nil {
		c.byMinute[minute] = map[[16]byte]struct{}{}
	}
	c.byMinute[minute][key] = struct{}{}
	c.size++
	return nil
}
