package ensemble

import (
	"testing"

	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/replication"
)

func TestElectionsAndOutagesAreTimed(t *testing.T) {
	var s stats
	following, looking := roleTerm{replication.Following, 1}, roleTerm{Role: replication.Looking}
	s.observe(raftState{}, roleTerm{}, 1000)
	s.observe(raftState{term: 1, lead: 7}, roleTerm{}, 1100)
	s.observe(raftState{term: 1, lead: 7}, following, 1130)
	s.observe(raftState{term: 1, lead: 7}, following, 2000)
	s.observe(raftState{term: 1}, looking, 5000)
	s.observe(raftState{term: 2}, looking, 5010) // an election that fails is part of the same one
	s.observe(raftState{term: 3, lead: 8, leading: true}, looking, 5040)
	s.observe(raftState{term: 3, lead: 8, leading: true}, roleTerm{replication.Leading, 3}, 5045)

	report := &monitor.Report{Member: &monitor.Member{}, Timings: []monitor.Timing{}}
	s.describe(report, 6040)
	want := map[string][2]int64{"election_time": {2, 140}, "unavailable_time": {2, 175}, "leader_unavailable_time": {1, 45}, "follower_sync_time": {1, 30}}
	for _, timing := range report.Timings {
		if got := [2]int64{timing.Micros.Count, timing.Micros.Total / 1000}; got != want[timing.Name] {
			t.Errorf("%s has the count and sum %v, want %v", timing.Name, got, want[timing.Name])
		}
	}
	if len(report.Timings) == 0 || report.Member.LeaderUptimeMs != 1000 {
		t.Errorf("got %+v", report.Member)
	}
}
