package replication

// LeaseMs is how long a member may answer a client, after a sign of life that the leader is known to have heard of.
func LeaseMs(timeoutMs int64) int64 { return timeoutMs / 5 * 3 }

// LongestLeaseMs is LeaseMs as a leader must count it, since the member's clock may be a tenth slower.
func LongestLeaseMs(timeoutMs int64) int64 { return LeaseMs(timeoutMs) * 10 / 9 }

// ClientReadTimeoutMs is how long ZooKeeper's clients believe in their session after the last reply.
func ClientReadTimeoutMs(timeoutMs int64) int64 { return timeoutMs / 3 * 2 }
