// Package zookeeper holds the tests that need Apache ZooKeeper or its clients.
// They are behind the build tag "compare": run them with `make compare`.
package zookeeper
