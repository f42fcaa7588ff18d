// Package security tests TLS, SASL and the audit log over sockets: standalone, in WebAssembly and through a follower.
package security
