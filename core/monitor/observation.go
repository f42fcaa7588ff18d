package monitor

// An Observation is the evidence that a server which observes ZooKeeper has gathered since its start.
type Observation struct {
	// DigestsMatched counts the transactions after which the tree had the leader's digest.
	// DigestsExcused counts those whose digest ZooKeeper is known to get wrong.
	DigestsMatched, DigestsExcused int64
	// LagMs is how long the leader's answer to a sync takes, behind all that it has committed.
	LagMs     int64
	Snapshots int64
}

func (o *Observation) metrics() []Metric {
	if o == nil {
		return nil
	}
	return []Metric{
		{"paddock_observer_digests_matched", o.DigestsMatched},
		{"paddock_observer_digests_excused", o.DigestsExcused},
		{"paddock_observer_lag_ms", o.LagMs},
		{"paddock_observer_snapshots", o.Snapshots},
	}
}
