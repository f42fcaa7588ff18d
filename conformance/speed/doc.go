// Package speed measures Paddock beside ZooKeeper 3.9.4, on Linux. Run it with `make bench`, on an idle machine.
//
// Its tests print figures, and fail only if a server misbehaves.
package speed
