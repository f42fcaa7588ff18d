// Package nonblock makes system calls on a TCP socket that do not block, where the system allows that.
package nonblock
