// Package nonblock tries things on a TCP socket without waiting, where the system allows that.
package nonblock
