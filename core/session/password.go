package session

import (
	"crypto/hmac"
	"crypto/sha256"

	"github.com/paddock-zk/paddock/core/wire"
)

// A Secret is the key from which a server derives its sessions' passwords.
type Secret [32]byte

// Password returns the password of a session. It is keyed by the secret, except that
// a session inherited from ZooKeeper keeps the one that ZooKeeper gave it.
func (s *Secret) Password(id int64) []byte {
	if IsInherited(id) {
		return ZooKeeperPassword(id)
	}
	mac := hmac.New(sha256.New, s[:])
	mac.Write(wire.AppendInt64(nil, id))
	return mac.Sum(nil)[:wire.PasswordSize]
}

// Accepts reports whether password is the session's own or, if orZooKeepers, its ZooKeeperPassword.
// Its own stays valid, because the reply that gave a client the other one may have been lost.
func (s *Secret) Accepts(id int64, password []byte, orZooKeepers bool) bool {
	return hmac.Equal(password, s.Password(id)) || orZooKeepers && hmac.Equal(password, ZooKeeperPassword(id))
}

// ZooKeeperPassword returns the password that ZooKeeper expects, which anyone can compute from the id.
// It draws from the 48-bit congruential generator that java.util.Random specifies.
func ZooKeeperPassword(id int64) []byte {
	const salt, multiplier, increment = 0xB3415C00, 0x5DEECE66D, 11
	state := uint64(id) ^ salt ^ multiplier
	password := make([]byte, 0, wire.PasswordSize)
	for len(password) < wire.PasswordSize {
		state = state*multiplier + increment
		password = append(password, byte(state>>16), byte(state>>24), byte(state>>32), byte(state>>40))
	}
	return password
}
