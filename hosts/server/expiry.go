package server

import (
	"maps"
	"slices"
	"time"

	"github.com/paddock-zk/paddock/core/monitor"
)

// Expiries tell, by a port's name, when the certificate that it would now present expires. Each must be safe for concurrent use.
type Expiries map[string]func() time.Time

// With returns a copy that has this port too.
func (e Expiries) With(port string, expiry func() time.Time) Expiries {
	all := Expiries{}
	maps.Copy(all, e)
	all[port] = expiry
	return all
}

// measure may read key stores, so it must not be called under the lock.
func (e Expiries) measure() (certificates []monitor.Certificate) {
	for _, port := range slices.Sorted(maps.Keys(e)) {
		certificates = append(certificates, monitor.Certificate{Port: port, ExpiresWallMs: e[port]().UnixMilli()})
	}
	return certificates
}
