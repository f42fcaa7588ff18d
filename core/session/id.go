// Package session issues session ids and passwords, and tracks when sessions expire.
package session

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

// AsInherited returns the id to issue in ZooKeeper's ensemble, where no file would record that it has ZooKeeper's password.
func AsInherited(id int64) int64 { return id &^ ownBit }

// IsInherited reports whether the id was issued in ZooKeeper's ensemble.
func IsInherited(id int64) bool { return id&ownBit == 0 }
