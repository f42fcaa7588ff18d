// Package recovery damages data directories, Paddock's and ZooKeeper's, and overloads servers.
// A server must then serve every acknowledged write, or refuse to start and say why.
package recovery
