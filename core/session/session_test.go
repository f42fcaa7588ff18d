package session

import (
	"encoding/hex"
	"testing"
)

func TestInheritedPasswordsAreThoseOfZooKeeper394(t *testing.T) {
	for id, want := range map[uint64]string{
		0x0100000a3b5c0000: "e69448397b3b4b1e34a1dda4bca3c49a",
		0xc8000012345e0007: "f90b2cf12d6e10c97e121fe7592f006e",
	} {
		if got := hex.EncodeToString((&Secret{1}).Password(int64(id))); got != want {
			t.Errorf("session %#x has the password %s, want %s", id, got, want)
		}
	}
}

func TestOwnPasswordsNeedTheSecret(t *testing.T) {
	secret := &Secret{1}
	for _, wallMs := range []int64{0, 1<<39 - 1, 1 << 39, 1_800_000_000_000} {
		id := FirstID(1, wallMs, 0)
		if id>>serverBits != 1 || !secret.Accepts(id, secret.Password(id), false) {
			t.Errorf("session %#x is not server 1's, or refuses its password", id)
		}
		for _, wrong := range [][]byte{nil, ZooKeeperPassword(id), (&Secret{2}).Password(id), secret.Password(id + 1), secret.Password(id)[:15]} {
			if secret.Accepts(id, wrong, false) {
				t.Errorf("session %#x accepts %x", id, wrong)
			}
		}
	}
}

func TestSessionsExpireAtTheTickAfterTheirTimeout(t *testing.T) {
	tracker := NewTracker(1000)
	tracker.Add(3, 2000, 500)
	tracker.Add(2, 2000, 0).Touch(1000)
	tracker.Add(1, 2000, 0).Closing = true
	tracker.Add(4, 2000, 0)
	tracker.Remove(4)
	for now, want := range map[int64]string{2999: "", 3000: "3", 3999: "3", 4000: "23"} {
		got := ""
		for _, s := range tracker.Expired(now) {
			got += string(rune('0' + s.ID))
		}
		if got != want {
			t.Errorf("at %d, %q have expired; want %q", now, got, want)
		}
	}
}
