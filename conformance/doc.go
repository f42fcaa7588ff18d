// Package conformance tests Paddock from the outside, as clients see it.
// [Run] holds a host or a filesystem to the scripts, and [RunWire] a server at an address.
//
// The tests here need only Go, as do those in crash, ensemble, recovery and security.
// Those in zookeeper compare with the real thing, and those in speed measure beside it.
package conformance
