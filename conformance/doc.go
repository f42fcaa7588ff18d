// Package conformance tests Paddock from the outside, as clients see it.
// The tests here need only Go. Those in ./zookeeper compare with the real thing.
package conformance
