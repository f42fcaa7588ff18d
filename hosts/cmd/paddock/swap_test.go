package main

import "testing"

const twoMembers = onLoopback + "initLimit=10\nsyncLimit=5\nserver.1=127.0.0.1:2888:3888\nserver.2=127.0.0.1:2889:3889\n"

func TestCheckRefusesAMemberThatHasStoppedObserving(t *testing.T) {
	for record, want := range map[string]string{
		`{"mismatch":{"problem":"the digests differ"}}`: "the digests differ",
		`{"voters":[1,2,3]}`:                            "a majority of its own",
	} {
		dir := writeFiles(t, map[string]string{
			"zoo.cfg": twoMembers, "data/myid": "1", "data/version-2/currentEpoch": "1", "data/version-2/paddock.observer": record,
		})
		wantLines(t, check(t, dir).Problems, want)
	}
}

func TestCheckSaysThatAnEvenEnsembleStallsHalfway(t *testing.T) {
	dir := writeFiles(t, map[string]string{"zoo.cfg": twoMembers, "data/myid": "1"})
	wantLines(t, check(t, dir).Differences, "neither side has a majority")
}
