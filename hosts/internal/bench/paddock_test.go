package bench

import (
	"testing"
	"time"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/fsbackend/mem"
	"github.com/paddock-zk/paddock/hosts/server"
)

func TestRunAgainstPaddockLeavesNothingBehind(t *testing.T) {
	for workload := range workloads {
		t.Run(workload, func(t *testing.T) { runAgainstPaddock(t, workload) })
	}
}

func runAgainstPaddock(t *testing.T, workload string) {
	settings := core.DefaultSettings()
	settings.DataDir = "/data"
	s, err := server.Start(server.Options{Settings: settings, Fs: mem.New()})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	before, o := s.Report(0), DefaultOptions()
	o.Server, o.Connections, o.Nodes, o.Reads, o.Warmup, o.Duration = s.Addr(), 3, 50, 0.5, 0, 500*time.Millisecond
	o.Workload, o.Server = workload, o.Server+","+o.Server
	r, err := Run(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	after := s.Report(0)
	if overhead := 2*o.Nodes + 2*o.Connections; r.Ops == 0 || int64(r.Ops) > after.Traffic.Sent || after.Zxid < int64(overhead) {
		t.Errorf("counted %d operations; the server sent %d replies and committed %d writes", r.Ops, after.Traffic.Sent, after.Zxid)
	}
	if after.NodeCount != before.NodeCount || after.SessionCount != 0 {
		t.Errorf("%d nodes and %d sessions are left", after.NodeCount-before.NodeCount, after.SessionCount)
	}
}
