package conformance

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/conformance/internal/client"
	"github.com/paddock-zk/paddock/conformance/internal/goclient"
	"github.com/paddock-zk/paddock/conformance/internal/launch"
)

// awaitAtLeast waits until a figure of mntr has reached a value.
func awaitAtLeast(t *testing.T, s *launch.Server, name string, least int) {
	t.Helper()
	launch.Eventually(t, func() error {
		answer, _ := client.FourLetterWord(s.Addr, "mntr") // no answer has no figure
		_, rest, _ := strings.Cut(answer, "\nzk_"+name+"\t")
		text, _, _ := strings.Cut(rest, "\n")
		if value, err := strconv.Atoi(text); err != nil || value < least {
			return fmt.Errorf("%s is %q, want at least %d", name, text, least)
		}
		return nil
	})
}

func TestMetricsShowLagElectionsAndRefills(t *testing.T) {
	t.Parallel()
	members := launch.Paddock(t).StartEnsemble(t, launch.EnsembleConfigs(t, 3, launch.Config{}.With("preAllocSize=64")))
	leaderAt, followerAt := launch.Find(t, members, "leader"), launch.Find(t, members, "follower")
	leader, follower, lag := members[leaderAt], members[followerAt], fmt.Sprint("paddock_follower_lag_", followerAt+1)
	leader.AwaitFigure(t, "zk_peer_state", "leading - broadcast")
	follower.AwaitFigure(t, "zk_peer_state", "following - broadcast")

	follower.Kill()
	conn := goclient.Connect(t, leader.Addr)
	for range 20 {
		if _, err := conn.Set("/", nil, -1); err != nil {
			t.Fatal(err)
		}
	}
	for _, name := range []string{lag, "proposal_count", "commit_count", "cnt_quorum_ack_latency", "max_proposal_size"} {
		awaitAtLeast(t, leader, name, 20)
	}
	follower = follower.Respawn(t)
	awaitAtLeast(t, follower, "learner_proposal_received_count", 20)
	awaitAtLeast(t, follower, "learner_commit_received_count", 20)
	leader.AwaitFigure(t, "zk_"+lag, "0")
	awaitAtLeast(t, leader, "diff_count", 1)

	follower.Kill()
	if err := os.RemoveAll(filepath.Join(follower.Config.DataDir, "version-2")); err != nil {
		t.Fatal(err)
	}
	follower = follower.Respawn(t)
	follower.AwaitMode(t)
	awaitAtLeast(t, leader, "snap_count", 1)

	leader.Stop(t)
	for _, name := range []string{"cnt_election_time", "cnt_unavailable_time"} {
		awaitAtLeast(t, members[3-leaderAt-followerAt], name, 2)
	}
}
