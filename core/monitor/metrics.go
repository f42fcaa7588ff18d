package monitor

import (
	"slices"
	"strconv"
)

// A Metric is one line of mntr, named without its "zk_".
type Metric struct {
	Name  string
	Value any // a string, an integer or a float64
}

// A KeyedGauge is one of several that share a name. Prometheus has its key as a label, and mntr at the end of the name.
type KeyedGauge struct {
	Name, Label, Key string
	Value            int64
}

// A Series is a Summary of counts or sizes, under ZooKeeper's name for it.
type Series struct {
	Name string
	// Key, unless empty, tells apart those that share a name.
	Key string
	Summary
}

// Metrics returns the figures that mntr prints, under ZooKeeper's names.
func (r *Report) Metrics() []Metric {
	metrics := append(r.Gauges(), r.Counters()...)
	for _, gauge := range r.KeyedGauges() {
		metrics = append(metrics, Metric{gauge.Name + "_" + gauge.Key, gauge.Value})
	}
	for _, timing := range r.AllTimings() {
		metrics = append(metrics, timing.metrics()...)
	}
	for _, s := range r.AllSeries() {
		if s.Key != "" {
			s.Name = inMetricName(s.Key) + "_" + s.Name
		}
		metrics = append(metrics, s.metrics(s.Name, 1)...)
	}
	return metrics
}

// metrics divides each value by unit. As in ZooKeeper, only the mean keeps its fraction.
func (s Summary) metrics(name string, unit int64) []Metric {
	return []Metric{
		{"avg_" + name, s.Mean() / float64(unit)}, {"min_" + name, s.Min / unit}, {"max_" + name, s.Max / unit},
		{"cnt_" + name, s.Count}, {"sum_" + name, s.Total / unit},
	}
}

// Counters returns the metrics that ZooKeeper declares as counters.
func (r *Report) Counters() []Metric {
	e := &r.Events
	counters := []Metric{
		{"connection_request_count", e.Handshakes},
		{"connection_revalidate_count", e.Resumptions},
		{"connection_rejected", e.RejectedConnections},
		{"connection_drop_count", e.DroppedConnections},
		{"sessionless_connections_expired", e.SilentConnections},
		{"large_requests_rejected", e.LargeRequests},
		{"ensemble_auth_fail", e.WrongEnsembles},
		{"stale_sessions_expired", e.Expiries},
		{"looking_count", e.Elections},
		{"bytes_received_count", e.ReceivedBytes},
		{"response_bytes", r.ReplySizes.Total},
		{"watch_bytes", e.WatchBytes},
	}
	if r.Host != nil {
		counters = append(counters, Metric{"unsuccessful_handshake", r.Host.FailedTLSHandshakes})
	}
	if m := r.Member; m != nil {
		counters = append(counters, []Metric{
			{"proposal_count", m.ProposalSizes.Count},
			{"commit_count", m.Commits},
			{"learner_proposal_received_count", m.ProposalsReceived},
			{"learner_commit_received_count", m.CommitsReceived},
			{"diff_count", m.SyncsByLog},
			{"snap_count", m.SyncsBySnapshot},
		}...)
	}
	return counters
}

// orNone has ZooKeeper's -1 until there has been a value.
func (s Summary) orNone() Summary {
	if s.Count == 0 {
		return Summary{Min: -1, Max: -1, Last: -1}
	}
	return s
}

// ReplySizesOrNone is ReplySizes, with ZooKeeper's -1 until there has been a reply.
func (r *Report) ReplySizesOrNone() Summary { return r.ReplySizes.orNone() }

// Gauges returns the metrics that ZooKeeper declares as gauges, and its texts.
func (r *Report) Gauges() []Metric {
	latency, sizes := r.Traffic.LatencyMs, r.ReplySizesOrNone()
	return slices.Concat([]Metric{
		{"version", FullVersion},
		{"server_state", r.Mode},
		{"avg_latency", latency.Mean()},
		{"max_latency", latency.Max},
		{"min_latency", latency.Min},
		{"packets_received", r.Traffic.Received},
		{"packets_sent", r.Traffic.Sent},
		{"num_alive_connections", r.ConnectionCount},
		{"outstanding_requests", r.Outstanding},
		{"znode_count", r.NodeCount},
		{"watch_count", r.WatchCount},
		{"ephemerals_count", r.EphemeralCount},
		{"approximate_data_size", r.DataBytes},
		{"uptime", r.UptimeMs},
		{"global_sessions", r.SessionCount},
		{"local_sessions", 0},
		{"auth_failed_count", r.AuthFailures},
		{"last_client_response_size", sizes.Last},
		{"max_client_response_size", sizes.Max},
		{"min_client_response_size", sizes.Min},
		{"paddock_committed_log_count", r.CommittedLogCount},
		{"paddock_keyed_sessions", r.KeyedSessionCount},
	}, r.Host.gauges(), r.memberGauges())
}

func (h *Host) gauges() []Metric {
	if h == nil {
		return nil
	}
	gauges := []Metric{{"outstanding_tls_handshake", h.TLSHandshakes}}
	if h.MaxFiles == 0 {
		return gauges
	}
	return append(gauges, Metric{"open_file_descriptor_count", h.OpenFiles}, Metric{"max_file_descriptor_count", h.MaxFiles})
}

func (r *Report) memberGauges() []Metric {
	m := r.Member
	if m == nil {
		return nil
	}
	gauges := []Metric{{"peer_state", r.peerState()}, {"quorum_size", m.Voters}, {"paddock_raft_term", m.Term}}
	gauges = append(gauges, m.Observation.metrics()...)
	if m.LeaderID != m.ID {
		return append(gauges, Metric{"leader_id", m.LeaderID})
	}
	sizes := m.ProposalSizes.orNone()
	return append(gauges, []Metric{
		// ZooKeeper has renamed followers to learners; dashboards use both.
		{"followers", m.Learners},
		{"learners", m.Learners},
		{"synced_followers", m.SyncedFollowers},
		{"synced_observers", m.SyncedObservers},
		{"synced_non_voting_followers", m.NonVotingFollowers},
		{"pending_syncs", 0},
		{"leader_uptime", m.LeaderUptimeMs},
		{"last_proposal_size", sizes.Last},
		{"max_proposal_size", sizes.Max},
		{"min_proposal_size", sizes.Min},
	}...)
}

// peerState has ZooKeeper's words for the role, and for whether the member serves in it yet.
func (r *Report) peerState() string {
	m, role := r.Member, "following"
	switch {
	case m.LeaderID < 0 || r.Mode == ReadOnly:
		return "looking"
	case m.LeaderID == m.ID:
		role = "leading"
	case m.Observer:
		role = "observing"
	}
	if r.Mode == NotServing {
		return role + " - synchronization"
	}
	return role + " - broadcast"
}

// KeyedGauges returns each follower's lag, and each certificate's expiry.
func (r *Report) KeyedGauges() (gauges []KeyedGauge) {
	if r.Member != nil {
		for _, lag := range r.Member.Lags {
			gauges = append(gauges, KeyedGauge{"paddock_follower_lag", "member", strconv.FormatInt(lag.ID, 10), lag.Transactions})
		}
	}
	if r.Host != nil {
		for _, c := range r.Host.Certificates {
			gauges = append(gauges, KeyedGauge{"paddock_certificate_expiry_timestamp_seconds", "port", c.Port, c.ExpiresWallMs / 1000})
		}
	}
	return gauges
}

// AllTimings returns the engine's timings and the host's.
func (r *Report) AllTimings() []Timing {
	if r.Host == nil {
		return r.Timings
	}
	given := slices.DeleteFunc([]Timing{r.Host.Syncs, r.Host.Loads}, func(t Timing) bool { return t.Name == "" })
	return slices.Concat(r.Timings, given)
}

// AllSeries returns the engine's series, and those of its namespaces that have a value.
func (r *Report) AllSeries() []Series {
	all := slices.Clip(r.Series)
	for _, n := range r.Namespaces {
		for _, s := range []Series{{"read_per_namespace", n.Name, n.Reads}, {"write_per_namespace", n.Name, n.Writes}} {
			if s.Count > 0 {
				all = append(all, s)
			}
		}
	}
	return all
}
