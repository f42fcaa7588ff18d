package store

import "fmt"

const noOffset = -1

// A DamageError is a refusal to serve a directory that may be missing acknowledged writes.
type DamageError struct {
	File    string
	Offset  int64 // -1 if the problem is the whole file
	Problem string
	AtStake string
	Remedy  string
}

func (e *DamageError) Error() string {
	place := ""
	if e.Offset != noOffset {
		place = fmt.Sprintf(" at offset %d", e.Offset)
	}
	return fmt.Sprintf("%s: %s%s; %s: %s", e.File, e.Problem, place, e.AtStake, e.Remedy)
}

// remedy says what to do first, and then what to do failing that.
func (d Dir) remedy(first string) string {
	command := fmt.Sprintf("paddock repair %q", d.SnapshotDir)
	if d.LogDir != d.SnapshotDir {
		command += fmt.Sprintf(" --log-dir %q", d.LogDir)
	}
	return fmt.Sprintf("%s, or run `%s` to see what a start without it would lose", first, command)
}

// lostRange describes the loss of the transactions after one zxid and up to another.
func lostRange(after, through int64) string {
	if through == after+1 {
		return fmt.Sprintf("starting would lose zxid %#x", through)
	}
	return fmt.Sprintf("starting would lose writes after zxid %#x, up to %#x", after, through)
}
