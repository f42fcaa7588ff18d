package store

import "testing"

func TestPurgeKeepsHeldLogsWithinTheirBound(t *testing.T) {
	for hold, want := range map[LogHold]string{
		{}:                                 "[5 7 9 11]",
		{AfterZxid: 4, MaxBytes: 1 << 30}:  "[3 5 7 9 11]",
		{AfterZxid: 0, MaxBytes: 1 << 30}:  "[1 3 5 7 9 11]",
		{AfterZxid: 10, MaxBytes: 1 << 30}: "[5 7 9 11]",
		{AfterZxid: 0, MaxBytes: 1}:        "[5 7 9 11]",
	} {
		f := newFixture(t)
		f.writeGenerations()
		_, err := f.dir.purge(3, hold, nil)
		if got := zxidsOf(f.list().Logs); got != want || err != nil {
			t.Errorf("with %+v: left %s (%v), want %s", hold, got, err, want)
		}
		f.expectRestored()
	}
}
