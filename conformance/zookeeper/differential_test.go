//go:build compare

package zookeeper

import (
	"errors"
	"flag"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/paddock-zk/paddock/conformance/internal/workload"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed of TestRandomRequests")
	steps     = flag.Int("steps", 20_000, "the steps that TestRandomRequests runs for each seed")
)

const stepsShown = 12

func TestRandomRequests(t *testing.T) {
	t.Parallel()
	runs := []struct {
		name     string
		settings []string
		reaches  []string
	}{
		{"synced", []string{"forceSync=yes", "snapCount=2000"}, everyResult()},
		{"unsynced", nil, everyResult()},
		{"switches", []string{
			"extendedTypesEnabled=false", "enforceQuota=false", "reconfigEnabled=true", "closeSessionTxn.enabled=false",
			"digest.enabled=false", "DigestAuthenticationProvider.digestAlg=SHA-256",
		}, []string{"createTTL Unimplemented", "reconfig Unimplemented"}},
		{"skipACL", []string{"skipACL=yes"}, []string{"create InvalidACL"}},
	}
	for i, run := range runs {
		t.Run(run.name, func(t *testing.T) {
			t.Parallel()
			reference, paddock := startBoth(t, baseConfig().With("forceSync=no").With(run.settings...))
			release := releaseAt(t, reference.Addr)
			reached := runInStep(t, *firstSeed+uint64(i), release, reference.Addr, paddock.Addr, run.name != "skipACL")
			for _, result := range run.reaches {
				if reached[result] == 0 && !release.skips(result) {
					t.Errorf("%d steps never gave %q", *steps, result)
				}
			}
			t.Logf("compared %d replies and %d events with %v", reached["reply"], reached["event"], release)
		})
	}
}

// runInStep gives both servers the same steps, and stops at the first that they answer differently.
func runInStep(t *testing.T, seed uint64, release release, referenceAddr, paddockAddr string, checksACLs bool) tally {
	t.Helper()
	generator := workload.NewGenerator(seed)
	reference, paddock := workload.NewDriver(t, referenceAddr), workload.NewDriver(t, paddockAddr)
	reached := tally{}
	var recent []exchange
	for i := range *steps {
		step := generator.Next()
		release.adapt(&step)
		want, err := reference.Run(step)
		recent = append(recent[max(0, len(recent)-stepsShown):], exchange{step, want})
		var got workload.Outcome
		if err != nil {
			err = fmt.Errorf("ZooKeeper itself: %w", err)
		} else {
			got, err = paddock.Run(step)
		}
		if err == nil {
			reached.add(step, got)
			release.align(&want, &got, checksACLs)
		}
		if err == nil && !reflect.DeepEqual(want, got) {
			err = errors.New("the answers differ (-ZooKeeper +Paddock):\n" + diff(want, got))
		}
		if err != nil {
			t.Fatalf("seed %d, step %d. To repeat: make compare GOTESTFLAGS='-run %s' ARGS='-seed %d -steps %d'\n"+
				"The last steps, with ZooKeeper's answers:\n%s\nPaddock's answer to the last:\n%v\n%v",
				seed, i, t.Name(), *firstSeed, i+1, transcript(recent), got, err)
		}
		generator.Observe(step, want)
	}
	return reached
}

type exchange struct {
	step    workload.Step
	outcome workload.Outcome
}

func transcript(exchanges []exchange) string {
	var text strings.Builder
	for _, e := range exchanges {
		fmt.Fprintf(&text, "%v\n%v\n", e.step, e.outcome)
	}
	return text.String()
}

// diff prefers the short form, which leaves out only what is rarely wrong.
func diff(want, got workload.Outcome) string {
	if short := cmp.Diff(strings.Split(want.String(), "\n"), strings.Split(got.String(), "\n")); short != "" {
		return short
	}
	return cmp.Diff(want, got)
}
