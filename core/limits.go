package core

// The bounds on what clients can make the server hold. Those that are settings are in Settings,
// and budget.go has the one on all connections' buffers together.
const (
	// OutputWindow is how many bytes of replies a connection may have unsent, or
	// promised, before its next request waits. A host must report Sent well before that.
	OutputWindow = 4 << 20

	// maxOutputBytes closes a connection. Events cannot wait as requests do, so
	// this is what stops a client that watches and never reads.
	maxOutputBytes = 64 << 20

	// maxWaitingInput is how many bytes of requests may wait before the host stops
	// reading. It is large because some clients cannot read while blocked in a write.
	maxWaitingInput = 16 << 20

	// maxPendingBytes is how many bytes of writes this server's clients may have unanswered, before all further writes wait.
	maxPendingBytes = 16 << 20

	// maxWatchedPathBytes and maxIdentityBytes close a connection.
	maxWatchedPathBytes = 256 << 20
	maxIdentityBytes    = 1 << 20

	// idleBufferBytes is the largest buffer that a connection keeps from one tick to the next.
	idleBufferBytes = 4 << 10
)
