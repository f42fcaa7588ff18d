// Package session issues session ids and passwords, and tracks when sessions expire.
package session

import (
	"crypto/hmac"
	"crypto/sha256"

	"github.com/paddock-zk/paddock/core/wire"
)

// An id is a server id (8 bits), a clock reading in milliseconds (40) and a
// counter (16). Paddock always sets the clock's top bit. ZooKeeper reads the
// machine's uptime there, which takes 17 years to set it. So an id tells who
// issued it, whatever side files were lost or went stale.
const (
	ownBit     = 1 << 55
	serverBits = 56
)

// FirstID returns the id from which a server that starts at wallMs counts up.
// Each session uses a zxid, so adding lastZxid keeps a restart from repeating
// an id even if the clock has not moved.
func FirstID(serverID uint8, wallMs, lastZxid int64) int64 {
	serial := (wallMs<<16 + int64(uint32(lastZxid))) & (ownBit - 1)
	return int64(serverID)<<serverBits | ownBit | serial
}

// A Secret is the key from which a server derives its sessions' passwords.
type Secret [32]byte

// Password returns the password of a session. A session inherited from
// ZooKeeper keeps the one that ZooKeeper gave it, which follows from the id alone.
func (s *Secret) Password(id int64) []byte {
	if id&ownBit == 0 {
		return zooKeeperPassword(id)
	}
	mac := hmac.New(sha256.New, s[:])
	mac.Write(wire.AppendInt64(nil, id))
	return mac.Sum(nil)[:wire.PasswordSize]
}

// Accepts reports whether password is the session's.
func (s *Secret) Accepts(id int64, password []byte) bool {
	return hmac.Equal(password, s.Password(id))
}

// zooKeeperPassword draws from the 48-bit congruential generator that java.util.Random specifies.
func zooKeeperPassword(id int64) []byte {
	const salt, multiplier, increment = 0xB3415C00, 0x5DEECE66D, 11
	state := uint64(id) ^ salt ^ multiplier
	password := make([]byte, 0, wire.PasswordSize)
	for len(password) < wire.PasswordSize {
		state = state*multiplier + increment
		password = append(password, byte(state>>16), byte(state>>24), byte(state>>32), byte(state>>40))
	}
	return password
}
